package routing

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/http/api/v1beta1"
)

// maxPairs is the most pairs of a host and a path that one route adds to the table.
// A rule's hosts and paths multiply, so a small object could otherwise fill the memory.
const maxPairs = 10_000

// A Table holds the routes of all namespaces. It does not change once it is built.
type Table struct {
	routes map[Key]*Route
	// hosts is keyed by exact name or by pattern, and wildcards by what follows a pattern's star.
	hosts, wildcards map[string]*host
	conflicts        map[Key][]Conflict
}

// A host is a name or a pattern, with the rules of the one namespace that owns it.
type host struct {
	pattern, namespace string
	// entries are in order of precedence.
	entries []entry
}

type entry struct {
	route   *Route
	rule    int
	prefix  string
	headers []v1beta1.HeaderMatch
}

// Build makes a table. Only the namespaces in catchAll may match every host or a whole top-level domain, or all if it is empty.
func Build(routes []*Route, catchAll []string) *Table {
	t := &Table{routes: map[Key]*Route{}, hosts: map[string]*host{}, wildcards: map[string]*host{}, conflicts: map[Key][]Conflict{}}
	routes = slices.SortedFunc(slices.Values(routes), compareSeniority)
	t.assignHosts(routes, catchAll)
	for _, route := range routes {
		t.routes[route.Key] = route
		t.addEntries(route)
	}
	for _, h := range t.hosts {
		slices.SortStableFunc(h.entries, comparePrecedence)
	}
	t.findOverlaps(routes)
	return t
}

// assignHosts gives each host to a namespace. A route whose status records the host
// comes before an older one, which could otherwise take it by an edit.
func (t *Table) assignHosts(bySeniority []*Route, catchAll []string) {
	for _, recordedOnly := range []bool{true, false} {
		for _, route := range bySeniority {
			for _, m := range route.matchers {
				barred := v1beta1.IsCatchAll(m.host) && len(catchAll) > 0 && !slices.Contains(catchAll, route.Namespace)
				if t.hosts[m.host] != nil || barred || recordedOnly && !route.records(m.host) {
					continue
				}
				t.hosts[m.host] = &host{pattern: m.host, namespace: route.Namespace}
				if suffix, ok := strings.CutPrefix(m.host, "*"); ok {
					t.wildcards[suffix] = t.hosts[m.host]
				}
			}
		}
	}
}

func (r *Route) records(host string) bool {
	_, found := slices.BinarySearch(r.ownedHosts, host)
	return found
}

func (t *Table) addEntries(route *Route) {
	pairs := 0
	for _, m := range route.matchers {
		if !t.owns(route, m.host) {
			continue
		}
		if pairs += len(m.prefixes); pairs > maxPairs {
			t.addConflict(route.Key, ReasonTooLarge, "the rules have more than %d pairs of a host and a path, and the rest are ignored; split the route", maxPairs)
			return
		}
		h := t.hosts[m.host]
		for _, prefix := range m.prefixes {
			h.entries = append(h.entries, entry{route, m.rule, prefix, m.headers})
		}
	}
}

func (t *Table) owns(route *Route, pattern string) bool {
	h := t.hosts[pattern]
	return h != nil && h.namespace == route.Namespace
}

func comparePrecedence(a, b entry) int {
	return cmp.Or(cmp.Compare(len(b.prefix), len(a.prefix)), cmp.Compare(len(b.headers), len(a.headers)), cmp.Compare(b.values(), a.values()))
}

// values counts the headers that state a value.
func (e entry) values() (count int) {
	for _, header := range e.headers {
		if header.Value != nil {
			count++
		}
	}
	return count
}

// Match returns the request's route, or nil. The most specific host decides
// the namespace, so a request that matches no rule there reaches no other tenant.
func (t *Table) Match(request Request) *Route {
	owner := ""
	for h := range t.covering(request.host) {
		if owner = cmp.Or(owner, h.namespace); h.namespace != owner {
			continue
		}
		for i := range h.entries {
			if e := &h.entries[i]; hasPrefix(request.path, e.prefix) && hasHeaders(request.header, e.headers) {
				return e.route
			}
		}
	}
	return nil
}

// covering yields the hosts that match a name, the most specific first.
func (t *Table) covering(name string) iter.Seq[*host] {
	const maxNameLength = 253
	return func(yield func(*host) bool) {
		if h := t.hosts[name]; h != nil && !yield(h) {
			return
		}
		for i := max(1, len(name)-maxNameLength); i < len(name); i++ {
			if name[i] != '.' {
				continue
			}
			if h := t.wildcards[name[i:]]; h != nil && !yield(h) {
				return
			}
		}
		if h := t.wildcards[""]; h != nil {
			yield(h)
		}
	}
}

// Route returns the route of that key, or nil.
func (t *Table) Route(key Key) *Route { return t.routes[key] }

// All yields every route.
func (t *Table) All() iter.Seq[*Route] { return maps.Values(t.routes) }

// OwnedHosts returns those of a route's hosts that belong to its namespace, sorted.
func (t *Table) OwnedHosts(route *Route) (owned []string) {
	for _, m := range route.matchers {
		if t.owns(route, m.host) {
			owned = append(owned, m.host)
		}
	}
	slices.Sort(owned)
	return slices.Compact(owned)
}
