package routing

import (
	"slices"
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/http/api/v1beta1"
)

// FuzzMatch compares the table, and the matching of static routes, with a plain reading of one rule.
func FuzzMatch(f *testing.F) {
	f.Add("*.Shop.com", "/api/", "a.b.shop.com.:8080", "/x/../api//v1")
	f.Add("[::1]:80", "api", "[::1]", "/apis")
	f.Add("*", "/a/..", "", "../.")
	f.Add("*.shop.com", "", ".shop.com", "")
	f.Fuzz(func(t *testing.T, pattern, prefix, host, path string) {
		var problems v1beta1.Problems
		if problems.CheckHosts("hosts", []string{pattern}); len(problems) > 0 || len(pattern) > 253 {
			return
		}
		rules := []v1beta1.Rule{{Hosts: []string{pattern}, Paths: []v1beta1.PathMatch{{Value: prefix}}}}
		routes := Routes([]*v1beta1.InterceptorRoute{{Spec: v1beta1.InterceptorRouteSpec{Rules: rules, StaticRoutes: []v1beta1.StaticRoute{{Rules: rules}}}}}, nil)
		request := NewRequest(host, path, nil)
		if want := strings.Join(segments(path), "/"); request.Path() != want {
			t.Fatalf("the path is %q, want %q", request.Path(), want)
		}
		got, static := Build(routes, nil).Match(request) != nil, routes[0].Static(request) != nil
		wanted, given := segments(prefix), segments(path)
		if under := len(given) >= len(wanted) && slices.Equal(given[:len(wanted)], wanted); got && !under || !got && under && pattern == host {
			t.Errorf("the table matches: %t, and the path is under the prefix: %t", got, under)
		}
		if got != static {
			t.Errorf("the table matches: %t, and a static route with the same rule: %t", got, static)
		}
	})
}

func segments(path string) (resolved []string) {
	for segment := range strings.SplitSeq(path, "/") {
		switch segment {
		case "", ".":
		case "..":
			resolved = resolved[:max(len(resolved)-1, 0)]
		default:
			resolved = append(resolved, segment)
		}
	}
	return resolved
}
