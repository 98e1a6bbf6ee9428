package sampler

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

// source is one scaler instance, and the schedule of its reads. It has no
// goroutine between them. Sampler.mu guards it.
type source struct {
	sampler *Sampler
	id      identity
	scaler  scalers.Scaler
	ctx     context.Context
	cancel  context.CancelFunc
	// triggerType and namespace are those of the trigger that opened it.
	triggerType, namespace string

	slots map[*slot]demand
	// intervals counts the polling slots by interval, and needValues those of them that want values.
	intervals  map[time.Duration]int
	needValues int

	timer *time.Timer
	// firstAt is when the first poll is due.
	firstAt time.Time
	// hurried asks for the next read as soon as one may start.
	hurried  bool
	inFlight *read
	// began and ended bound the last read that finished.
	began, ended time.Time
	// quickBefore says that the read before that one took no longer than an HPA waits.
	quickBefore bool
	// late is how long after its time the last poll began.
	late time.Duration
	// epoch rises when the scaler must be validated again, and validated is the last epoch in which it was.
	epoch, validated int

	spec *scalers.Spec
	// reading is the last good one, which at dates.
	reading      *scalers.Reading
	at           time.Time
	err          error
	invalid      bool
	failures     int
	failingSince time.Time
	// jitter, from 0 to 1, is drawn anew at each failure.
	jitter float64

	stream      *stream
	activatedAt time.Time
}

// demand is what one slot asks of a source.
type demand struct {
	interval     time.Duration
	poll, values bool
}

func (s *Sampler) sourceFor(trigger scalers.Trigger) *source {
	id := s.identify(trigger)
	if src := s.sources[id]; src != nil {
		return src
	}
	// The key is random so that it says nothing of the credentials, and so that
	// a late Close, ours or another replica's, cannot hit a live instance.
	src := &source{
		sampler: s, id: id, triggerType: trigger.Type, namespace: trigger.Owner.Namespace, scaler: s.opener.Open(rand.Text(), trigger),
		slots: map[*slot]demand{}, intervals: map[time.Duration]int{}, epoch: 1,
	}
	src.ctx, src.cancel = context.WithCancel(context.Background())
	s.sources[id] = src
	return src
}

func (src *source) attach(s *slot) {
	plan := s.owner.plan
	d := demand{interval: s.interval(), poll: plan.Poll, values: !plan.ActivityOnly || s.request.Cached}
	if d.poll && !src.polled() && src.err != nil {
		// A failure that was read on demand may have ended long ago.
		src.reading, src.err, src.failures, src.hurried = nil, nil, 0, true
	}
	src.slots[s] = d
	src.count(d, 1)
	if d.poll && src.firstAt.IsZero() {
		src.firstAt = time.Now().Add(min(src.sampler.firstReads.Reserve().Delay(), d.interval))
	}
	if d.poll && src.reading != nil && (!s.hasOwnReading() || (d.values && !hasValues(src.reading))) {
		covered := src.inFlight != nil && (src.inFlight.values || !d.values)
		src.hurried = src.hurried || (src.err == nil && !covered)
	}
	src.schedule()
}

func (src *source) detach(s *slot) {
	src.count(src.slots[s], -1)
	delete(src.slots, s)
	src.schedule()
	if len(src.slots) > 0 {
		return
	}
	delete(src.sampler.sources, src.id)
	src.cancel()
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
		defer cancel()
		src.scaler.Close(ctx)
	}()
}

func (src *source) count(d demand, by int) {
	if !d.poll {
		return
	}
	if src.intervals[d.interval] += by; src.intervals[d.interval] == 0 {
		delete(src.intervals, d.interval)
	}
	if d.values {
		src.needValues += by
	}
}

func (src *source) polled() bool { return len(src.intervals) > 0 }

// interval is the shortest that a polling slot asks for.
func (src *source) interval() time.Duration {
	var shortest time.Duration
	for interval := range src.intervals {
		if shortest == 0 || interval < shortest {
			shortest = interval
		}
	}
	return shortest
}

// hurry brings the next read of a healthy source forward.
func (src *source) hurry() {
	if src.err == nil && src.inFlight == nil {
		src.hurried = true
		src.schedule()
	}
}

// revalidate has the next read start with Spec. That is at once for a
// source that is failing, or whose stream must be opened again.
func (src *source) revalidate() {
	src.epoch++
	src.hurried = src.hurried || src.err != nil || src.inFlight != nil || src.stream != nil
	src.stopStream()
	src.schedule()
}

// due is when the next read should begin.
func (src *source) due(interval time.Duration) time.Time {
	switch {
	case src.began.IsZero():
		return src.firstAt
	case src.hurried:
		return src.began.Add(minReadGap)
	case src.err != nil:
		return src.ended.Add(retryDelay(src.err, src.failures, interval, src.jitter))
	case interval >= minBatchedPeriod:
		return src.sampler.batchTime(src.began.Add(interval))
	}
	return src.began.Add(interval)
}

// schedule brings the timer and the stream in line with the source's state.
func (src *source) schedule() {
	src.syncStream()
	if src.timer != nil {
		src.timer.Stop()
	}
	if !src.polled() || src.inFlight != nil {
		return
	}
	delay := time.Until(src.due(src.interval()))
	if src.timer == nil {
		src.timer = time.AfterFunc(delay, src.poll)
		return
	}
	src.timer.Reset(delay)
}

func (src *source) poll() {
	src.sampler.mu.Lock()
	defer src.sampler.mu.Unlock()
	switch {
	case !src.polled() || src.inFlight != nil:
	case time.Now().Before(src.due(src.interval())): // a read on demand overtook the timer
		src.schedule()
	default:
		if !src.hurried {
			src.late = time.Since(src.due(src.interval()))
		}
		src.begin(src.needValues > 0)
	}
}

// notify tells each owner that the source's state has changed. pushed says that a stream changed it.
func (src *source) notify(activated, pushed bool) {
	for slot := range src.slots {
		slot.owner.sourceChanged(slot, activated, pushed)
	}
}

func hasValues(r *scalers.Reading) bool { return r != nil && len(r.Metrics) > 0 }
