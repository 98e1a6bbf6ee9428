package azureblob

import (
	"path"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzGlob compares with path.Match, where the two have the same syntax: without braces, slashes and ^.
func FuzzGlob(f *testing.F) {
	for _, seed := range [][2]string{{"*.csv", "a.csv"}, {`[a-c\]]?\*`, "]é*"}, {"[!0-9][+.]", "a+"}, {"{a,b{c,}}/*", "b/x"}, {"[a", "a"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, glob, name string) {
		pattern, err := globToRegexp(glob)
		if err != nil || strings.ContainsAny(glob+name, "{/^") || strings.Contains(name, "!") || !utf8.ValidString(glob) || !utf8.ValidString(name) {
			return
		}
		// path.Match lets a star take a part of a character. It negates a class with ^.
		if strings.Contains(glob, "*") && len(name) != utf8.RuneCountInString(name) {
			return
		}
		if want, err := path.Match(negateWithCaret(glob), name); err == nil && pattern.MatchString(name) != want {
			t.Errorf("%q became %q, which should match %q: %t", glob, pattern, name, want)
		}
	})
}

func negateWithCaret(glob string) string {
	text, inClass := []byte(glob), false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == ']':
			inClass = false
		case text[i] == '[' && !inClass:
			if inClass = true; strings.HasPrefix(glob[i:], "[!") {
				text[i+1] = '^'
			}
		}
	}
	return string(text)
}
