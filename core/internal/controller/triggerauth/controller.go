package triggerauth

import (
	"cmp"
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/watchscope"
)

// reconciler keeps the finalizer, the list of referrers and the events of one kind.
type reconciler struct {
	kind     kind
	client   client.Client
	record   func(client.Object, events.Event)
	statuses *watchscope.Statuses
	term     func() context.Context

	// histories lasts one term, since another leader announces what happens between two.
	histories leaderelection.PerTerm[history]
}

// history holds what has been announced of each object.
type history struct {
	mu      sync.Mutex
	objects map[client.ObjectKey]announced
	// removals last until the cache shows that the finalizer is gone.
	removals map[client.ObjectKey]*removal
}

// lockHistory returns the history of this term. The caller must unlock it.
func (r *reconciler) lockHistory() *history {
	h := r.histories.Get(r.term())
	h.mu.Lock()
	if h.objects == nil {
		h.objects, h.removals = map[client.ObjectKey]announced{}, map[client.ObjectKey]*removal{}
	}
	return h
}

// announced is the last generation of an object that needs no more events. It is
// 0 for an object that was seen to be created and has had none.
type announced struct {
	uid        types.UID
	generation int64
}

// removal is a write that removed an object's finalizer, or that got no answer and may have.
type removal struct {
	auth      client.Object
	announced bool
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	err := r.reconcile(ctx, request.NamespacedName)
	// Either means that the cache is behind, and it calls again when it catches up.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		err = nil
	}
	return reconcile.Result{}, err
}

func (r *reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	auth, status := r.kind.empty()
	if err := r.client.Get(ctx, key, auth); err != nil {
		if apierrors.IsNotFound(err) {
			r.confirmRemoval(key, nil)
			r.forget(key)
		}
		return err
	}
	r.confirmRemoval(key, auth)
	if auth.GetDeletionTimestamp() != nil {
		return r.finalize(ctx, auth)
	}
	added, err := r.editFinalizer(ctx, auth, controllerutil.AddFinalizer)
	if err != nil {
		if apierror.MayBeStored(err) {
			r.noteNew(auth)
		}
		return err
	}
	r.announce(auth, added)

	want, err := referrers(ctx, r.client, key)
	if err != nil || want == *status {
		return err
	}
	patch := patchFrom(auth)
	*status = want
	return r.statuses.Write(auth, want, func() error { return r.client.Status().Patch(ctx, auth, patch) })
}

// finalize lets a deleted object go.
func (r *reconciler) finalize(ctx context.Context, auth client.Object) error {
	removed, err := r.editFinalizer(ctx, auth, controllerutil.RemoveFinalizer)
	if !removed && !apierror.MayBeStored(err) {
		return err
	}
	key := client.ObjectKeyFromObject(auth)
	h := r.lockHistory()
	last := cmp.Or(h.removals[key], &removal{auth: auth})
	h.removals[key] = last
	h.mu.Unlock()
	if removed {
		r.announceRemoval(last)
	}
	return err
}

// confirmRemoval ends a removal once the cache shows it. cached is nil if no object has that name.
func (r *reconciler) confirmRemoval(key client.ObjectKey, cached client.Object) {
	h := r.lockHistory()
	last := h.removals[key]
	done := last != nil && (cached == nil || cached.GetUID() != last.auth.GetUID() || !controllerutil.ContainsFinalizer(cached, keda.Finalizer))
	if done {
		delete(h.removals, key)
	}
	h.mu.Unlock()
	if done {
		r.announceRemoval(last)
	}
}

// announceRemoval needs no lock, since the reconciles of one name never overlap.
func (r *reconciler) announceRemoval(last *removal) {
	if !last.announced {
		last.announced = true
		r.record(last.auth, r.kind.deleted())
	}
}

// editFinalizer reports whether it changed the object. The patch is conditional, so only one call can.
func (r *reconciler) editFinalizer(ctx context.Context, auth client.Object, edit func(client.Object, string) bool) (bool, error) {
	patch := patchFrom(auth)
	if !edit(auth, keda.Finalizer) {
		return false, nil
	}
	err := r.client.Patch(ctx, auth, patch)
	return err == nil, err
}

func patchFrom(auth client.Object) client.Patch {
	return client.MergeFromWithOptions(auth.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
}

// announce reports that an object is new or edited. One that already has the
// finalizer when it is first seen was announced by an earlier leader, or by KEDA.
func (r *reconciler) announce(auth client.Object, addedFinalizer bool) {
	key := client.ObjectKeyFromObject(auth)
	h := r.lockHistory()
	last := h.objects[key]
	known := last.uid == auth.GetUID()
	if !known || last.generation < auth.GetGeneration() {
		h.objects[key] = announced{auth.GetUID(), auth.GetGeneration()}
	}
	h.mu.Unlock()

	switch {
	case !known && addedFinalizer, known && last.generation == 0:
		r.record(auth, r.kind.added())
	case known && last.generation < auth.GetGeneration():
		r.record(auth, r.kind.edited())
	}
}

// noteCreation marks an object as new even if its manifest brings the finalizer
// along, as one restored from a backup does.
func (r *reconciler) noteCreation(e event.CreateEvent) bool {
	if !e.IsInInitialList {
		r.noteNew(e.Object)
	}
	return true
}

// noteNew has an object announced as new, unless it is known.
func (r *reconciler) noteNew(auth client.Object) {
	h := r.lockHistory()
	defer h.mu.Unlock()
	if key := client.ObjectKeyFromObject(auth); h.objects[key].uid != auth.GetUID() {
		h.objects[key] = announced{uid: auth.GetUID()}
	}
}

func (r *reconciler) forget(key client.ObjectKey) {
	h := r.lockHistory()
	defer h.mu.Unlock()
	delete(h.objects, key)
	r.statuses.Forget(key)
}
