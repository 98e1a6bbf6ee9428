// Package common holds what the controllers of ScaledObjects and ScaledJobs share:
// the life of an object's state, its finalizer, the writing of its status, and
// the conditions and events that both kinds have.
package common

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bellows-autoscaler/bellows/core/internal/controller/limits"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/reconcilequeue"
	"github.com/bellows-autoscaler/bellows/core/internal/observability/explain"
	"github.com/bellows-autoscaler/bellows/core/internal/observability/shadow"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/resolve"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/sampler"
)

const (
	// workers only ever wait on the API server.
	workers = 16
	// FirstRetry is how soon a failed reconcile is retried. It doubles up to maxRetry.
	FirstRetry = 50 * time.Millisecond
	maxRetry   = 5 * time.Second
)

// ErrDeferred ends a reconcile that is to run again once the queue's backlog is gone.
var ErrDeferred = errors.New("the reconcile was deferred")

// Elector says whether this replica leads in a namespace.
type Elector interface {
	EnterNamespace(namespace string) (state leaderelection.LeaderState, leave func())
}

// Options are what both controllers work with.
type Options struct {
	Sampler  *sampler.Sampler
	Resolver *resolve.Resolver
	Tracker  *objectcache.Tracker
	Recorder *events.Recorder
	// Limits is nil where the cluster has no schedules and budgets.
	Limits *limits.Limits
	// NoDataHold is how long a series that has vanished is taken for an outage.
	NoDataHold time.Duration
	// Shadow polls and plans though it never leads, and logs each count that differs.
	Shadow bool
	// ShadowSummary adds up what Shadow finds.
	ShadowSummary *shadow.Summary
	// BesideKEDA leaves each object alone until KEDA has let go of it. The cache must have the transform KeepStatusWriters.
	BesideKEDA bool
}

// QueueOptions are the queue and the workers of both controllers.
func QueueOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		NewQueue:                reconcilequeue.NewWorkQueue,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](FirstRetry, maxRetry),
	}
}

// Controller is a reconcile.Reconciler that keeps a state S for each object of
// kind R. The state is dropped when the object is deleted or made again, and when
// the leader's term changes, since another leader may have acted in between.
type Controller[R Resource, S any] struct {
	Options
	Client  client.Client
	Elector Elector
	Queue   reconcilequeue.Queue
	// NewState makes the state of an object, and ReconcileState reconciles it.
	NewState       func(*Object[R]) *S
	ReconcileState func(context.Context, *S) error
	// PromptKEDA, unless nil, gives KEDA a reason to reconcile an object now, and reports whether it could.
	PromptKEDA func(context.Context, *R) (bool, error)

	// takeovers maps a name to its *takeover, under BesideKEDA.
	takeovers sync.Map

	mu      sync.RWMutex
	entries map[types.NamespacedName]entry[R, S]
}

type entry[R Resource, S any] struct {
	object *Object[R]
	state  *S
}

// Reconcile implements reconcile.Reconciler.
func (c *Controller[R, S]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cached := new(R)
	if err := c.Client.Get(ctx, request.NamespacedName, metaOf(cached), client.UnsafeDisableDeepCopy); err != nil {
		if apierrors.IsNotFound(err) {
			c.forget(request.NamespacedName)
			c.takeovers.Delete(request.NamespacedName)
			c.Limits.Leave(string(fieldsOf(cached).kind), request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if metaOf(cached).GetDeletionTimestamp() != nil {
		c.Limits.Leave(string(fieldsOf(cached).kind), request.NamespacedName)
	}
	leader, leave := c.Elector.EnterNamespace(request.Namespace)
	defer leave()
	var heldUntil time.Time
	var probeErr error
	if c.BesideKEDA && leader.Term != nil {
		if heldUntil, probeErr = c.awaitKEDA(ctx, cached, leader); !heldUntil.IsZero() {
			leader = leaderelection.LeaderState{} // as on a follower, which also ends any writes under way
		}
	}
	e := c.entryFor(request.NamespacedName, cached, leader.Term)
	o := e.object
	o.begin(cached, leader.CanWrite, leader.Term != nil || c.Shadow)
	o.RetryAt(heldUntil)
	if !o.HasFinalizer() {
		o.confirmRemoval()
	}
	if c.Shadow {
		o.Shadow.Track(c.ShadowSummary, string(o.Kind), metaOf(cached), fieldsOf(cached).pollingInterval)
	}
	err := cmp.Or(c.ReconcileState(ctx, e.state), probeErr)
	o.end()

	switch {
	case errors.Is(err, ErrDeferred):
		return reconcilequeue.Deferred(), nil
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err): // the cache is behind, and is about to catch up
		return reconcile.Result{RequeueAfter: FirstRetry}, nil
	case err != nil || o.retryAt.IsZero():
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(time.Until(o.retryAt), time.Millisecond)}, nil
}

// Names lists the objects that have a state, in no order.
func (c *Controller[R, S]) Names() []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.entries))
}

// State returns an object's state, or nil if it has not been reconciled.
func (c *Controller[R, S]) State(name types.NamespacedName) *S { return c.find(name).state }

// Cached returns an object's state and the cache's copy of the object, or nils if either is missing.
func (c *Controller[R, S]) Cached(ctx context.Context, name types.NamespacedName) (*S, *R) {
	e, cached := c.find(name), new(R)
	if e.object == nil || c.Client.Get(ctx, name, metaOf(cached), client.UnsafeDisableDeepCopy) != nil || metaOf(cached).GetUID() != e.object.uid {
		return nil, nil
	}
	return e.state, cached
}

func (c *Controller[R, S]) find(name types.NamespacedName) entry[R, S] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[name]
}

func (c *Controller[R, S]) entryFor(name types.NamespacedName, cached *R, term context.Context) entry[R, S] {
	old, f := c.find(name), fieldsOf(cached)
	o := &Object[R]{Kind: f.kind, uid: f.object.GetUID(), term: term}
	switch {
	case old.object == nil || old.object.uid != o.uid:
		c.forget(name)
		o.Feed, o.Journal = c.newFeed(name), &explain.Journal{}
	case old.object.term != term:
		// The readings stay, so that a change of leader does not interrupt the HPA's metrics.
		old.object.cancel()
		o.Feed, o.Journal = old.object.Feed, old.object.Journal
		o.Journal.ResetUsage()
	default:
		return old
	}
	if term == nil {
		term = context.Background()
	}
	o.Lifetime, o.cancel = context.WithCancel(term)
	o.Events = Events{Kind: f.kind, Recorder: c.Recorder}
	o.writer.client = c.Client

	e := entry[R, S]{o, c.NewState(o)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[types.NamespacedName]entry[R, S]{}
	}
	c.entries[name] = e
	return e
}

func (c *Controller[R, S]) newFeed(name types.NamespacedName) *feed.Feed {
	return &feed.Feed{
		Resolver: c.Resolver,
		Watcher:  c.Tracker.NewWatcher(func() { c.Queue.Add(name) }),
		Subscription: c.Sampler.Subscribe(func(activated bool) {
			if activated {
				c.Queue.AddUrgent(name)
			} else {
				c.Queue.Add(name)
			}
		}),
	}
}

func (c *Controller[R, S]) forget(name types.NamespacedName) {
	c.mu.Lock()
	e := c.entries[name]
	delete(c.entries, name)
	c.mu.Unlock()
	if e.object != nil {
		e.object.confirmRemoval()
		e.object.cancel()
		e.object.Feed.Close()
		e.object.Shadow.Forget()
	}
}
