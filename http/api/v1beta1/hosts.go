package v1beta1

import "strings"

// NormalizeHost returns a host or a pattern as it is compared: in lower case, with no port and no final dot.
func NormalizeHost(host string) string {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// IsCatchAll reports whether a normalized pattern matches every host, or a whole top-level domain, as *.com does, which is hardly narrower.
func IsCatchAll(pattern string) bool {
	domain, wildcard := strings.CutPrefix(pattern, "*.")
	return pattern == "" || pattern == "*" || wildcard && !strings.Contains(domain, ".")
}
