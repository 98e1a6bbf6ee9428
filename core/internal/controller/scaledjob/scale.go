package scaledjob

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/jobcount"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
)

// refreshEvery is how often a request for a newer reading is repeated. One that
// meets a read under way is lost.
const refreshEvery = 250 * time.Millisecond

// scale creates the Jobs that the readings ask for, and returns when to call it again, or zero.
func (m *jobManager) scale(ctx context.Context, triggers []feed.Trigger) time.Time {
	if m.batch != nil {
		return time.Time{}
	}
	if due := m.expectations.listDue(); m.listing.err != nil || (!due.IsZero() && !time.Now().Before(due)) {
		if !m.list(ctx) {
			return m.listing.retryAt
		}
		if !due.IsZero() {
			m.pacing.readAfter(time.Now()) // for the places that the list may have freed
		}
	}

	var again time.Time
	switch readiness := m.pacing.next(triggers); {
	case allFailing(triggers):
		m.dropDemand()
		again = m.keepPool(ctx, triggers)
	case readiness == incomplete:
		// This also brings the triggers' polls into step.
		m.refresh(m.pacing.spentAt.Add(time.Nanosecond))
	case readiness == ready:
		m.decide(ctx, triggers)
	}
	if m.listing.err != nil {
		return m.listing.retryAt
	}
	return scaling.Sooner(scaling.Sooner(again, m.readEarly(triggers)), m.expectations.listDue())
}

// keepPool tops the pool up once a polling interval, while no reading sets that pace.
func (m *jobManager) keepPool(ctx context.Context, triggers []feed.Trigger) (again time.Time) {
	if m.limits.Min == 0 || slices.ContainsFunc(triggers, func(t feed.Trigger) bool { return t.Invalid }) {
		return time.Time{}
	}
	for _, due := range []time.Time{m.pacing.spentAt.Add(m.sj.PollingInterval()), m.creating.retryAt} {
		if time.Now().Before(due) {
			return due
		}
	}
	m.decide(ctx, triggers)
	return time.Time{}
}

// readEarly asks for the reading that is wanted ahead of the next poll, until each healthy trigger has one.
func (m *jobManager) readEarly(triggers []feed.Trigger) (again time.Time) {
	at, now := m.pacing.readAt, time.Now()
	if at.IsZero() || now.Before(at) {
		return at
	}
	if !slices.ContainsFunc(triggers, func(t feed.Trigger) bool { return t.Reading != nil && t.At.Before(at) }) {
		m.pacing.readAt = time.Time{}
		return time.Time{}
	}
	m.refresh(at)
	return now.Add(refreshEvery)
}

func (m *jobManager) decide(ctx context.Context, triggers []feed.Trigger) {
	loads, interval := loadsOf(triggers), m.sj.PollingInterval()
	count := func() jobcount.Decision {
		return jobcount.Count(m.policy(), jobcount.State{
			Loads: loads, Jobs: m.expectations.counted(), DrainedAt: m.pacing.drainedAt, Repeat: m.pacing.repeats(loads, interval),
		})
	}
	decision := count()
	if decision.Create > 0 && !m.expectations.listed {
		if !m.list(ctx) {
			return
		}
		decision = count()
	}

	decision = m.withinBudget(decision)

	now := time.Now()
	m.last = &decided{decision, triggers, m.sj.Spec.Triggers}
	m.pacing.markSeen(triggers)
	if jobcount.Drained(loads) && !slices.ContainsFunc(triggers, feed.Trigger.Failing) {
		m.pacing.drainedAt = slices.MinFunc(loads, func(a, b jobcount.Load) int { return a.At.Compare(b.At) }).At
	}
	if decision.ReadAgainIn > 0 {
		m.pacing.readAfter(now.Add(decision.ReadAgainIn))
	}
	switch {
	case decision.Create > 0 && now.Before(m.creating.retryAt):
		m.pacing.readAfter(m.creating.retryAt)
	case decision.Create > 0:
		m.pacing.spend(loads, interval, now)
		m.create(*m.last)
	case decision.Reason != jobcount.Overtaken && decision.Reason != jobcount.OverBudget && len(m.expectations.unconfirmedCreates) == 0 && !apierrors.IsInvalid(m.creating.err):
		// No Job is held up any more. An invalid template stays invalid until it is edited.
		m.creating = retryState{}
	}
}

// list brings the expectations up to date from the API server, and reports whether it could.
func (m *jobManager) list(ctx context.Context) bool {
	asked := time.Now()
	if asked.Before(m.listing.retryAt) {
		return false
	}
	live, err := m.api.Live(ctx, m.sj)
	if err != nil {
		m.listing.fail(fmt.Errorf("no Job is created while the existing ones cannot be listed: %w", err), time.Now())
		return false
	}
	m.listing = retryState{}
	m.expectations.list(live, asked, time.Now())
	return true
}

func (m *jobManager) create(decision decided) {
	generation, manifest := m.sj.Generation, newJob(m.sj)
	name := m.expectations.names(manifest.GenerateName)
	send := func(ctx context.Context, w *write) error {
		named := manifest.DeepCopy()
		named.Name = w.job.name
		created, err := m.api.Create(ctx, named)
		if err != nil {
			return withoutName(err, named.Name)
		}
		w.job = created
		return nil
	}
	m.limits.batch = int32(decision.Unfinished + decision.Create)
	m.batch = m.start(decision.Create, func() job { return job{name: name()} }, send, func(writes []*write) {
		m.settleBatch(decision, generation, writes)
	})
}

func (m *jobManager) settleBatch(decision decided, generation int64, writes []*write) {
	now, created := time.Now(), 0
	var failure error
	for _, w := range writes {
		switch {
		case w.err == nil:
			created++
			m.expectations.created(w.job, now)
		case apierrors.IsAlreadyExists(w.err):
			m.expectations.addUnconfirmed(w.job.name, true, now)
		case apierror.MayBeStored(w.err):
			m.expectations.addUnconfirmed(w.job.name, false, now)
			fallthrough
		default:
			failure = fmt.Errorf("cannot create a Job: %w", w.err)
		}
	}
	if created > 0 {
		m.recordCreated(decision, created)
	}

	switch {
	case failure != nil && generation == m.sj.Generation:
		if m.creating.fail(failure, now) {
			m.recordRefused(decision, failure)
		}
		m.pacing.readAfter(m.creating.retryAt)
	case created < decision.Create:
		m.pacing.readAfter(now)
	default:
		m.creating = retryState{}
	}
}

// renamed is an error whose text leaves out the random part of a Job's name.
type renamed struct {
	error
	text string
}

func (e renamed) Error() string { return e.text }

func (e renamed) Unwrap() error { return e.error }

// withoutName makes the same refusal read the same each time, so that its condition is written once.
func withoutName(err error, name string) error {
	return renamed{err, strings.ReplaceAll(err.Error(), name, name[:len(name)-nameSuffixLength]+"*")}
}
