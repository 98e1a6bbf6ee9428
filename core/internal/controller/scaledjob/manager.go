package scaledjob

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/observability/explain"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
)

// endedMemory is how much longer than a polling interval a deleted Job is remembered.
const endedMemory = time.Minute

// jobAPI is the cluster, as far as Jobs go.
type jobAPI interface {
	// Cached returns the ScaledJob's Jobs as the watch has them, and says for each that has a pod whether one has started.
	Cached(ctx context.Context, sj *keda.ScaledJob) (jobs []job, started map[types.UID]bool, err error)
	// Live returns the ScaledJob's Jobs as the API server has them.
	Live(ctx context.Context, sj *keda.ScaledJob) ([]job, error)
	Create(ctx context.Context, manifest *batchv1.Job) (job, error)
	// DryRun is a Create that stores nothing.
	DryRun(ctx context.Context, manifest *batchv1.Job) error
	// Delete and Stamp touch only the Job with that UID, and succeed if it is gone.
	Delete(ctx context.Context, namespace string, j job, policy metav1.DeletionPropagation) error
	Stamp(ctx context.Context, namespace string, j job) error
}

// jobManager runs the Jobs of one ScaledJob. Only that object's reconciles call it.
type jobManager struct {
	// noStamps leaves the Jobs that KEDA made exactly as they are. The next leader then adopts them afresh.
	noStamps bool

	api jobAPI
	// lifetime outlasts a reconcile, and ends the tasks.
	lifetime context.Context
	record   func(client.Object, events.Event)
	journal  *explain.Journal
	// wake asks for a reconcile, and refresh for a newer reading of each trigger read before that time.
	wake    func()
	refresh func(before time.Time)

	sj           *keda.ScaledJob
	template     string
	expectations expectations
	// batch creates Jobs, and cleanup deletes and annotates them.
	batch, cleanup *task
	pacing         pacing
	limits         jobLimits
	// last is the latest decision for this generation, if there is one.
	last *decided
	// approved is the last template that passed a dry run.
	approved string
	rollout  rolloutProgress

	listing, creating, rolling, cleaning retryState
}

// observe takes in the object, the cache and the tasks that have ended.
func (m *jobManager) observe(ctx context.Context, sj *keda.ScaledJob) error {
	edited := m.sj != nil && m.sj.Generation != sj.Generation
	if edited || sj.Paused() || sj.DeletionTimestamp != nil {
		m.stop()
	}
	m.batch, m.cleanup = m.batch.collect(), m.cleanup.collect()
	if m.sj == nil || edited {
		if template := templateHash(sj); template != m.template {
			m.template, m.rollout = template, rolloutProgress{}
		}
	}
	if edited {
		m.creating, m.rolling, m.last = retryState{}, retryState{}, nil
		m.pacing.readAfter(time.Now())
	}
	if sj.Paused() {
		m.pacing.roundAt, m.last = time.Time{}, nil
	}
	m.sj = sj
	m.setBounds()

	cached, started, err := m.api.Cached(ctx, sj)
	if err != nil {
		return err
	}
	now := time.Now()
	if vacated := m.expectations.watch(cached, started, now); vacated && sj.RollsOutImmediately() {
		// What a rollout deleted is replaced without waiting for the next poll.
		m.pacing.readAfter(now)
	}
	m.expectations.forget(now.Add(-sj.PollingInterval() - endedMemory))
	m.adopt()
	return nil
}

// act starts whatever writes are called for, and returns when to call it again
// even if nothing changes, or zero.
func (m *jobManager) act(ctx context.Context, triggers []feed.Trigger) time.Time {
	return scaling.Sooner(m.cleanUp(triggers), m.scale(ctx, triggers))
}

// stop has the tasks send no further write.
func (m *jobManager) stop() {
	m.batch.stop()
	m.cleanup.stop()
}

// busy reports whether a task is under way. Its end wakes the object.
func (m *jobManager) busy() bool { return m.batch != nil || m.cleanup != nil }

// problem returns what keeps Jobs from being created or replaced.
func (m *jobManager) problem() error {
	for _, s := range []retryState{m.listing, m.creating, m.rolling} {
		if s.reported {
			return s.err
		}
	}
	return nil
}

func (m *jobManager) start(n int, next func() job, send func(context.Context, *write) error, settle func([]*write)) *task {
	t := &task{done: make(chan struct{}), settle: settle}
	go func() {
		t.run(m.lifetime, n, next, send)
		m.wake()
	}()
	return t
}
