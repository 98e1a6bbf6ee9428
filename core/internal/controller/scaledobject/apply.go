package scaledobject

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

// writeGap spaces our writes of the count while they are being undone or refused.
const writeGap = time.Second

// applied is what came of a plan.
type applied struct {
	// replicas is the workload's count, with any write of this reconcile.
	replicas int32
	// hpaErr is why the HPA could not be written or deleted.
	hpaErr error
	// due says that the plan's count has still to be written.
	due bool
}

// write is the last attempt to set the count.
type write struct {
	at time.Time
	// sentAt is the earliest that it can have been stored. Its answer may come long after, as across a freeze.
	sentAt time.Time
	// err is why it failed. It is nil while the failure is tolerated.
	err    error
	failed bool
	// reported says that the present run of refusals has had its event.
	reported bool
	// unconfirmed is the decision of a write that got no answer, and may have been stored all the same.
	unconfirmed *scaling.Decision
}

// apply makes the HPA and the count what the plan says. It stores the status before the
// count, so that a later leader never finds a workload changed with no record of its activity
// or of its original count. Only a wake goes first, since work is waiting for it.
func (c *Controller) apply(ctx context.Context, o *object, observed *observation, plan scaling.Result) (applied, error) {
	a := applied{replicas: observed.Replicas}
	c.writeCosts(ctx, o, observed, plan) // first, since a new maximum has the HPA scale in
	hpaErr := c.applyHPA(ctx, o, observed, plan)
	if !o.Tolerates(hpaErr) {
		a.hpaErr = hpaErr
	}
	o.hpa.failing = a.hpaErr != nil
	scalesIn := plan.Replicas < observed.Replicas
	a.due = observed.policy.Class.Acts() && plan.Replicas != observed.Replicas
	if last := &o.target.lastWrite; !a.due && !plan.Demand.Pending {
		last.err, last.failed = nil, false
		// A trigger that cannot be read does not show that the refused count is no longer wanted.
		last.reported = last.reported && plan.Demand.Uncertain()
	}
	if !a.due || (hpaErr != nil && scalesIn && plan.Replicas != observed.policy.Max && plan.Reason != scaling.OverBudget) {
		return a, nil
	}

	if canWakeFirst(observed, plan) {
		if !c.wakeFirst(ctx, o, observed, plan.Decision) {
			return a, nil
		}
		if a.replicas, a.due = plan.Replicas, false; c.Queue.ShouldDefer(client.ObjectKeyFromObject(observed.so)) {
			return a, common.ErrDeferred // other workloads are waiting to be woken
		}
		return a, nil
	}
	// Work must not wait on a status that cannot be written, but a conflict may be a pause.
	var err error
	if plan.Reason != scaling.WakeUndone {
		err = o.report(ctx, observed, plan, a)
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || (err != nil && scalesIn) {
		return a, err
	}
	if c.setReplicas(ctx, o, observed, plan.Decision) {
		a.replicas, a.due = plan.Replicas, false
	}
	return a, err
}

// setReplicas writes the count, and reports whether it did. It arranges its own retry.
func (c *Controller) setReplicas(ctx context.Context, o *object, observed *observation, d scaling.Decision) bool {
	last := &o.target.lastWrite
	if next := last.at.Add(writeGap); observed.at.Before(next) && (last.failed || o.target.others.conflict.holds(observed.at)) {
		o.RetryAt(next)
		return false
	}
	c.attributeChanges(ctx, o, observed, true) // their events come before that of this write
	sentAt := time.Now()
	err := c.options.Workloads.SetReplicas(ctx, o.Feed.Watcher, observed.target, observed.scale, d.Replicas)
	switch {
	case errors.Is(err, workload.ErrMoved):
		o.RetryAt(time.Now().Add(common.FirstRetry))
		return false
	case err == nil:
		*last = write{at: time.Now(), sentAt: sentAt}
		// An earlier change whose writer still cannot be read gets no event, which would now come out of order.
		c.attributeChanges(ctx, o, observed, true)
		o.target.others.unattributed = nil
		o.scaled(observed, observed.Replicas, d)
		// The next plan says when a policy allows another step, and the next claim frees what the budgets hold for the old count.
		if d.Reason == scaling.RateLimited || o.Stored.Status.BusyHold != nil || observed.budgets.Any() {
			o.RetryAt(time.Now())
		}
		return true
	}
	last.at, last.failed = time.Now(), true
	if !apierror.IsRefusal(err) {
		if last.unconfirmed == nil {
			last.sentAt = sentAt
		}
		last.unconfirmed = &d
	}
	o.RetryAt(last.at.Add(recheckEvery))
	if !o.Tolerates(err) {
		// A run of refusals gets one event, even across a restart.
		if !last.reported && o.Stored.Status.Conditions.Get(keda.ConditionReady).Reason != reasonScaleFailed {
			o.Events.Record(o.Stored, scaleFailedEvent(observed, d, err))
		}
		last.err, last.reported = err, true
	}
	return false
}

// scaled takes note of a write of ours that was stored.
func (o *object) scaled(observed *observation, from int32, d scaling.Decision) {
	t, at := &o.target, o.target.lastWrite.at
	t.replicas, t.replicasAt, t.lastWrite.unconfirmed, t.wake = &d.Replicas, t.lastWrite.sentAt, nil, nil
	if t.memory != nil {
		*t.memory = t.memory.Applied(observed.policy, from, d, at)
		if s := o.snapshot.Load(); s != nil {
			next := snapshot{s.observation, *t.memory, s.desired}
			next.Replicas, next.ReadyPods, next.desired.Replicas = d.Replicas, nil, d.Replicas
			o.snapshot.Store(&next)
		}
	}
	o.Journal.Changed(from, d.Replicas, string(d.Reason), at)
	o.Events.Record(o.Stored, scaledEvent(observed, from, d))
}
