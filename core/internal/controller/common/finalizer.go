package common

import (
	"context"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/backoff"
)

// maxFinalizerRetry is the longest wait between attempts to add a finalizer that is refused.
const maxFinalizerRetry = time.Minute

// finalizer is the state of the attempts to add and remove the finalizer.
type finalizer struct {
	failures int
	retryAt  time.Time
	// refusal is why it could not be added.
	refusal error
	// unconfirmed says that a removal got no answer, and removed that its event has been recorded.
	unconfirmed, removed bool
}

// AddFinalizer adds the finalizer and the labels, if any is missing. If a policy
// refuses that, the object still scales, and Warnings says what is lost.
func (o *Object[R]) AddFinalizer(ctx context.Context, labels map[string]string) error {
	complete := o.HasFinalizer()
	for key, value := range labels {
		complete = complete && metaOf(o.Stored).GetLabels()[key] == value
	}
	f := &o.finalizer
	switch {
	case complete:
		*f = finalizer{}
		return nil
	case time.Now().Before(f.retryAt):
		o.RetryAt(f.retryAt)
		return nil
	}
	patched, err := o.writer.patch(ctx, o.Stored, func(next client.Object) {
		controllerutil.AddFinalizer(next, keda.Finalizer)
		all := map[string]string{}
		maps.Copy(all, next.GetLabels())
		maps.Copy(all, labels)
		next.SetLabels(all)
	})
	switch {
	case err == nil:
		o.Stored, *f = patched, finalizer{}
		return nil
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return err
	}
	f.failures++
	delay := backoff.Delay(f.failures, apierror.RetryEvery, maxFinalizerRetry)
	if !apierror.IsTransient(err) || delay == maxFinalizerRetry {
		f.refusal = err
	}
	f.retryAt = time.Now().Add(delay)
	o.RetryAt(f.retryAt)
	return nil
}

// HasFinalizer reports whether the object has Bellows' finalizer.
func (o *Object[R]) HasFinalizer() bool {
	return controllerutil.ContainsFinalizer(metaOf(o.Stored), keda.Finalizer)
}

// RemoveFinalizer lets a deleted object go, and records that once. Removing the
// last finalizer yields no new version, so a reconcile on a late cache comes here again.
func (o *Object[R]) RemoveFinalizer(ctx context.Context) error {
	_, err := o.writer.patch(ctx, o.Stored, func(next client.Object) { controllerutil.RemoveFinalizer(next, keda.Finalizer) })
	if err = client.IgnoreNotFound(err); err != nil {
		o.finalizer.unconfirmed = o.finalizer.unconfirmed || apierror.MayBeStored(err)
		return err
	}
	o.recordRemoval()
	return nil
}

// confirmRemoval is called once the cache shows that the finalizer is gone. After this term, another leader may have removed it.
func (o *Object[R]) confirmRemoval() {
	if o.finalizer.unconfirmed && o.Lifetime.Err() == nil {
		o.recordRemoval()
	}
}

func (o *Object[R]) recordRemoval() {
	if o.finalizer.removed {
		return
	}
	o.finalizer.removed = true
	o.Events.Record(metaOf(o.Stored), events.Event{
		Warning: true, Reason: o.Kind.Reason("Deleted"), Message: string(o.Kind) + " was deleted", Type: o.Kind.EventType("removed"),
	})
}
