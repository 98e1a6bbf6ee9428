package redact

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzText(f *testing.F) {
	f.Add("hunter2hunter2", "login with ", " failed")
	f.Add("amqp://guest:p@ss/w0rd@mq:5672/", "dial ", "")
	f.Add("AccountName=a;SharedAccessSignature=sv=1&sig=abc%2Fdef%3D", `Get "https://a/?`, `": EOF`)
	f.Add(`{"password": "two words", "key": ''}`, "", "\n")
	f.Add("aaaaaaaa", "aaaa", "aaaa")
	f.Add("\xff\x00 secret \n", "http://u:", "@host")
	f.Add(strings.Repeat("key=", 2000), "", "")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		size := 0
		for _, spelling := range spellingsOf([]string{secret}) {
			size += len(spelling)
		}
		if size > 300*len(secret) {
			t.Fatalf("a secret of %d bytes takes %d to hide", len(secret), size)
		}

		r, trimmed := New(secret), strings.TrimSpace(secret)
		for _, shown := range []string{trimmed, url.QueryEscape(secret), url.PathEscape(secret)} {
			text := r.Text(before + shown + after)
			if len(trimmed) < wholeWordsBelow || setting.MatchString(trimmed) {
				continue
			}
			for piece := range strings.SplitSeq(text, Mask) {
				if strings.Contains(piece, shown) {
					t.Fatalf("%q still shows %q", text, shown)
				}
			}
		}
	})
}
