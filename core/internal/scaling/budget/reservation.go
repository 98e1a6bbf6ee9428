package budget

import "time"

// hpaStepTime is how long an HPA may still act on a maximum that it no longer has.
// It reads its spec from a cache, and then waits up to a second for a metric.
const hpaStepTime = 2 * time.Second

// Reservation is the most replicas that an HPA may set, counting a step that it has already begun.
type Reservation struct {
	// Until is when the reservation falls from held to next, or zero.
	Until      time.Time
	held, next int32
}

// Update takes the HPA's present maximum, and returns the Reach to claim for it.
func (r *Reservation) Update(maximum int32, now time.Time) int32 {
	if !r.Until.IsZero() && !now.Before(r.Until) {
		r.held, r.Until = r.next, time.Time{}
	}
	// A further fall waits for its own turn, so that a series of them does not put off the first.
	if r.Until.IsZero() && maximum < r.held {
		r.next, r.Until = maximum, now.Add(hpaStepTime)
	}
	r.held, r.next = max(r.held, maximum), max(r.next, maximum)
	return r.held
}
