package scaledobject

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/linked"
)

// object is the state of one ScaledObject between reconciles, for one term. A
// restart loses it, so nothing that safety rests on is only here.
type object struct {
	*common.Object[keda.ScaledObject]

	// snapshot and health are also read by requests for metrics and explanations.
	snapshot atomic.Pointer[snapshot]
	health   atomic.Pointer[health]

	settings *settings
	hpa      hpaState
	requests requestsCheck
	target   targetState
	// forecaster is nil unless the object scales ahead.
	forecaster *forecaster
}

// targetState is dropped when the object is pointed at another workload.
type targetState struct {
	workload.Target
	// memory is nil until there has been a plan. It is then ahead of the status.
	memory *scaling.Memory
	// replicas is the count last seen or set, and replicasAt is when that was first so.
	replicas   *int32
	replicasAt time.Time
	// readyPods is the last count of ready pods, taken at readyPodsAt.
	readyPods   int32
	readyPodsAt time.Time
	usage       *usagePoll
	pods        podCount
	listing     podListing

	lastWrite write
	// original is the first count that was read. If the status is refused, we or the HPA may change the count before one is stored.
	original *int32
	// wake is set from an early wake until a status has been stored, or the wake has been undone.
	wake   *earlyWake
	others otherWriters
	// excessSince is when demand began to exceed the maximum.
	excessSince time.Time
}

// snapshot is the input of the last plan, and the memory that it left. It never
// changes, so a request can plan again from it, with newer readings, while a reconcile runs.
type snapshot struct {
	observation
	memory scaling.Memory
	// desired is the count that followers take: the plan's where Bellows sets it, and otherwise the workload's.
	desired linked.Count
}

// plan runs the scaling rules, keeps their memory, and publishes the snapshot.
func (c *Controller) plan(ctx context.Context, o *object, observed *observation) scaling.Result {
	if observed.refusal != nil {
		o.target.memory, o.target.replicas = nil, nil
		o.snapshot.Store(&snapshot{observation: *observed})
		return scaling.Result{Decision: scaling.Decision{Replicas: observed.Replicas, Reason: scaling.NotReady}}
	}
	plan, memory := c.planWithPods(ctx, o, observed, o.memory(observed))
	if o.Polls {
		o.target.memory = &memory
	}
	desired := linked.Count{Replicas: observed.Replicas, Unbudgeted: plan.Unbudgeted}
	if o.Writes && observed.policy.Class.Acts() {
		desired.Replicas = plan.Replicas
	}
	o.snapshot.Store(&snapshot{*observed, memory, desired})

	if plan.Until.After(observed.at) {
		o.RetryAt(plan.Until)
	} else if !plan.Until.IsZero() {
		o.Feed.Subscription.Refresh(plan.Until)
	}
	return plan
}

// memory returns the memory for the next plan. A follower, and a leader that has not planned yet, take it from the status.
func (o *object) memory(observed *observation) scaling.Memory {
	status := &observed.so.Status
	sameTarget := observed.target == (workload.Target{}) || describesTarget(status, observed.target)
	if o.target.memory == nil {
		return storedMemory(status, sameTarget)
	}
	memory := *o.target.memory
	// `bellows hand-back` stamps the status for KEDA, and that must stand.
	if stamp := status.LastActiveTime; stamp != nil && sameTarget && stamp.After(memory.Activity.LastActive) {
		memory.Activity.LastActive = stamp.Time
	}
	return memory
}

// storedMemory reads a status. What that says of another workload does not count.
func storedMemory(status *keda.ScaledObjectStatus, sameTarget bool) scaling.Memory {
	memory := scaling.Memory{
		Activity:   scaling.Activity{Status: status.Conditions.Get(keda.ConditionActive).Status, StoredAsleep: sameTarget && saysAsleep(status)},
		LastValues: common.StoredLastValues(status.Conditions, status.TriggersActivity, status.NoDataSince),
	}
	if !sameTarget {
		return memory
	}
	memory.PausedAt = status.PausedReplicaCount
	if hold := status.BusyHold; hold != nil {
		memory.Busy = scaling.BusyHold{Since: hold.Since.Time, Kept: math.MaxInt32} // until the pods have been listed
	}
	if status.LastActiveTime != nil {
		// Status drops the fraction of a second, and a cooldown must not come out short.
		memory.Activity.LastActive = status.LastActiveTime.Add(time.Second - time.Nanosecond)
	}
	return memory
}
