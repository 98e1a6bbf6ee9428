package sampler

import (
	"cmp"
	"time"
)

const (
	// batchEvery spaces the moments at which scheduled reads begin. Reads that begin together share
	// the wake-ups and system calls of the core and the plugin, which cost more than a read's own work.
	batchEvery = 250 * time.Millisecond
	// minBatchedPeriod is the shortest period at which a read may be moved to such a moment.
	minBatchedPeriod = 5 * time.Second

	// defaultHPAPeriod is how often Kubernetes has an HPA ask, unless the cluster is set otherwise.
	defaultHPAPeriod = 15 * time.Second
	// periodTolerance is the difference from which two gaps between requests are not one period.
	periodTolerance = time.Second
)

// requests is when an HPA has asked for a slot's value. Sampler.mu guards it.
type requests struct {
	last time.Time
	// gap is the time between the last two, or zero.
	gap      time.Duration
	prefetch *time.Timer
}

// batchTime returns the moment for scheduled reads that is nearest to at.
func (s *Sampler) batchTime(at time.Time) time.Time {
	return s.started.Add(at.Sub(s.started).Round(batchEvery))
}

// noteRequest has the source read just before the next request, if the requests come at a steady
// period. The HPA is then answered at once, and its few workers do not wait for the source.
func (s *slot) noteRequest(at time.Time) {
	r := &s.requests
	period := cmp.Or(r.gap, defaultHPAPeriod)
	if !r.last.IsZero() {
		r.gap = at.Sub(r.last)
	}
	r.last = at
	if r.prefetch != nil {
		r.prefetch.Stop()
	}
	// A round would read the source once more, and a cached trigger is read only by its polls.
	if s.source == nil || s.owner.usesRounds() || s.request.Cached || r.gap < minBatchedPeriod || (r.gap-period).Abs() >= periodTolerance {
		return
	}
	expected := at.Add(min(r.gap, period))
	r.prefetch = time.AfterFunc(time.Until(s.owner.sampler.batchTime(expected.Add(-batchEvery))), func() { s.prefetch(expected) })
}

func (s *slot) prefetch(expected time.Time) {
	src := s.source
	src.sampler.mu.Lock()
	defer src.sampler.mu.Unlock()
	if _, attached := src.slots[s]; attached && src.err == nil && src.inFlight == nil && !s.isFresh(expected) {
		src.begin(true)
	}
}
