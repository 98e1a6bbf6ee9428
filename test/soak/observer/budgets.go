package observer

import (
	"slices"
	"time"
)

// Budget is a number of replicas that workloads share. Its members have no minimum.
type Budget struct {
	Name     string
	Capacity int
	Members  []Member
}

// Member is a workload in a budget.
type Member struct {
	*Object
	Priority int
}

// Budgets holds that the members' sum never passes the capacity, and that the highest priority is served first in the end.
func Budgets(h *History) []string {
	found := findings(strayMembers(h))
	for _, b := range h.Budgets {
		h.keptWithin(&found, b)
		for _, m := range b.Members {
			h.settledInTime(&found, m.Object)
		}
	}
	return found
}

func (b *Budget) has(o *Object) bool {
	return slices.ContainsFunc(b.Members, func(m Member) bool { return m.Object == o })
}

// memberStep is a change of one member's count.
type memberStep struct {
	Count
	member *Object
	by     int
}

// steps merges the members' counts. One watch saw all of a kind, so those are in the order in which they were stored.
func (b *Budget) steps() (steps []memberStep) {
	for _, m := range b.Members {
		had := 0
		for _, count := range m.Counts {
			steps, had = append(steps, memberStep{count, m.Object, count.Replicas - had}), count.Replicas
		}
	}
	slices.SortStableFunc(steps, func(x, y memberStep) int { return x.At.Compare(y.At) })
	return steps
}

func (h *History) keptWithin(found *findings, b *Budget) {
	// An HPA may act once more on the maximum that it had, and Bellows then takes that step back.
	hasHPA := slices.ContainsFunc(b.Members, func(m Member) bool { return m.Spec().Class == HPA })
	// Jobs have a watch of their own, which may be behind or ahead of that of the workloads.
	hasJobs := slices.ContainsFunc(b.Members, func(m Member) bool { return m.Spec().Class == Job })
	steps, sum := b.steps(), 0
	var overSince time.Time
	for i, step := range steps {
		sum += step.by
		end := h.Calm
		if i+1 < len(steps) {
			// A list after a broken watch gives the members by name, so only its last sum is one that there was.
			if end = steps[i+1].At; step.AfterGap && steps[i+1].AfterGap {
				continue
			}
		}
		if sum <= b.Capacity {
			overSince = time.Time{}
			continue
		}
		if overSince.IsZero() {
			overSince = step.At
		}
		excused := (hasHPA && !overSince.Before(h.oldestKnown(end))) || (hasJobs && !overSince.Before(h.before(end, h.Lag)))
		if !excused {
			found.add(step.member, step.At, "went to %d, and the budget %s then had %d of %d", step.Replicas, b.Name, sum, b.Capacity)
		}
	}
}

func strayMembers(h *History) []string {
	var found findings
	for _, b := range h.Budgets {
		free := b.Capacity
		for _, m := range b.Members {
			free -= last(m.Counts).Replicas
		}
		for _, m := range b.Members {
			outranked := func(other Member) bool { return other.Priority < m.Priority && last(other.Counts).Replicas > 0 }
			switch count, want := last(m.Counts), m.Want(); {
			case free < 0:
				found.add(m.Object, count.At, "is left at %d, and the budget %s is %d above its capacity", count.Replicas, b.Name, -free)
			case count.Replicas > want, count.Replicas < want && free > 0:
				found.add(m.Object, count.At, "is left at %d, and wants %d with %d free", count.Replicas, want, free)
			case count.Replicas < want && slices.ContainsFunc(b.Members, outranked):
				found.add(m.Object, count.At, "is left at %d of the %d that it wants, and a lower priority has replicas", count.Replicas, want)
			}
		}
	}
	return found
}
