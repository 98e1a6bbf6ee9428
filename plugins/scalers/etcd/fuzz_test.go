package etcd

import (
	"strings"
	"testing"
)

func FuzzParseEndpoint(f *testing.F) {
	for _, seed := range []string{"etcd", "etcd:2379", "HTTPS://[::1]/", "http://u:p@etcd:0", "unix:///etcd"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, tlsByDefault bool) {
		e, ok := parseEndpoint(text, tlsByDefault)
		if !ok {
			return
		}
		if again, ok := parseEndpoint(strings.ReplaceAll(e.address, "%", "%25"), e.secure); !ok || again != e {
			t.Errorf("%+v reads back as %+v", e, again)
		}
	})
}
