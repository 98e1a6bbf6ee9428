package leaderelection

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// LeaderState is what a replica may do just now.
type LeaderState struct {
	// Term is nil on a follower, and ends with the lead. What was remembered in
	// one term must not be trusted in the next, since another may have acted in between.
	Term context.Context
	// CanWrite is false on a follower, and on a leader whose Lease is too old to write on.
	CanWrite bool
}

// Leading reports whether a term is under way.
func (e *Elector) Leading() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.term != nil
}

// Term returns the current term, or nil on a follower.
func (e *Elector) Term() context.Context {
	state, leave := e.Enter()
	leave()
	return state.Term
}

// Enter begins one reconcile of a cluster-scoped object. A handover waits until leave is called.
func (e *Elector) Enter() (s LeaderState, leave func()) { return e.EnterNamespace("") }

// EnterNamespace is Enter for an object in that namespace. While KEDA's Lease holds the namespace
// it returns a follower's state, and afterwards a new Term. Each namespace has a Term of its own.
func (e *Elector) EnterNamespace(namespace string) (s LeaderState, leave func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.term
	if t == nil || e.held[namespace] {
		return LeaderState{}, func() {}
	}
	t.reconciles.Add(1)
	return LeaderState{Term: t.of(namespace), CanWrite: e.fresh()}, t.reconciles.Done
}

func (t *term) of(namespace string) context.Context {
	if namespace == "" {
		return t.ctx
	}
	n, ok := t.namespaces[namespace]
	if !ok {
		n.ctx, n.cancel = context.WithCancel(t.ctx)
		t.namespaces[namespace] = n
	}
	return n.ctx
}

// KEDALeases maps each namespace that KEDA holds to the Lease that holds it, as
// namespace/name. A Lease that holds the whole cluster has the key "".
func (e *Elector) KEDALeases() map[string]string {
	leases := map[string]string{}
	if lease := e.keda.clusterLease(); lease != "" {
		leases[""] = lease
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for namespace := range e.held {
		leases[namespace] = kedaLeaseIn(namespace)
	}
	return leases
}

// LeaderOnly skips the requests that come while this replica may not write. Use it with Requeue, which repeats them later.
func (e *Elector) LeaderOnly(next reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		state, leave := e.EnterNamespace(request.Namespace)
		defer leave()
		if !state.CanWrite {
			return reconcile.Result{}, nil
		}
		return next.Reconcile(ctx, request)
	})
}

// Changed returns a channel that closes when a term next begins, ends, or may write again.
func (e *Elector) Changed() <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.changed
}

// Requeue is a source that asks for a reconcile of each cached object of those kinds
// whenever Changed fires, and of those in a namespace when KEDA takes or releases it.
func (e *Elector) Requeue(cached client.Reader, kinds ...client.ObjectList) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		go func(c *change) {
			for ; ; c = c.next {
				select {
				case <-ctx.Done():
					return
				case <-c.happened:
				}
				for _, kind := range kinds {
					list, _ := kind.DeepCopyObject().(client.ObjectList)
					// A cache fails a list only as it stops.
					_ = cached.List(ctx, list, client.InNamespace(c.namespace), client.UnsafeDisableDeepCopy)
					_ = meta.EachListItem(list, func(item runtime.Object) error {
						queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
						return nil
					})
				}
			}
		}(e.nextChange)
		return nil
	})
}

// Permit lets one write start, or returns ErrNotLeading. The context that it
// returns ends before a successor can begin. Call done once the write has ended.
func (e *Elector) Permit(ctx context.Context) (_ context.Context, done func(), _ error) {
	if lease := e.keda.clusterLease(); lease != "" {
		return nil, nil, fmt.Errorf("%w: KEDA holds %s", ErrNotLeading, lease)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.writable || !e.fresh() {
		return nil, nil, ErrNotLeading
	}
	cancel := func() {}
	if e.lease != nil {
		ctx, cancel = context.WithTimeout(ctx, leaseDuration-age(e.renewed))
	}
	e.writes++
	return ctx, func() {
		cancel()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.writes--
	}, nil
}

// AwaitLease waits while this replica's Lease is so old that another may lead. It is for acts that
// pass no fence, such as sending an event. Unlike Permit, it outlasts a short outage of the API server.
func (e *Elector) AwaitLease(ctx context.Context) error {
	for {
		e.mu.Lock()
		held, changed := e.lease == nil || age(e.renewed) < leaseDuration, e.changed
		e.mu.Unlock()
		if held {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *Elector) writing() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.writes > 0
}

// fresh reports whether the last renewal is recent enough to write on. The caller holds Elector.mu.
func (e *Elector) fresh() bool { return e.lease == nil || age(e.renewed) < writeWindow }

// age is the time since of, including any that the process spent frozen.
// The monotonic clock runs while a process is
// stopped but not while its machine is suspended, and the wall clock runs
// through both but can be set back. So it takes the greater of the two.
func age(of time.Time) time.Duration {
	now := time.Now()
	return max(now.Sub(of), now.Round(0).Sub(of))
}
