package scaledobject

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/budget"
)

const (
	// hpaStopTime is how long a deleted HPA is given to finish a step that it has
	// begun. It begins no more, since a paused object serves no metrics.
	hpaStopTime = 500 * time.Millisecond
	// correctionGap spaces the writes that undo someone else's edits of the HPA.
	correctionGap = 5 * time.Second
)

// hpaState is what is remembered of the object's HPA.
type hpaState struct {
	// wanted is the HPA that was last asked for, and stored is what the API server
	// then had. A feature gate or a webhook can make them differ for good.
	wanted, stored *autoscalingv2.HorizontalPodAutoscaler
	// copied are the keys that stored has from the ScaledObject.
	copied keda.MetadataKeys
	// correctedAt is when someone else's edit was last undone, and replacedAt when the HPA was found replaced.
	correctedAt, replacedAt time.Time
	deletedAt               time.Time
	// failing says that the last write or deletion was refused.
	failing bool
	// reserved is what the budgets keep for the HPA's steps.
	reserved budget.Reservation
}

// applyHPA gives the object the HPA that its class calls for, or none. A refused
// object keeps its HPA, which holds the count, since it gets an error for every external metric.
func (c *Controller) applyHPA(ctx context.Context, o *object, observed *observation, plan scaling.Result) (err error) {
	switch policy := observed.policy; {
	case policy.Paused || observed.sharesTarget: // two HPAs on one workload stop each other
		err = c.deleteHPAs(ctx, o, observed.hpas, "")
	case observed.refusal != nil:
	case policy.Class != keda.ClassHPA:
		c.keepLastHPAStatus(ctx, o, observed)
		err = c.deleteHPAs(ctx, o, observed.hpas, "")
	case canWriteHPA(observed, plan):
		hpa := desiredHPA(observed, observed.target.Kind, plan.Demand.Signals)
		if plan.Spares() { // or the HPA would remove the pods that Bellows waits for
			hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = &plan.Replicas, max(hpa.Spec.MaxReplicas, plan.Replicas)
		}
		err = c.writeHPA(ctx, o, observed, hpa)
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err): // the cache is behind
		o.RetryAt(time.Now().Add(common.FirstRetry))
		return nil
	case err != nil:
		o.RetryAt(time.Now().Add(recheckEvery))
	}
	return err
}

// canWriteHPA reports whether enough is known of the triggers to write the HPA.
func canWriteHPA(observed *observation, plan scaling.Result) bool {
	works := len(observed.hpas) > 0 || len(observed.settings.resourceMetrics) > 0 || plan.Demand.Fallback
	for _, t := range observed.triggers {
		if t.Spec == nil && t.Pending() {
			return false
		}
		works = works || t.Spec != nil
	}
	// An HPA with nothing that could work would only force the bounds on the workload.
	return works
}

// writeHPA creates, adopts or corrects the object's HPA.
func (c *Controller) writeHPA(ctx context.Context, o *object, observed *observation, wanted *autoscalingv2.HorizontalPodAutoscaler) error {
	live, err := c.hpaToOverwrite(ctx, observed)
	if err != nil {
		return err
	}
	if handingOver, err := c.awaitHandOver(ctx, o, live); handingOver {
		return err
	}
	// One of another name goes first, since two HPAs on one workload stop each other.
	if err := c.deleteHPAs(ctx, o, observed.hpas, wanted.Name); err != nil {
		return err
	}
	state := &o.hpa
	unchanged := state.wanted != nil && sameHPA(state.wanted, wanted)
	if unchanged && live != nil && live.ResourceVersion == state.stored.ResourceVersion {
		return nil
	}
	next := wanted.DeepCopy()
	if live == nil {
		err = c.Client.Create(ctx, next)
	} else {
		keepOthersKeys(next, live, state.copiedKeys(o.Stored))
		switch due := state.correctedAt.Add(correctionGap); {
		case sameHPA(live, next) || (unchanged && sameHPA(live, state.stored)):
			next = live
		case unchanged && isOlder(live, state.stored):
			return nil // the cache has yet to show our write
		case unchanged && observed.at.Before(due):
			o.RetryAt(due)
			return nil
		default:
			next.UID, next.ResourceVersion, next.Finalizers = live.UID, live.ResourceVersion, slices.Clone(live.Finalizers)
			if err = c.Client.Update(ctx, next); err == nil && unchanged {
				state.correctedAt = observed.at
			}
		}
	}
	if err != nil {
		return fmt.Errorf("writing the HPA %q: %w", wanted.Name, err)
	}
	if next != live {
		next.ManagedFields = nil
	}
	if !unchanged {
		state.wanted, state.copied = wanted, copiedKeys(o.Stored)
	}
	state.stored = next
	return nil
}

// hpaToOverwrite returns the HPA that has the wanted name, if there is one and it may be overwritten.
func (c *Controller) hpaToOverwrite(ctx context.Context, observed *observation) (*autoscalingv2.HorizontalPodAutoscaler, error) {
	if observed.hpa != nil {
		return observed.hpa, nil
	}
	so, live := observed.so, &autoscalingv2.HorizontalPodAutoscaler{}
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: so.Namespace, Name: so.HPAName()}, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if owners := hpaOwner(live); slices.Contains(owners, so.Name) || (len(owners) == 0 && so.TransfersHPAOwnership()) {
		return live, nil
	}
	return nil, failure.Errorf(failure.Config, "the HPA %q exists and is not this object's; set another advanced.horizontalPodAutoscalerConfig.name", live.Name)
}

// copiedKeys returns the keys that Bellows last copied to the HPA.
func (s *hpaState) copiedKeys(so *keda.ScaledObject) keda.MetadataKeys {
	if s.wanted == nil {
		return so.Status.HPAKeys
	}
	return s.copied
}

// keepOthersKeys adds to next the labels and annotations of live that Bellows did not write.
func keepOthersKeys(next, live *autoscalingv2.HorizontalPodAutoscaler, ours keda.MetadataKeys) {
	merge := func(next, live map[string]string, ours []string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, live)
		maps.DeleteFunc(all, func(key, _ string) bool { return slices.Contains(ours, key) })
		maps.Copy(all, next)
		return all
	}
	next.Labels, next.Annotations = merge(next.Labels, live.Labels, ours.Labels), merge(next.Annotations, live.Annotations, ours.Annotations)
}

func sameHPA(a, b *autoscalingv2.HorizontalPodAutoscaler) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences) && equality.Semantic.DeepEqual(&a.Spec, &b.Spec)
}

// deleteHPAs deletes each of the HPAs but the one named keep.
func (c *Controller) deleteHPAs(ctx context.Context, o *object, hpas []autoscalingv2.HorizontalPodAutoscaler, keep string) (err error) {
	if keep == "" {
		o.hpa.wanted, o.hpa.stored = nil, nil
	}
	for i := range hpas {
		hpa := &hpas[i]
		if hpa.Name == keep || hpa.DeletionTimestamp != nil {
			continue
		}
		named := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: hpa.Namespace, Name: hpa.Name}}
		switch failed := c.Client.Delete(ctx, named, client.Preconditions{UID: &hpa.UID}); {
		case failed == nil:
			o.hpa.deletedAt = time.Now()
		case !apierrors.IsNotFound(failed) && !apierrors.IsConflict(failed):
			err = errors.Join(err, fmt.Errorf("deleting the HPA %q: %w", hpa.Name, failed))
		}
	}
	return err
}
