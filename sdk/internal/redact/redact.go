// Package redact hides secrets in text that people will read.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// wholeWordsBelow is the length under which a secret could be part of an
// ordinary word, and so is hidden only where it stands alone.
const wholeWordsBelow = 8

// userinfoPassword reaches to the last "@" before the path, since people leave that character unescaped.
var userinfoPassword = regexp.MustCompile(`://[^\s:/?#"]*:([^\s/"]+)@`)

// A Redactor hides a fixed set of secrets. It is safe for concurrent use. A nil
// Redactor hides only the passwords of URLs.
type Redactor struct {
	spellings func() []string
	// names is nil unless ForTrigger made the Redactor.
	names func() []string
}

// New returns a Redactor for the secrets. It is cheap: the work waits for the first call of Text.
func New(secrets ...string) *Redactor {
	secrets = slices.Clone(secrets)
	return &Redactor{spellings: sync.OnceValue(func() []string { return spellingsOf(secrets) })}
}

// Text returns text with Mask in place of each secret, its escaped and encoded
// forms, the passwords and keys inside it, and the password of any URL.
func (r *Redactor) Text(text string) string {
	var found []span
	for _, match := range userinfoPassword.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, span{match[2], match[3]})
	}
	if r != nil {
		for _, spelling := range r.spellings() {
			found = r.appendMatches(found, text, spelling)
		}
	}
	if len(found) == 0 {
		return text
	}
	return mask(text, found)
}

type span struct{ start, end int }

func (r *Redactor) appendMatches(found []span, text, secret string) []span {
	for from := 0; ; {
		offset := strings.Index(text[from:], secret)
		if offset < 0 {
			return found
		}
		match := span{from + offset, from + offset + len(secret)}
		if (len(secret) >= wholeWordsBelow || standsAlone(text, match)) && !r.inName(text, match) {
			found = append(found, match)
		}
		from = match.start + 1
	}
}

func standsAlone(text string, s span) bool {
	return (s.start == 0 || !isWordByte(text[s.start-1])) && (s.end == len(text) || !isWordByte(text[s.end]))
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// mask merges overlapping spans, so that hiding one secret cannot leave half of another.
func mask(text string, found []span) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	copied := 0
	for i, s := range found {
		if i == 0 || s.start > copied {
			out.WriteString(text[copied:s.start])
			out.WriteString(Mask)
		}
		copied = max(copied, s.end)
	}
	out.WriteString(text[copied:])
	return out.String()
}
