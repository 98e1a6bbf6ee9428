package routing

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/http/api/v1beta1"
)

// AnyHost is the pattern that matches every host.
const AnyHost = "*"

// A Request is the parts of an HTTP request that routing looks at.
type Request struct {
	host, path string
	header     http.Header
}

// NewRequest normalizes the host and the path. Dot segments are resolved, so
// that a request belongs to the route of the path that a server takes it for.
func NewRequest(host, decodedPath string, header http.Header) Request {
	return Request{v1beta1.NormalizeHost(host), normalizePath(decodedPath), header}
}

// Path returns the resolved path, without slashes at either end.
func (r Request) Path() string { return r.path }

func normalizePath(p string) string {
	if !strings.HasPrefix(p, "/") {
		p = "/" + p
	}
	return path.Clean(p)[1:]
}

// A matcher is a rule for one of its hosts.
type matcher struct {
	// rule is the index of the rule that it comes from.
	rule     int
	host     string
	prefixes []string
	// headers have canonical names, and are sorted by them.
	headers []v1beta1.HeaderMatch
}

func compile(rules []v1beta1.Rule) (matchers []matcher) {
	for i, rule := range rules {
		m := matcher{rule: i, prefixes: []string{""}}
		if len(rule.Paths) > 0 {
			m.prefixes = nil
		}
		for _, prefix := range rule.Paths {
			m.prefixes = append(m.prefixes, normalizePath(prefix.Value))
		}
		for _, header := range rule.Headers {
			m.headers = append(m.headers, v1beta1.HeaderMatch{Name: http.CanonicalHeaderKey(header.Name), Value: header.Value})
		}
		slices.SortFunc(m.headers, func(a, b v1beta1.HeaderMatch) int { return cmp.Compare(a.Name, b.Name) })
		hosts := rule.Hosts
		if len(hosts) == 0 {
			hosts = []string{AnyHost}
		}
		for _, host := range hosts {
			m.host = cmp.Or(v1beta1.NormalizeHost(host), AnyHost)
			matchers = append(matchers, m)
		}
	}
	return matchers
}

func (m *matcher) matchesHost(host string) bool {
	suffix, wildcard := strings.CutPrefix(m.host, "*")
	return host == m.host || m.host == AnyHost || wildcard && len(host) > len(suffix) && strings.HasSuffix(host, suffix)
}

// matches looks at the path and the headers.
func (m *matcher) matches(request Request) bool {
	return slices.ContainsFunc(m.prefixes, func(prefix string) bool { return hasPrefix(request.path, prefix) }) && hasHeaders(request.header, m.headers)
}

func hasPrefix(path, prefix string) bool {
	rest, found := strings.CutPrefix(path, prefix)
	return found && (prefix == "" || rest == "" || rest[0] == '/')
}

func hasHeaders(header http.Header, wanted []v1beta1.HeaderMatch) bool {
	for _, want := range wanted {
		lines := header[want.Name]
		if len(lines) == 0 || want.Value != nil && !slices.Contains(lines, *want.Value) {
			return false
		}
	}
	return true
}
