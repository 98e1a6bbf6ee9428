package hosts

import (
	"net"
	"strings"
	"testing"
)

func FuzzAllowed(f *testing.F) {
	for _, seed := range [][2]string{{"*.example.com", "A.example.com.:443"}, {"192.0.2.*:80", "192.0.2.1:80"}, {"[2001:db8::1]", "dns:///[2001:db8:0::1]:1"}, {"a?", "a/.example.com"}, {"0", "0"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, address string) {
		name := strings.TrimSuffix(Name(address), ".")
		if Allowed([]string{pattern}, address) && (!Valid(address) || !strings.Contains(pattern, "*") && strings.TrimSuffix(Name(pattern), ".") != name) {
			t.Errorf("%q allows %q", pattern, address)
		}
		if Allowed([]string{"*.example.com"}, address) != (Valid(address) && strings.HasSuffix(name, ".example.com")) {
			t.Errorf("*.example.com is wrong about %q", address)
		}
		// The host that is checked must be the host that is dialled.
		if target, err := FromTarget(address); err == nil {
			if dialled, _, err := net.SplitHostPort(target); err != nil || dialled != Name(target) || !Valid(target) {
				t.Errorf("%q gives the target %q: %v", address, target, err)
			}
		}
	})
}
