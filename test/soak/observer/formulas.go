package observer

import (
	"slices"
	"time"
)

// roundLength is how far apart two answers of one round may be. It is half of the soak's polling interval.
const roundLength = time.Second

// Formulas holds that each step of an object with a formula follows from
// two recent answers that the source gave at nearly the same time.
func Formulas(h *History) []string {
	var found findings
	for _, o := range h.Objects {
		for i := 1; o.Formula && i < len(o.Counts); i++ {
			from, to := o.Counts[i-1].Replicas, o.Counts[i]
			if h.putBackByHPA(o, i) {
				from = o.Counts[i-2].Replicas
			}
			stated := slices.ContainsFunc(h.inForce(o, to.At), func(s Spec) bool {
				if to.Replicas > from {
					return to.Replicas == s.Min || to.Replicas == s.PausedAt
				}
				return s.statesStepTo(to.Replicas)
			})
			asked := slices.ContainsFunc(h.roundLoads(o, to.At), func(load int) bool {
				if to.Replicas > from {
					return load >= to.Replicas
				}
				return load <= to.Replicas
			})
			if !stated && !asked && !to.AfterGap {
				found.add(o, to.At, "went from %d to %d, which no one round of readings asked for", from, to.Replicas)
			}
		}
	}
	return found
}

// putBackByHPA reports whether a count is the end of a step that the HPA had begun before Bellows
// scaled to zero, and whether Bellows went back to zero at once, as the docs say that it does.
func (h *History) putBackByHPA(o *Object, i int) bool {
	if i < 2 || i+1 == len(o.Counts) {
		return false
	}
	zero, back, next := o.Counts[i-1], o.Counts[i], o.Counts[i+1]
	soon := func(earlier, later time.Time) bool { return h.before(later, h.Lag).Before(earlier) }
	byHPA := slices.ContainsFunc(o.HPAStatuses, func(s HPAStatus) bool {
		return s.Desired == back.Replicas && soon(s.ScaledAt, back.At) && soon(back.At, s.ScaledAt)
	})
	// The step lasts as long as its request for the metric, which a frozen replica answers only when it thaws.
	waited := slices.ContainsFunc(h.Outages, func(out Outage) bool {
		return out.From.Before(zero.At) && out.To.After(zero.At) && soon(out.To, back.At)
	})
	return byHPA && zero.Replicas == 0 && next.Replicas == 0 && (waited || soon(zero.At, back.At)) && soon(back.At, next.At)
}

// roundLoads returns the formula's result for each round that a step at that time may rest on.
func (h *History) roundLoads(o *Object, at time.Time) (loads []int) {
	oldest := h.before(at, 2*h.Lag)
	recent := func(t *Trigger) []Answer {
		return slices.DeleteFunc(slices.Clone(t.Answers), func(a Answer) bool { return a.At.Before(oldest) || a.At.After(at) })
	}
	seconds := recent(o.Triggers[1])
	for _, first := range recent(o.Triggers[0]) {
		for _, second := range seconds {
			if h.before(first.At, roundLength).Before(second.At) && h.before(second.At, roundLength).Before(first.At) {
				loads = append(loads, first.Load-second.Load)
			}
		}
	}
	return loads
}
