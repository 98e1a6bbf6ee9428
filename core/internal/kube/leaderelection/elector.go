// Package leaderelection decides when this process may act on the cluster: while it
// holds Bellows' Lease, and KEDA does not hold its own.
//
// Losing the lead does not end the process, as it does under controller-runtime.
// A replica that exits stops serving metrics, and after an outage of the API
// server the kubelet would delay its restart for minutes.
package leaderelection

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
)

// handOverTimeout bounds the wait for writes in flight before the Lease is given up.
const handOverTimeout = 2 * time.Second

// ErrNotLeading refuses a write before it is sent.
var ErrNotLeading = errors.New("this replica may not write: it does not lead, or could not renew its Lease")

// Options configure an Elector.
type Options struct {
	// Client must not be fenced by this Elector.
	Client clientset.Interface
	// Namespace and Lease name the Lease. Without one there is no election, and only KEDA can stop this process.
	Namespace, Lease string
	// KEDANamespaces are where KEDA's Lease stops Bellows in the whole cluster.
	// In any other namespace it stops Bellows only there, since a tenant can create it.
	KEDANamespaces []string
	// FindKEDA, unless nil, returns further such namespaces. See RegisteredKEDANamespaces.
	FindKEDA func(context.Context) ([]string, error)
	// BesideKEDA disregards KEDA's Lease everywhere, since KEDA goes on running for its own objects.
	BesideKEDA bool
}

// Elector tracks whether this process leads. It is a follower until Run.
type Elector struct {
	// lease is nil where there is no election. Only Run uses it.
	lease     *lease
	keda      *kedaWatch
	callbacks []func(context.Context)
	// besideKEDA keeps keda from ever learning of a Lease.
	besideKEDA bool

	mu sync.Mutex
	// term is nil on a follower.
	term *term
	// writable lets writes through. It stays set while a term ends gracefully, so that its callbacks can store their state.
	writable bool
	renewed  time.Time
	writes   int
	// held are the namespaces that KEDA held at the last step.
	held map[string]bool
	// changed is closed and replaced for Changed, and nextChange is the same for Requeue.
	changed    chan struct{}
	nextChange *change
}

// term is a period in which no other replica has acted. It goes on through an
// outage, with writes suspended, so that the leader keeps what it remembers.
type term struct {
	ctx                   context.Context
	cancel, stopCallbacks context.CancelFunc
	reconciles, callbacks sync.WaitGroup
	// namespaces has the term of each namespace, which ends early if KEDA takes the namespace.
	namespaces map[string]namespaceTerm
}

type namespaceTerm struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// change is one link in a list of changes, which a slow reader can follow without missing any.
type change struct {
	// happened is closed once the other fields are set.
	happened chan struct{}
	// namespace is empty if the change is to the whole cluster.
	namespace string
	next      *change
}

// New returns an Elector.
func New(o Options) *Elector {
	e := &Elector{keda: newKEDAWatch(o), besideKEDA: o.BesideKEDA, changed: make(chan struct{}), nextChange: &change{happened: make(chan struct{})}}
	if o.Lease != "" {
		e.lease = newLease(o.Client.CoordinationV1().Leases(o.Namespace), o.Lease)
	}
	return e
}

// OnStartedLeading runs callback once in each term. Its context ends after the term's
// last reconcile, and the Lease is given up only once it has returned. Call it before Run.
func (e *Elector) OnStartedLeading(callback func(context.Context)) {
	e.callbacks = append(e.callbacks, callback)
}

// Run competes for the Lease until ctx ends, and then hands over.
func (e *Elector) Run(ctx context.Context) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	if !e.besideKEDA {
		watching.Go(func() { e.keda.run(ctx) })
	}
	for ticker := time.NewTicker(stepEvery); ctx.Err() == nil; {
		e.step(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	e.handOver(context.WithoutCancel(ctx))
	return nil
}

func (e *Elector) step(ctx context.Context) {
	elected := e.renewOrAcquire(ctx)
	// The Leases are listed before a term, because a watch that has not started, or is cut off, also shows no KEDA.
	known := elected && !e.Leading() && e.keda.clusterLease() == "" && (e.besideKEDA || e.keda.relist(ctx))
	// A follower looks too, so that it can name KEDA's Lease to `bellows status`.
	known = e.keda.locate(ctx) && known
	e.setHeld(e.keda.heldNamespaces())
	switch {
	case e.keda.clusterLease() != "":
		e.stepDown()
	case known:
		e.startTerm(ctx)
	}
}

// renewOrAcquire reports whether this replica holds Bellows' Lease, or needs none.
func (e *Elector) renewOrAcquire(ctx context.Context) bool {
	if e.lease == nil {
		return true
	}
	renewed, held := e.lease.step(ctx)
	if !held {
		if e.stepDown() {
			slog.Warn("lost the Lease, so this replica now only serves metrics and admission")
		}
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	lapsed := !e.fresh()
	if e.renewed = renewed; lapsed && e.fresh() && e.term != nil {
		slog.Info("renewed the Lease, and nobody has led meanwhile, so acting resumes")
		e.notify("")
	}
	return true
}

// setHeld ends the term of each namespace that KEDA has taken, and has the
// objects of each namespace that was taken or released reconciled.
func (e *Elector) setHeld(held map[string]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.held
	if e.held = held; e.term == nil {
		return
	}
	for namespace := range held {
		if t, ok := e.term.namespaces[namespace]; ok {
			t.cancel()
			delete(e.term.namespaces, namespace)
			e.notify(namespace)
		}
	}
	for namespace := range before {
		if !held[namespace] {
			e.notify(namespace)
		}
	}
}

func (e *Elector) startTerm(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	t := &term{namespaces: map[string]namespaceTerm{}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	ctx, t.stopCallbacks = context.WithCancel(ctx)
	slog.Info("leading")
	e.mu.Lock()
	defer e.mu.Unlock()
	e.term, e.writable = t, true
	for _, callback := range e.callbacks {
		t.callbacks.Go(func() { callback(ctx) })
	}
	e.notify("")
}

// stepDown ends the term with no further write, and reports whether there was one.
func (e *Elector) stepDown() bool {
	e.stopWrites()
	return e.endTerm()
}

// handOver ends the term gracefully, and gives up the Lease.
func (e *Elector) handOver(ctx context.Context) {
	e.endTerm()
	e.stopWrites()
	if e.lease == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	// The next leader counts what exists, so it must not start before our last write has landed.
	for e.writing() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if err := e.lease.release(ctx); err != nil {
		slog.Warn("could not give up the Lease, so the next leader waits for it to expire", "error", err)
	}
}

// endTerm waits for the term's reconciles and callbacks, and reports whether there was a term.
func (e *Elector) endTerm() bool {
	e.mu.Lock()
	t := e.term
	if t != nil {
		e.term = nil
		e.notify("")
	}
	e.mu.Unlock()
	if t == nil {
		return false
	}
	t.cancel()
	t.reconciles.Wait()
	t.stopCallbacks()
	t.callbacks.Wait()
	return true
}

func (e *Elector) stopWrites() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.writable = false
}

// notify publishes a change to one namespace, or with "" to all. The caller holds Elector.mu.
func (e *Elector) notify(namespace string) {
	c := e.nextChange
	e.nextChange = &change{happened: make(chan struct{})}
	c.namespace, c.next = namespace, e.nextChange
	close(c.happened)
	if namespace == "" {
		close(e.changed)
		e.changed = make(chan struct{})
	}
}
