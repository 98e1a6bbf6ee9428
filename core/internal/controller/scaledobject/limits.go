package scaledobject

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/budget"
)

// While a budgeted workload's pods are going, they are counted this often at first, and then less and less often.
const (
	firstPodCount = 200 * time.Millisecond
	lastPodCount  = 5 * time.Second
)

// podCount is the most pods that a budgeted workload may have. They are listed only while that is above its replicas.
type podCount struct {
	most     int32
	listedAt time.Time
}

// observeLimits puts the policy under the schedules, and finds the object's budgets.
func (c *Controller) observeLimits(ctx context.Context, o *object, observed *observation) error {
	if observed.policy.Class != keda.ClassExternal {
		bounds, err := c.Limits.Bounds(ctx, observed.so, observed.at)
		if err != nil {
			return err
		}
		observed.policy = observed.policy.Scheduled(bounds)
		o.RetryAt(bounds.Until)
	}
	var err error
	if observed.budgets, err = c.Limits.Budgets(ctx, keda.KindScaledObject, observed.so); err != nil {
		o.RetryAt(observed.at.Add(recheckEvery))
	}
	observed.Budgeted = observed.budgets.Any() && observed.policy.Class.Acts() && o.Polls
	return err
}

// claim tells the budgets what the workload has and wants, and notes the most that they allow. It returns
// false if a passing fault of the API server hides what the workload has, and then the last claim stands.
func (c *Controller) claim(ctx context.Context, o *object, observed *observation) bool {
	if !observed.budgets.Any() {
		o.target.pods = podCount{}
		return true
	}
	claim, pod, err := c.holdings(ctx, o, observed)
	if o.Tolerates(err) {
		return false
	}
	observed.Budgeted = observed.Budgeted && observed.refusal == nil && !observed.policy.Paused
	reserved := o.hpa.reserved.Update(o.hpaReach(observed), observed.at)
	o.RetryAt(o.hpa.reserved.Until)
	// Bellows cannot move the count of such a workload, so it keeps what it has.
	if !observed.Budgeted {
		claim.Keep, claim.Wanted, claim.Reach = claim.Reach, claim.Reach, max(claim.Reach, reserved)
		observed.budgets.Claim(claim, pod)
		return true
	}
	plan, _ := observed.plan(o.memory(observed))
	claim.Wanted, claim.Min, claim.Keep, claim.Busy = plan.Need.Wanted, plan.Need.Min, plan.Need.Keep, plan.Need.Busy
	if err != nil {
		observed.problem = errors.Join(observed.problem, fmt.Errorf("a budget selects this object and cannot tell what it uses, so it does not grow: %w", err))
		claim.Wanted = min(claim.Wanted, claim.Replicas)
		o.RetryAt(observed.at.Add(recheckEvery))
	}
	claim.Reach = max(claim.Reach, reserved)
	if observed.policy.Class == keda.ClassHPA && len(observed.Resources) > 0 {
		o.RetryAt(observed.at.Add(hpaPeriod)) // no reconcile follows the values in an HPA's status
	}
	observed.grant = observed.budgets.Claim(claim, pod)
	observed.Ceiling, observed.Weighing = &observed.grant.Ceiling, !observed.grant.Settled
	return true
}

// holdings returns what the workload has, and its pod template if a budget needs that.
func (c *Controller) holdings(ctx context.Context, o *object, observed *observation) (claim budget.Claim, pod *corev1.PodSpec, err error) {
	// The workload of these is another object's to count.
	if observed.policy.Class == keda.ClassNone || observed.sharesTarget {
		return claim, nil, nil
	}
	so, target, scale := observed.so, observed.target, observed.scale
	if target == (workload.Target{}) { // the object is paused or refused, and its pods run on
		if target, err = c.options.Workloads.Find(so.TargetGVK(), so.Namespace, so.Spec.ScaleTargetRef.Name); err == nil {
			scale, err = c.options.Workloads.Scale(ctx, o.Feed.Watcher, target)
		}
		if err != nil {
			return claim, nil, err
		}
	}
	claim.Replicas, claim.Reach = scale.Replicas, scale.Replicas
	if write := o.target.lastWrite.unconfirmed; write != nil {
		claim.Reach = max(claim.Reach, write.Replicas)
	}
	if observed.budgets.NeedsPod() {
		pod, err = c.options.Workloads.PodSpec(ctx, o.Feed.Watcher, target)
	}
	err = errors.Join(err, c.countPods(ctx, o, target, scale.Replicas))
	claim.Leaving = o.target.pods.most - scale.Replicas
	return claim, pod, err
}

func (c *Controller) countPods(ctx context.Context, o *object, target workload.Target, replicas int32) error {
	count, now := &o.target.pods, time.Now()
	gap := min(max(now.Sub(o.target.replicasAt)/10, firstPodCount), lastPodCount)
	if count.listedAt.IsZero() || (count.most > replicas && now.Sub(count.listedAt) >= gap) {
		// A workload that gives no pod selector is taken at its word.
		pods, err := c.options.Workloads.LivePods(ctx, target)
		if err != nil && failure.ClassOf(err) != failure.Config {
			count.most = max(count.most, replicas)
			return err
		}
		*count = podCount{pods, now}
	}
	if count.most = max(count.most, replicas); count.most > replicas {
		o.RetryAt(count.listedAt.Add(gap))
	}
	return nil
}

// hpaReach is the most replicas that the object's HPA may set. One that cannot be
// written is left out, or it would keep every other member from growing.
func (o *object) hpaReach(observed *observation) (reach int32) {
	if !observed.Budgeted || observed.Replicas == 0 || o.hpa.failing {
		return 0
	}
	for i := range observed.hpas {
		reach = max(reach, observed.hpas[i].Spec.MaxReplicas)
	}
	if o.hpa.stored != nil {
		reach = max(reach, o.hpa.stored.Spec.MaxReplicas)
	}
	return reach
}

func (observed *observation) limits() common.Limits {
	return common.Limits{Schedule: observed.policy.Schedule, Min: observed.policy.Min, Max: observed.policy.Max, Grant: observed.grant}
}
