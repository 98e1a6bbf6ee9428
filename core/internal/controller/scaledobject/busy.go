package scaledobject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/observability/explain"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/busy"
)

const (
	// busyPodsEvery is how often the pods are listed while a scale-in waits, and how old a trigger's word on them may be.
	busyPodsEvery = 2 * time.Second
	// costDelay gives the ReplicaSet controller time to see the costs before it sees the count.
	costDelay = 200 * time.Millisecond
	// One reconcile writes maxCostWrites costs, costWritesAtOnce at a time.
	maxCostWrites    = 256
	costWritesAtOnce = 8
	// maxNamedPods is the most busy pods that an explanation names.
	maxNamedPods = 20

	episodeBusyPods = "busyPods"
)

// podListing is what is kept of the pods while a scale-in waits. No informer holds them.
type podListing struct {
	// pods is nil if nothing marks any of them busy.
	pods     []busy.Pod
	listedAt time.Time
	// err is why they could not be listed, and costErr why the last costs were refused.
	err, costErr error
	costsAt      time.Time
	// dueAt is since when Bellows itself has wanted to lower the count, or zero.
	dueAt time.Time
}

// planWithPods plans, and does so again with the pods if the plan removes any.
func (c *Controller) planWithPods(ctx context.Context, o *object, observed *observation, memory scaling.Memory) (scaling.Result, scaling.Memory) {
	plan, next := observed.plan(memory)
	listing := &o.target.listing
	if !plan.NeedsPods || !o.Writes || c.Shadow || observed.scale.Selector == "" {
		*listing = podListing{}
		return plan, next
	}
	if plan.Replicas >= observed.Replicas {
		listing.dueAt = time.Time{}
	} else if listing.dueAt.IsZero() {
		listing.dueAt = observed.at
	}
	idle, current := o.idlePods(observed)
	every := busyPodsEvery
	if listing.pods == nil && len(idle) == 0 && plan.Replicas >= observed.Replicas {
		every = hpaPeriod // Most workloads have no busy pods, and an HPA's scale-in is pending for minutes.
	}
	assess := func() {
		observed.Pods = new(busy.Assess(listing.pods, idle, observed.Replicas, observed.at))
		if listing.err != nil {
			observed.Pods = &busy.Assessment{Keep: observed.Replicas, KeepNow: observed.Replicas}
		}
		plan, next = observed.plan(memory)
	}
	// An earlier listing can keep the count, but no write rests on one.
	settling := observed.at.Before(listing.costsAt.Add(costDelay))
	assess()
	if !settling && (observed.at.Sub(listing.listedAt) >= every || plan.Replicas < observed.Replicas || (len(observed.Pods.Writes) > 0 && listing.costErr == nil)) {
		c.listPods(ctx, o, observed, len(idle) > 0)
		if assess(); listing.pods != nil {
			every = busyPodsEvery
		}
	}
	stale := !current && plan.Replicas < observed.Replicas
	if stale {
		// Only the old readings are renewed. Otherwise each reconcile would read the quick triggers again while it waits for a slow one.
		o.Feed.Subscription.Refresh(slices.MaxFunc([]time.Time{listing.dueAt, observed.at.Add(-busyPodsEvery)}, time.Time.Compare))
	}
	if settling || stale {
		observed.Pods.KeepNow = observed.Replicas
		plan, next = observed.plan(memory)
	}
	if settling {
		o.RetryAt(listing.costsAt.Add(costDelay))
	}
	o.RetryAt(listing.listedAt.Add(every))
	if err := listing.err; err != nil && !o.Tolerates(err) {
		observed.problem = errors.Join(observed.problem, fmt.Errorf("a scale-in waits, since busy pods cannot be told: %w", err))
	}
	return plan, next
}

// idlePods returns the idle pods of each trigger that tells them. One that ought to and has no reading calls none idle.
// current says that those reads are recent and began once the scale-in was due, so they show every task that was under way by then.
func (o *object) idlePods(observed *observation) (idle []map[string]bool, current bool) {
	timings, current := o.Feed.Subscription.Timings(), true
	for i, t := range observed.triggers {
		switch {
		case t.Reading != nil && t.Reading.IdlePods != nil:
			idle = append(idle, t.Reading.IdlePods)
			current = current && !t.At.Before(o.target.listing.dueAt) && observed.at.Sub(t.At.Add(timings[i].Took)) <= busyPodsEvery
		case t.Reading == nil && t.Metadata["busyAbove"] != "":
			idle = append(idle, nil)
		}
	}
	return idle, current
}

func (c *Controller) listPods(ctx context.Context, o *object, observed *observation, byMetric bool) {
	listing := &o.target.listing
	pods, err := c.options.Workloads.Pods(ctx, observed.target, observed.scale.Selector)
	listing.pods, listing.listedAt, listing.err = busy.PodsOf(pods), observed.at, err
	if !byMetric && !busy.InUse(listing.pods) {
		listing.pods = nil
	}
}

// writeCosts stores the deletion costs that the pods lack. The count follows in a later reconcile, which finds them in a new listing.
func (c *Controller) writeCosts(ctx context.Context, o *object, observed *observation, plan scaling.Result) {
	listing := &o.target.listing
	if observed.Pods == nil || plan.Replicas == 0 || !listing.listedAt.Equal(observed.at) {
		return
	}
	writes := observed.Pods.Writes
	if listing.costErr = nil; len(writes) == 0 {
		return
	}
	writing, ctx := errgroup.WithContext(ctx)
	writing.SetLimit(costWritesAtOnce)
	for _, write := range writes[:min(len(writes), maxCostWrites)] {
		writing.Go(func() error {
			// A pod that has changed or gone is seen in the next listing.
			if err := c.options.Workloads.WriteCost(ctx, observed.target, write); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
	}
	if err := writing.Wait(); err != nil && !apierror.IsTransient(err) {
		listing.costErr = err
		return
	}
	listing.costsAt = time.Now()
	o.RetryAt(listing.costsAt.Add(costDelay))
}

// costWarnings names no pod, so that the Ready condition stays the same from one attempt to the next.
func (o *object) costWarnings() []string {
	err := o.target.listing.costErr
	if err == nil {
		return nil
	}
	return []string{fmt.Sprintf("Warning: Kubernetes refuses a pod's deletion cost (%s), so idle pods cannot be removed before busy ones; allow Bellows to patch pods",
		failure.Line(string(apierrors.ReasonForError(err)), 100))}
}

// describeBusyHold stores the hold, so that a restart does not prolong it, and gives it an event at each end.
func (o *object) describeBusyHold(status *keda.ScaledObjectStatus, observed *observation, plan scaling.Result) {
	hold, was := o.target.memory.Busy, status.BusyHold
	if hold.Kept == 0 && was == nil {
		return
	}
	data := &payload.BusyHold{Scaling: *scalingPayload(observed, observed.Replicas, plan.Unspared)}
	if observed.Pods != nil {
		data.BusyPods = int32(len(observed.Pods.Busy))
	}
	if !hold.Since.IsZero() {
		until := hold.Until(observed.policy)
		status.BusyHold, data.Until = &keda.BusyHold{Since: metav1.NewTime(hold.Since), Until: metav1.NewTime(until)}, until.UTC().Format(time.RFC3339)
		o.Events.BeginEpisode(&status.Reported, episodeBusyPods, events.Event{
			Reason: "BusyHoldStarted", Type: eventing.WorkloadBusyHoldStartedType, Data: data,
			Message: fmt.Sprintf("The scale-in of %s to %d waits for busy pods, until %s at the latest", observed.target, plan.Unspared, data.Until),
		})
		return
	}
	event := events.Event{Reason: "BusyHoldEnded", Type: eventing.WorkloadBusyHoldEndedType, Data: data, Message: "No scale-in waits for busy pods any longer"}
	if status.BusyHold, data.Until = nil, was.Until.UTC().Format(time.RFC3339); !observed.at.Before(was.Until.Time) {
		event.Warning, event.Reason = true, "BusyHoldExpired"
		event.Message = fmt.Sprintf("The wait for busy pods reached its limit, so %s was scaled in without them finishing; the annotation %s sets the limit", observed.target, keda.AnnotationBusyHold)
	}
	o.Events.EndEpisodeWith(&status.Reported, episodeBusyPods, event)
}

// dropBusyHold forgets the hold of an object that is paused or refused.
func (o *object) dropBusyHold(status *keda.ScaledObjectStatus, observed *observation) {
	if was := status.BusyHold; was != nil {
		status.BusyHold = nil
		o.Events.EndEpisodeWith(&status.Reported, episodeBusyPods, events.Event{
			Reason: "BusyHoldEnded", Type: eventing.WorkloadBusyHoldEndedType, Message: "Autoscaling has stopped, so no scale-in waits for busy pods",
			Data: &payload.BusyHold{Scaling: *scalingPayload(observed, observed.Replicas, observed.Replicas), Until: was.Until.UTC().Format(time.RFC3339)},
		})
	}
}

// explainBusyPods names the busy pods. A hold is the last rule, so it takes the place of any other reason.
func explainBusyPods(r *explain.Report, observed *observation, plan scaling.Result) {
	if observed.Pods == nil {
		return
	}
	names := slices.Sorted(slices.Values(observed.Pods.Busy))
	r.BusyPods, r.BusyPodNames = new(int32(len(names))), names[:min(len(names), maxNamedPods)]
	if plan.Reason != scaling.BusyPods {
		return
	}
	r.State, r.Until = states[plan.Reason], explain.Time(plan.Until)
	r.Reason = fmt.Sprintf("%d wanted; busy pods keep %d", plan.Unspared, plan.Replicas)
	if shown := names[:min(len(names), 3)]; len(shown) > 0 {
		r.Reason += ": " + strings.Join(shown, ", ")
	}
	if len(names) > 3 {
		r.Reason += fmt.Sprintf(" and %d more", len(names)-3)
	}
}
