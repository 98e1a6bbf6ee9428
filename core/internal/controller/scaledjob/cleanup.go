package scaledjob

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/jobcount"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
)

// cleanUp starts the most pressing clean-up task, and returns when to call it again, or zero.
func (m *jobManager) cleanUp(triggers []feed.Trigger) (again time.Time) {
	if m.cleanup == nil {
		m.rollOut(triggers)
	}
	m.stamp()
	// Without a pool, an outage adds no history, and what there is may explain it.
	if m.sj.MinReplicas() > 0 || slices.ContainsFunc(triggers, func(t feed.Trigger) bool { return t.Reading != nil }) {
		again = m.trim()
	}
	return scaling.Sooner(again, scaling.Sooner(ahead(m.rolling.retryAt), ahead(m.cleaning.retryAt)))
}

// ahead returns t if it is still to come, and otherwise zero.
func ahead(t time.Time) time.Time {
	if time.Now().Before(t) {
		return t
	}
	return time.Time{}
}

func (m *jobManager) mayCleanUp() bool {
	return m.cleanup == nil && !time.Now().Before(m.cleaning.retryAt)
}

// stamp writes the hash onto each unfinished Job that was adopted, so that the
// next leader judges it by the same template.
func (m *jobManager) stamp() {
	if m.noStamps || !m.mayCleanUp() {
		return
	}
	var jobs []job
	for _, e := range m.expectations.deletable(func(e *entry) bool { return e.template == "" && !e.stamped && e.outcome == unfinished }) {
		jobs = append(jobs, job{name: e.name, uid: e.uid, template: e.adoptedAs})
	}
	if len(jobs) == 0 {
		return
	}
	namespace := m.sj.Namespace
	send := func(ctx context.Context, w *write) error { return m.api.Stamp(ctx, namespace, w.job) }
	m.cleanup = m.start(len(jobs), oneByOne(jobs), send, func(writes []*write) {
		for _, w := range writes {
			if e := m.expectations.entries[w.job.uid]; e != nil && w.err == nil {
				e.stamped = true
			}
		}
		m.cleanedUp("cannot annotate an adopted Job", firstError(writes))
	})
}

// trim deletes the finished Jobs beyond the history limits, oldest first.
// It returns when more of them are due, or zero.
func (m *jobManager) trim() (again time.Time) {
	if !m.mayCleanUp() {
		return time.Time{}
	}
	surplus := append(m.oldest(complete, m.sj.SuccessfulJobsHistoryLimit()), m.oldest(failed, m.sj.FailedJobsHistoryLimit())...)
	if m.sj.Strategy() == keda.StrategyExact {
		// While late counts may still show a Job's work, a successor must be able to find that Job.
		surplus = slices.DeleteFunc(surplus, func(e *entry) bool {
			due := ahead(e.EndedAt.Add(jobcount.Lateness))
			again = scaling.Sooner(again, due)
			return !due.IsZero()
		})
	}
	if len(surplus) > 0 {
		m.delete(surplus, metav1.DeletePropagationBackground, func(_ int, err error) {
			m.cleanedUp("cannot delete a Job beyond the history limit", err)
		})
	}
	return again
}

// oldest returns the Jobs with that outcome, but for the keep that finished last.
func (m *jobManager) oldest(ended outcome, keep int32) []*entry {
	history := m.expectations.deletable(func(e *entry) bool { return e.outcome == ended })
	if len(history) <= int(keep) {
		return nil
	}
	slices.SortFunc(history, func(a, b *entry) int {
		// The API server's times are whole seconds.
		return cmp.Or(a.finishedAt.Compare(b.finishedAt), a.EndedAt.Compare(b.EndedAt), a.createdAt.Compare(b.createdAt), cmp.Compare(a.name, b.name))
	})
	return history[:len(history)-int(keep)]
}

func (m *jobManager) cleanedUp(what string, err error) {
	if err == nil {
		m.cleaning = retryState{}
		return
	}
	if m.cleaning.fail(err, time.Now()) {
		slog.Warn(what, "namespace", m.sj.Namespace, "name", m.sj.Name, "error", err)
	}
}

func (m *jobManager) delete(entries []*entry, policy metav1.DeletionPropagation, settle func(deleted int, err error)) {
	jobs := make([]job, len(entries))
	for i, e := range entries {
		jobs[i] = e.job
	}
	namespace := m.sj.Namespace
	send := func(ctx context.Context, w *write) error { return m.api.Delete(ctx, namespace, w.job, policy) }
	m.cleanup = m.start(len(jobs), oneByOne(jobs), send, func(writes []*write) {
		deleted := 0
		for i, w := range writes {
			if w.err == nil {
				entries[i].deleted = true
				deleted++
			}
		}
		settle(deleted, firstError(writes))
	})
}

func oneByOne(jobs []job) func() job {
	return func() (next job) {
		next, jobs = jobs[0], jobs[1:]
		return next
	}
}
