package scaledjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
)

// rolloutProgress spans the batches of one rollout, so that it has one event of each kind.
type rolloutProgress struct {
	started bool
	deleted int
}

// adopt takes a Job with no hash, as KEDA makes them, to be of the template
// that is current when it is first seen. Its generation cannot tell an edit of
// the template from any other.
func (m *jobManager) adopt() {
	for _, e := range m.expectations.entries {
		if e.template == "" && e.adoptedAs == "" {
			e.adoptedAs = m.template
		}
	}
}

func (m *jobManager) rollOut(triggers []feed.Trigger) {
	if !m.sj.RollsOutImmediately() {
		m.rolling, m.rollout = retryState{}, rolloutProgress{}
		return
	}
	outdated := m.expectations.deletable(m.isOutdated)
	switch {
	case len(outdated) == 0:
		m.rolling = retryState{}
		m.completeRollout()
	case time.Now().Before(m.rolling.retryAt):
	case slices.ContainsFunc(triggers, func(t feed.Trigger) bool { return t.Reading == nil }):
		// Nothing says yet that the Jobs would be replaced.
	case m.approved != m.template:
		m.approve()
	default:
		m.deleteOutdated(outdated)
	}
}

func (m *jobManager) isOutdated(e *entry) bool {
	return e.generation < m.sj.Generation && cmp.Or(e.template, e.adoptedAs) != m.template
}

// approve asks the API server whether it would take a Job of the new template.
func (m *jobManager) approve() {
	template, manifest := m.template, newJob(m.sj)
	manifest.Name = m.expectations.names(manifest.GenerateName)()
	send := func(ctx context.Context, _ *write) error {
		// Quota is checked last of all, and deleting the old Jobs makes room.
		err := m.api.DryRun(ctx, manifest)
		if err == nil || (apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")) {
			return nil
		}
		return withoutName(err, manifest.Name)
	}
	m.cleanup = m.start(1, func() job { return job{} }, send, func(writes []*write) {
		switch err := firstError(writes); {
		case len(writes) == 0 || template != m.template:
		case err != nil:
			m.failRollout(fmt.Errorf("the old Jobs are kept, since a Job of the new template cannot be created: %w", err))
		default:
			m.approved, m.rolling = template, retryState{}
		}
	})
}

func (m *jobManager) deleteOutdated(outdated []*entry) {
	if !m.rollout.started {
		m.rollout.started = true
		m.record(m.sj, events.Event{
			Reason: "ScaledJobRolloutCleanupStarted", Type: eventing.ScaledJobRolloutCleanupStartedType,
			Message: fmt.Sprintf("Deleting %d jobs of an earlier template", m.expectations.remaining(m.isOutdated)),
		})
	}
	m.delete(outdated, m.sj.RolloutPropagation(), func(deleted int, err error) {
		m.rollout.deleted += deleted
		switch {
		case err != nil:
			m.failRollout(fmt.Errorf("cannot delete a Job of an earlier template: %w", err))
		case deleted == len(outdated):
			m.rolling = retryState{}
			m.completeRollout()
		}
	})
}

// completeRollout ends a rollout once no outdated Job is left, not even one that may be deleted only later.
func (m *jobManager) completeRollout() {
	if !m.rollout.started || m.expectations.remaining(m.isOutdated) > 0 {
		return
	}
	m.record(m.sj, events.Event{
		Reason: "ScaledJobRolloutCleanupCompleted", Type: eventing.ScaledJobRolloutCleanupCompletedType,
		Message: fmt.Sprintf("Deleted %d jobs of an earlier template", m.rollout.deleted),
	})
	m.rollout = rolloutProgress{}
}

func (m *jobManager) failRollout(err error) {
	if m.rolling.fail(err, time.Now()) {
		m.record(m.sj, events.Event{
			Warning: true, Reason: "ScaledJobRolloutCleanupFailed", Message: err.Error(), Type: eventing.ScaledJobRolloutCleanupFailedType,
		})
	}
}
