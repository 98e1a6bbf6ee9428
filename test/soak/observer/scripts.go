package observer

import (
	"slices"
	"time"
)

// A Script is an object on which the soak provokes, one action at a time, the events that load and faults do not.
// Of its Object, only Name and Events are set.
type Script struct {
	Object
	Actions []*Action
}

// An Action must cause one event of each of its types. It lasts until the sink has them, or the soak gives up.
type Action struct {
	From, To time.Time
	Types    []string
	// NeedsLeader says that it has no event if nobody leads.
	NeedsLeader bool
}

// Scripts holds that each action had its events once, and that there were no others of those types.
func Scripts(h *History) []string {
	var found findings
	for _, s := range h.Scripts {
		var types []string
		for _, a := range s.Actions {
			types = append(types, a.Types...)
			for _, eventType := range a.Types {
				heard := slices.ContainsFunc(s.Events, func(e Event) bool { return a.caused(e) && e.Type == eventType })
				// The core acts on it within this time, if it runs.
				lost := slices.ContainsFunc(h.Stalls, func(stall Stall) bool {
					return !stall.CoreEnded.IsZero() && h.before(stall.CoreEnded, 3*h.Lag).Before(a.From) && (a.From.Before(stall.CoreEnded) || (a.NeedsLeader && a.From.Before(stall.To.Add(h.Lag))))
				})
				if !heard && !lost {
					found.add(&s.Object, a.From, "the sink lacks %s", eventType)
				}
			}
		}
		for i, e := range s.Events {
			// A new leader, or one whose call got no answer, may fail or begin again.
			if !slices.Contains(types, e.Type) || h.nearFault(e.Time) {
				continue
			}
			j := slices.IndexFunc(s.Actions, func(a *Action) bool { return a.caused(e) && slices.Contains(a.Types, e.Type) })
			if j < 0 {
				found.add(&s.Object, e.Time, "nothing gave cause for %s", e)
			} else if slices.ContainsFunc(s.Events[:i], func(earlier Event) bool { return earlier.Type == e.Type && s.Actions[j].caused(earlier) }) {
				found.add(&s.Object, e.Time, "%s came twice", e)
			}
		}
	}
	return found
}

func (a *Action) caused(e Event) bool { return !e.Time.Before(a.From) && !e.Time.After(a.To) }

// Coverage holds that the sink got each of the types that the soak was long enough to provoke.
func Coverage(h *History) (found []string) {
	for _, eventType := range h.RequiredTypes {
		if h.Heard[eventType] == 0 {
			found = append(found, "there was no "+eventType)
		}
	}
	return found
}
