package sampler

import (
	"maps"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

// Plan says what an owner wants read, and how.
type Plan struct {
	Requests []Request
	Schedule
}

// Schedule says when an owner's triggers are read.
type Schedule struct {
	Interval time.Duration
	// UncachedInterval, if set and shorter, takes its place for the triggers that are not Cached.
	UncachedInterval time.Duration
	// Poll is set on the leader. Without it, triggers are read only on demand.
	Poll bool
	// ActivityOnly says that polls need no values.
	ActivityOnly bool
	Combination  Combination
}

// Request is one trigger of a Plan.
type Request struct {
	Trigger scalers.Trigger
	// Err says why the trigger could not be resolved. It counts as a failed read.
	Err error
	// Pending says that its credentials are on their way, which is no failure.
	Pending bool
	// Cached lets Fresh answer from the last poll.
	Cached bool
}

// Subscription is one owner's set of triggers.
type Subscription struct {
	sampler *Sampler
	changed func(activated bool)
	plan    Plan
	slots   []*slot
	rounds  rounds
}

// slot is one trigger of one owner.
type slot struct {
	owner *Subscription
	// request points into the owner's plan.
	request *Request
	// source is nil if the trigger could not be resolved.
	source *source
	since  time.Time
	// before is the state of the trigger that this one replaced, so that an edit
	// or a rotated secret neither forgets a metric nor ends a fallback.
	before Sample
	// shown is the reading that an owner with rounds sees, and shownAt is its time.
	// inRound says that the source has a reading for the open round.
	shown   *scalers.Reading
	shownAt time.Time
	inRound bool

	requests requests
	run      requestRun
}

// Subscribe returns an empty Subscription. changed is called after each read
// and must not block; activated says that the read found new work.
func (s *Sampler) Subscribe(changed func(activated bool)) *Subscription {
	return &Subscription{sampler: s, changed: changed}
}

// Set replaces the plan. Triggers that are in both plans keep their instance
// and their readings, and an unchanged plan costs only the comparison.
func (sub *Subscription) Set(plan Plan) {
	sub.sampler.mu.Lock()
	defer sub.sampler.mu.Unlock()
	if plan.Schedule != sub.plan.Schedule || !slices.EqualFunc(plan.Requests, sub.plan.Requests, sameRequest) {
		sub.bind(plan)
	}
}

// Close ends every trigger. The Subscription can be Set again afterwards.
func (sub *Subscription) Close() { sub.Set(Plan{}) }

// Samples returns the stored state of each trigger, in the plan's order.
func (sub *Subscription) Samples() []Sample {
	sub.sampler.mu.Lock()
	defer sub.sampler.mu.Unlock()
	samples := make([]Sample, len(sub.slots))
	for i, slot := range sub.slots {
		samples[i] = slot.sample()
	}
	return samples
}

// Refresh asks for a read of each healthy trigger whose reading is from before
// the given time, ahead of its next poll.
func (sub *Subscription) Refresh(before time.Time) {
	sub.sampler.mu.Lock()
	defer sub.sampler.mu.Unlock()
	for _, slot := range sub.slots {
		if slot.shown != nil && slot.shownAt.Before(before) {
			sub.allowRound()
		}
		if src := slot.source; src != nil && src.at.Before(before) {
			src.hurry()
		}
	}
}

func (sub *Subscription) bind(plan Plan) {
	// What a follower read on demand may be far too old to act on.
	old, promoted := sub.slots, plan.Poll && !sub.plan.Poll
	usedRounds := sub.usesRounds()
	sub.plan, sub.slots = plan, make([]*slot, len(plan.Requests))
	for i := range plan.Requests {
		request := &plan.Requests[i]
		next := &slot{owner: sub, request: request, since: time.Now()}
		if request.Err == nil && !request.Pending {
			next.source = sub.sampler.sourceFor(request.Trigger)
		}
		kept := slices.IndexFunc(old, func(s *slot) bool { return s.source != nil && s.source == next.source })
		next.show()
		switch {
		case kept >= 0 && !promoted:
			next.since, next.before = old[kept].since, old[kept].before
			if next.show(); usedRounds {
				next.shown, next.shownAt, next.inRound = old[kept].shown, old[kept].shownAt, old[kept].inRound
			}
		case i < len(old) && old[i].request.Trigger.Type == request.Trigger.Type:
			next.before = old[i].inheritance(request.Trigger)
		}
		if i < len(old) {
			next.run = old[i].run
		}
		if promoted {
			next.before.Err = nil // status has the run of failures, if it still goes on
		}
		sub.slots[i] = next
		if next.source != nil {
			next.source.attach(next)
		}
	}
	// Only now, so that a source in both plans is never without a user.
	for _, slot := range old {
		if slot.source != nil {
			slot.source.detach(slot)
		}
	}
	switch {
	case !sub.usesRounds():
		if sub.cancelNextRound(); sub.rounds.open != nil {
			sub.endRound()
		}
	case sub.rounds.open != nil:
		sub.continueRound()
	}
}

// interval is the time between the slot's polls.
func (s *slot) interval() time.Duration {
	plan := s.owner.plan
	if plan.UncachedInterval > 0 && !s.request.Cached {
		return min(plan.Interval, plan.UncachedInterval)
	}
	return plan.Interval
}

// inheritance is what the slot's successor starts from.
func (s *slot) inheritance(successor scalers.Trigger) Sample {
	sample := s.sample()
	if sample.Pending() {
		sample.Reading, sample.At = s.before.Reading, s.before.At
	}
	if !maps.Equal(s.request.Trigger.Metadata, successor.Metadata) {
		sample.Reading = nil
	}
	return sample
}

func (s *slot) sample() Sample {
	sample := Sample{Spec: s.before.Spec}
	src := s.source
	switch {
	case s.request.Pending && s.before.Err == nil:
		return sample
	case s.request.Pending:
		sample.Invalid = s.before.Invalid
		return s.failed(sample, s.before.Err, s.since)
	case src == nil:
		sample.Invalid = isMistake(s.request.Err)
		return s.failed(sample, s.request.Err, s.since)
	}
	if src.spec != nil {
		sample.Spec = src.spec
	}
	sample.ActivatedAt = src.activatedAt
	switch {
	case src.err != nil:
		sample.Invalid = src.invalid
		return s.failed(sample, src.err, src.failingSince)
	case s.owner.usesRounds() && s.shown != nil:
		sample.Reading, sample.At = s.shown, s.shownAt
	case s.owner.usesRounds() && s.hasOwnReading(): // its first reading waits for a round
	case s.hasOwnReading():
		sample.Reading, sample.At = src.reading, src.at
	case s.before.Err != nil:
		sample.Invalid = s.before.Invalid
		return s.failed(sample, s.before.Err, s.since)
	}
	return sample
}

// hasOwnReading is false while all that a shared source has is from long before this slot.
func (s *slot) hasOwnReading() bool {
	return s.source != nil && s.source.reading != nil && !s.source.at.Before(s.since.Add(-freshFor))
}

func (s *slot) failed(sample Sample, err error, since time.Time) Sample {
	sample.Err, sample.FailingSince = err, since
	switch {
	case s.before.Err != nil && !s.hasOwnReading():
		sample.FailingSince = s.before.FailingSince
	case since.Before(s.since):
		sample.FailingSince = s.since
	}
	return sample
}

func sameRequest(a, b Request) bool {
	x, y := a.Trigger, b.Trigger
	return a.Cached == b.Cached && a.Pending == b.Pending && sameError(a.Err, b.Err) &&
		x.Type == y.Type && x.Owner == y.Owner && x.TargetOptional == y.TargetOptional && x.Identity == y.Identity && x.Origin.Equal(y.Origin) &&
		maps.Equal(x.Metadata, y.Metadata) && maps.Equal(x.Credentials, y.Credentials) && maps.Equal(x.Env, y.Env) &&
		slices.Equal(x.AllowedHosts, y.AllowedHosts) && (x.AllowedHosts == nil) == (y.AllowedHosts == nil)
}

func sameError(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}
