package observer

import (
	"slices"
	"time"
)

// A Stall is a time in which nothing could be scaled.
type Stall struct {
	From, To time.Time
	// Due is when the docs say that it ends at the latest, if they do.
	Due time.Time
	// CoreEnded is when the leader could last write, if its term ended.
	CoreEnded time.Time
	// APIServer says that every watch broke.
	APIServer bool
	// Slow says that there was no fault, and the machine was too busy to run the soak or the API server.
	Slow bool
}

// AddStall keeps the stalls in order and apart. A fault takes the place of any slowness that it overlaps.
func (h *History) AddStall(next Stall) {
	overlaps := func(s Stall) bool { return s.From.Before(next.To) && next.From.Before(s.To) }
	if next.Slow && slices.ContainsFunc(h.Stalls, overlaps) {
		return
	}
	h.Stalls = append(slices.DeleteFunc(h.Stalls, func(s Stall) bool { return s.Slow && overlaps(s) }), next)
	slices.SortFunc(h.Stalls, func(a, b Stall) int { return a.From.Compare(b.From) })
}

// before goes back from a time by so much working time, which leaves out stalls.
func (h *History) before(at time.Time, working time.Duration) time.Time {
	for _, stall := range slices.Backward(h.Stalls) {
		if stall.From.After(at) {
			continue
		}
		since := max(at.Sub(stall.To), 0)
		if since >= working {
			break
		}
		at, working = stall.From, working-since
	}
	return at.Add(-working)
}

// late reports whether a count that moved then took too long to settle.
func (h *History) late(at time.Time) bool { return h.before(at, h.SettleWithin).After(h.Calm) }

// nearAPIServerStall reports whether the API server was down, or had just started, at some time in a span.
func (h *History) nearAPIServerStall(from, to time.Time) bool {
	since := h.before(from, 2*h.Lag)
	return slices.ContainsFunc(h.Stalls, func(s Stall) bool { return s.APIServer && since.Before(s.To) && to.After(s.From.Add(-h.Lag)) })
}

// nearFault reports whether a fault had stalled the leader shortly before.
func (h *History) nearFault(at time.Time) bool {
	since := h.before(at, 2*h.Lag)
	return slices.ContainsFunc(h.Stalls, func(s Stall) bool { return !s.Slow && since.Before(s.To) && at.After(s.From) })
}
