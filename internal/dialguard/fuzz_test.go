package dialguard

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func FuzzParseAllowed(f *testing.F) {
	for _, seed := range []string{"", "192.0.2.1, 198.51.100.7/24", "2001:db8::1%eth0,2001:db8::/32", "192.0.2.0/33"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		allowed, err := ParseAllowed(list)
		if err != nil && allowed != nil {
			t.Fatalf("a list with a mistake allows %v", allowed)
		}
		if again, err := ParseAllowed(strings.Trim(fmt.Sprint(allowed), "[]")); err != nil || !slices.Equal(again, allowed) {
			t.Fatalf("%v reads back as %v: %v", allowed, again, err)
		}
		if !strings.Contains(list, "/") && slices.ContainsFunc(allowed, func(p netip.Prefix) bool { return !p.IsSingleIP() }) {
			t.Fatalf("a list of addresses allows the ranges %v", allowed)
		}
	})
}
