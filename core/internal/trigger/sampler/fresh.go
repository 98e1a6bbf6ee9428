package sampler

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// freshFor is the age up to which a reading is served without another read.
	freshFor = 2 * time.Second
	// maxWait bounds a wait for a read. Kubernetes has five HPA workers for the
	// whole cluster, so a slow answer would starve other people's HPAs.
	maxWait = time.Second
	// maxAge is the age up to which a reading is served when a read takes longer.
	maxAge = 45 * time.Second
)

// ErrSlow says that a read is still under way, with no recent one to stand in for it.
var ErrSlow = errors.New("the source has not answered yet, and there is no recent reading")

// Fresh is Samples for an HPA that is waiting. It first reads each trigger that
// wanted selects, unless its reading is recent, and returns within a second.
// Each of those samples has values or an error; one with ErrSlow is not failing.
func (sub *Subscription) Fresh(ctx context.Context, wanted func(position int) bool) []Sample {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	asked := time.Now()
	sub.sampler.mu.Lock()
	sub.allowRound()
	for i, slot := range sub.slots {
		if wanted(i) {
			slot.noteRequest(asked)
			slot.run.add(asked)
		}
	}
	sub.sampler.mu.Unlock()
	for {
		samples, awaited := sub.tryFresh(wanted, asked)
		if awaited == nil || ctx.Err() != nil {
			return samples
		}
		select {
		case <-awaited.done:
		case <-time.After(time.Until(awaited.began.Add(maxWait))):
		case <-ctx.Done():
		}
	}
}

// tryFresh starts the reads that are needed, and returns one that is worth waiting for.
func (sub *Subscription) tryFresh(wanted func(int) bool, asked time.Time) (samples []Sample, awaited *read) {
	sub.sampler.mu.Lock()
	defer sub.sampler.mu.Unlock()
	samples = make([]Sample, len(sub.slots))
	for i, slot := range sub.slots {
		if !wanted(i) {
			samples[i] = slot.sample()
			continue
		}
		if r := slot.demandRead(asked); r != nil {
			awaited = r
		}
		samples[i] = slot.servable()
	}
	if r := sub.rounds.open; r != nil && awaited == nil && time.Since(r.began) < maxWait && !slices.ContainsFunc(sub.slots, (*slot).isSlow) {
		awaited = &r.read
	}
	return samples, awaited
}

func (s *slot) demandRead(asked time.Time) *read {
	src := s.source
	if src == nil {
		return nil
	}
	if src.err != nil {
		if !src.polled() && src.inFlight == nil && !time.Now().Before(src.due(s.owner.plan.Interval)) {
			src.begin(true)
		}
		return nil
	}
	if s.isFresh(asked) {
		return nil
	}
	if src.inFlight == nil {
		src.begin(true)
	}
	if s.isSlow() {
		return nil
	}
	return src.inFlight
}

// isSlow reports whether the source is known to take longer than an HPA should wait.
func (s *slot) isSlow() bool {
	src := s.source
	return src != nil && (src.ended.Sub(src.began) > maxWait || (src.inFlight != nil && time.Since(src.inFlight.began) >= maxWait))
}

// isUsuallySlow reports whether the source's last read was slow, and so was any just before it.
func (s *slot) isUsuallySlow() bool {
	src := s.source
	return src != nil && src.ended.Sub(src.began) > maxWait && !src.quickBefore
}

// isFresh reports whether the source's reading will do for a request at that time.
func (s *slot) isFresh(asked time.Time) bool {
	return hasValues(s.source.reading) && asked.Sub(s.source.at) < s.freshFor()
}

func (s *slot) freshFor() time.Duration {
	if s.request.Cached {
		return s.owner.plan.Interval
	}
	return freshFor
}

func (s *slot) servable() Sample {
	sample := s.sample()
	if sample.Err != nil {
		return sample
	}
	if sample.Reading == nil {
		sample.Reading, sample.At = s.before.Reading, s.before.At
	}
	limit := maxAge
	if s.request.Cached {
		limit += s.owner.plan.Interval
	}
	if !hasValues(sample.Reading) || time.Since(sample.At) > limit || s.mayBeOvertaken(sample.At) {
		sample.Reading, sample.Err = nil, ErrSlow
	}
	return sample
}

// mayBeOvertaken reports whether another replica may have served the HPA a newer reading than the one
// of that time. The older one could then undo a scale-out. Of a slow source, every replica has only old readings.
func (s *slot) mayBeOvertaken(readAt time.Time) bool {
	slow := s.isUsuallySlow() || (s.owner.usesRounds() && slices.ContainsFunc(s.owner.slots, (*slot).isUsuallySlow))
	return !slow && readAt.Before(s.run.began.Add(-s.freshFor()))
}
