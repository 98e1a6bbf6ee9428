package scaledobject

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

// earlyWake is a wake that was written ahead of its status. A status write fails on an
// object that was edited meanwhile, and so would have found a pause that the cache did not show yet.
type earlyWake struct {
	from, to int32
	// version is the resource version of that write.
	version string
	// hpaScaledAt is the time of the HPA's last step before that write, or nil.
	hpaScaledAt *metav1.Time
	// raced says that a pause was stored before it. It outlasts later edits, so that a failed undo is retried.
	raced bool
}

// canWakeFirst reports whether the count may be written before the status. The stored status must
// have the original count, and say that the workload is asleep: a later leader that finds it awake
// then gives it a whole cooldown.
func canWakeFirst(observed *observation, plan scaling.Result) bool {
	status := &observed.so.Status
	return observed.policy.Asleep(observed.Replicas) && plan.Replicas > observed.Replicas && plan.Demand.Active && !observed.policy.Paused &&
		status.OriginalReplicaCount != nil && describesTarget(status, observed.target) && saysAsleep(status)
}

func saysAsleep(status *keda.ScaledObjectStatus) bool {
	active := status.Conditions.Get(keda.ConditionActive)
	return active.IsFalse() && active.Reason != keda.ReasonCooldown
}

// wakeFirst writes the count, and reports whether it did.
func (c *Controller) wakeFirst(ctx context.Context, o *object, observed *observation, d scaling.Decision) bool {
	if !c.setReplicas(ctx, o, observed, d) {
		return false
	}
	written, _ := c.options.Workloads.Scale(ctx, o.Feed.Watcher, observed.target) // from memory
	o.target.wake = &earlyWake{from: observed.Replicas, to: d.Replicas, version: written.Version}
	if observed.hpa != nil {
		o.target.wake.hpaScaledAt = observed.hpa.Status.LastScaleTime
	}
	return true
}

// racedWake returns the count from before an early wake, if a pause was stored before that wake.
// Both versions are revisions of one etcd, and they are compared only until a status has been stored.
func (o *object) racedWake(observed *observation) *int32 {
	wake := o.target.wake
	if wake == nil {
		return nil
	}
	if !wake.raced && (observed.policy.Paused || observed.policy.PauseOut) {
		order, err := resourceversion.CompareResourceVersion(observed.so.ResourceVersion, wake.version)
		wake.raced = err == nil && order <= 0
	}
	// A step of the HPA follows from the wake, and is undone with it. A count that someone else set stands.
	if hpa := observed.hpa; hpa != nil && hpa.Status.DesiredReplicas == observed.Replicas && !hpa.Status.LastScaleTime.Equal(wake.hpaScaledAt) {
		wake.to, wake.hpaScaledAt = observed.Replicas, hpa.Status.LastScaleTime
	}
	if !wake.raced || observed.Replicas != wake.to {
		return nil
	}
	return &wake.from
}
