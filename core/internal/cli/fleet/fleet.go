// Package fleet filters, sorts and totals explanations, in the same way for
// `bellows status` and for the dashboard.
package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	api "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
)

// The groups of states, which a filter takes beside single states.
const (
	// Trouble is the states in which an object does not follow its load.
	Trouble = "trouble"
	// Limited is the states in which a maximum, a budget, busy pods or a pause keeps an object from the count that its load asks for.
	Limited = "limited"
)

// GroupOf returns Trouble, Limited or nothing.
func GroupOf(state api.State) string {
	switch {
	case state.Troubled():
		return Trouble
	case state == api.AtMaximum || state == api.OverBudget || state == api.BusyPods || state == api.Paused:
		return Limited
	}
	return ""
}

// StateWords returns all that Filter.States takes.
func StateWords() []string {
	words := []string{Trouble, Limited}
	for _, state := range api.States {
		words = append(words, string(state))
	}
	return words
}

// Classes is all that Filter.Class takes.
var Classes = []string{"hpa", "direct", "external", "none"}

// Filter selects explanations. An empty field selects all.
type Filter struct {
	// States are states and groups of them, in any case. An object needs one of them.
	States           []string
	Class, Namespace string
	// Search is words, all of which an object's names, labels, triggers or reason must contain.
	Search string
}

// Validate refuses a state or a class that does not exist, since that would look like an empty answer.
func (f Filter) Validate() error {
	words := StateWords()
	for _, state := range f.States {
		if !containsFold(words, state) {
			return fmt.Errorf("there is no state %q; choose from %s", state, strings.Join(words, ", "))
		}
	}
	if f.Class != "" && !slices.Contains(Classes, f.Class) {
		return fmt.Errorf("there is no class %q; choose from %s", f.Class, strings.Join(Classes, ", "))
	}
	return nil
}

// Matches reports whether the filter selects e.
func (f Filter) Matches(e *api.Explanation) bool {
	if len(f.States) > 0 && !containsFold(f.States, string(e.State)) && !containsFold(f.States, GroupOf(e.State)) {
		return false
	}
	if (f.Class != "" && f.Class != string(e.Class)) || (f.Namespace != "" && f.Namespace != e.Namespace) {
		return false
	}
	if f.Search == "" {
		return true
	}
	text := searchText(e)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Search)), func(word string) bool { return !strings.Contains(text, word) })
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

func searchText(e *api.Explanation) string {
	parts := []string{e.Namespace + "/" + e.Name, e.Target, string(e.State), e.Reason, e.Install}
	for key, value := range e.Labels {
		parts = append(parts, key+"="+value)
	}
	for _, t := range e.Triggers {
		parts = append(parts, t.Name, t.Type, t.Error)
	}
	return strings.ToLower(strings.Join(parts, " "))
}

// SortKeys is all that Order takes.
var SortKeys = []string{"name", "state", "replicas", "class", "age"}

// Order returns the comparison for a sort key. Ties go by namespace and name.
func Order(key string) (func(a, b *api.Explanation) int, error) {
	first, ok := map[string]func(a, b *api.Explanation) int{
		"name": func(_, _ *api.Explanation) int { return 0 },
		"state": func(a, b *api.Explanation) int {
			return cmp.Compare(urgency(b.State), urgency(a.State))
		},
		"replicas": func(a, b *api.Explanation) int {
			return cmp.Compare(ptr.Deref(b.Replicas, -1), ptr.Deref(a.Replicas, -1))
		},
		"class": func(a, b *api.Explanation) int { return cmp.Compare(a.Class, b.Class) },
		"age":   func(a, b *api.Explanation) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) },
	}[key]
	if !ok {
		return nil, fmt.Errorf("cannot sort by %q; choose from %s", key, strings.Join(SortKeys, ", "))
	}
	return func(a, b *api.Explanation) int {
		return cmp.Or(first(a, b), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Kind, a.Kind))
	}, nil
}

// urgency is the same for all working states, so that rows do not change places at each step of a count.
func urgency(state api.State) int {
	switch GroupOf(state) {
	case Trouble:
		return 2
	case Limited:
		return 1
	}
	return 0
}

// Totals sum up a set of objects.
type Totals struct {
	Objects, Trouble, Limited, AtZero int
	// Replicas and Jobs leave out the objects whose count is Unknown.
	Replicas, Jobs, Unknown int
}

// Add counts one more object.
func (t *Totals) Add(e *api.Explanation) {
	t.Objects++
	switch GroupOf(e.State) {
	case Trouble:
		t.Trouble++
	case Limited:
		t.Limited++
	}
	switch {
	case e.Replicas == nil:
		t.Unknown++
	case *e.Replicas == 0:
		t.AtZero++
	case e.Kind == api.KindScaledJob:
		t.Jobs += int(*e.Replicas)
	default:
		t.Replicas += int(*e.Replicas)
	}
}

// String is the last line of `bellows status`.
func (t Totals) String() string {
	text := fmt.Sprintf("%s: %d in trouble, %d limited, %d at zero; %s", Count(t.Objects, "object"), t.Trouble, t.Limited, t.AtZero, Count(t.Replicas, "replica"))
	if t.Jobs > 0 {
		text += " and " + Count(t.Jobs, "Job")
	}
	if t.Unknown > 0 {
		text += fmt.Sprintf(", not counting %s whose count is unknown", Count(t.Unknown, "object"))
	}
	return text
}

// Count puts a number before a noun, in the plural where it needs one.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
