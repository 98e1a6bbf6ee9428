package observer

import (
	"slices"
	"time"
)

// Follower is a workload whose only trigger follows another object, one for one.
type Follower struct {
	Object
	Leader string
}

// Links holds that a follower takes only counts that its leader had or was heading for, and ends on the leader's.
func Links(h *History) []string {
	found := findings(strayFollowers(h))
	for _, f := range h.Followers {
		leader := h.leaderOf(f)
		for _, count := range f.Counts[1:] {
			if !h.hadOrWanted(leader, count.Replicas, h.oldestKnown(count.At), count.At.Add(h.Lag)) {
				found.add(&f.Object, count.At, "went to %d, which %s neither had nor wanted", count.Replicas, leader.Name)
			}
		}
		if moved, led := last(f.Counts).At, last(leader.Counts).At; h.late(moved) && moved.Sub(led) > h.Lag {
			found.add(&f.Object, moved, "followed %s only after %s", leader.Name, moved.Sub(led).Round(time.Second))
		}
	}
	return found
}

func (h *History) leaderOf(f *Follower) *Object {
	return h.Objects[slices.IndexFunc(h.Objects, func(o *Object) bool { return o.Name == f.Leader })]
}

// hadOrWanted allows for a plan of the leader's that a fault kept from being written, and for steps that a broken watch missed.
func (h *History) hadOrWanted(o *Object, replicas int, from, to time.Time) bool {
	for i, count := range o.Counts {
		if !count.At.After(to) && (i+1 == len(o.Counts) || o.Counts[i+1].At.After(from)) && count.Replicas == replicas {
			return true
		}
	}
	return slices.ContainsFunc(h.inForce(o, to), func(s Spec) bool {
		asks := func(a Answer) bool {
			return a.At.After(from) && a.At.Before(to) && min(max(a.Load, s.Min), s.Max) == replicas
		}
		return s.statesStepTo(replicas) || replicas == max(s.Min, 1) || slices.ContainsFunc(o.Triggers, func(t *Trigger) bool { return slices.ContainsFunc(t.Answers, asks) })
	})
}

func strayFollowers(h *History) []string {
	var found findings
	for _, f := range h.Followers {
		if has, want := last(f.Counts), last(h.leaderOf(f).Counts); has.Replicas != want.Replicas {
			found.add(&f.Object, has.At, "is left at %d, and %s is at %d", has.Replicas, f.Leader, want.Replicas)
		}
	}
	return found
}
