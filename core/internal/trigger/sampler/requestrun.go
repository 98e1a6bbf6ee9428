package sampler

import (
	"cmp"
	"time"
)

// minHPAPeriod is the shortest period that an HPA is taken to have, so that a busy moment does not pass for a missed request.
const minHPAPeriod = 5 * time.Second

// requestRun is a series of an HPA's requests of which this replica has missed none.
// A missed request may have gone to another replica. Sampler.mu guards it.
type requestRun struct {
	began, last time.Time
	// period is the last gap between two steps of the HPA, or zero.
	period time.Duration
}

// add notes a request. One that comes more than half a period late begins a new run.
func (r *requestRun) add(at time.Time) {
	gap, period := at.Sub(r.last), cmp.Or(r.period, defaultHPAPeriod)
	if gap > period+period/2 {
		r.began = at
	}
	// The requests of one step, one for each metric, come together.
	if gap >= periodTolerance {
		r.period = min(max(gap, minHPAPeriod), defaultHPAPeriod)
	}
	r.last = at
}
