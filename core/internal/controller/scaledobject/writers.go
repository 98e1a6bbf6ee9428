package scaledobject

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

const (
	// hpaManager is the HPA controller's name in managedFields.
	hpaManager = "kube-controller-manager"
	// An HPA writes the count and then its status. hpaStatusWait is how long a change
	// that has no owner waits for that status, which is looked at every hpaStatusPoll.
	hpaStatusWait = 2 * time.Second
	hpaStatusPoll = 100 * time.Millisecond
)

// otherWriters follows the changes of the count that Bellows did not make. Who
// made one is told from evidence, and only reported: it never decides a write.
type otherWriters struct {
	// unattributed are the changes whose writer is not known yet, oldest first.
	unattributed []change
	// lastHPAStep is the last step that an HPA's status has accounted for.
	lastHPAStep hpaStep
	// deletedHPA is the last status of an HPA that a change of class deleted.
	deletedHPA *autoscalingv2.HorizontalPodAutoscalerStatus
	conflict   replicaConflict
}

// change is one step of the count, made between after and seenAt.
type change struct {
	from, to      int32
	after, seenAt time.Time
	writer        workload.Writer
	// inherited says that it was made while another replica led, or none.
	inherited bool
}

// hpaStep is what an HPA's status says of its last step.
type hpaStep struct {
	from, to int32
	at       time.Time
}

// observeOtherWriters notices a change of the count since the last reconcile.
func (c *Controller) observeOtherWriters(ctx context.Context, o *object, observed *observation) {
	t := &o.target
	next := change{to: observed.Replicas, after: t.replicasAt, seenAt: observed.at, inherited: t.replicas == nil}
	from := t.replicas
	if next.inherited {
		from, next.after = storedCount(observed)
		t.replicasAt = observed.at
	}
	if from != nil && *from != next.to {
		next.from = *from
		if !c.noteChange(ctx, o, observed, next) {
			t.replicas = from // so that the next reconcile asks again
			return
		}
		t.replicasAt = observed.at
	}
	t.replicas = &next.to
	c.attributeChanges(ctx, o, observed, false)
}

// noteChange adds a change to the plan's memory and asks who owns the count now. It reports whether it could.
func (c *Controller) noteChange(ctx context.Context, o *object, observed *observation, next change) bool {
	t, policy := &o.target, observed.policy
	switch {
	case t.memory == nil:
	case c.Shadow: // the live autoscaler's steps count against the policies as ours would
		*t.memory = t.memory.Applied(policy, next.from, scaling.Decision{Replicas: next.to}, observed.at)
	default:
		*t.memory = t.memory.ScaledByOthers(observed.at)
	}
	if c.Shadow || policy.Class == keda.ClassNone {
		return true
	}
	var err error
	if next.writer, err = c.options.Workloads.LastWriter(ctx, observed.target); err != nil {
		slog.Debug("cannot tell who set the replicas", "namespace", observed.so.Namespace, "name", observed.so.Name, "error", err)
		o.RetryAt(observed.at.Add(recheckEvery))
		return false
	}
	switch ours, d := next.writer.Manager == workload.FieldManager, t.lastWrite.unconfirmed; {
	case d != nil && d.Replicas == next.to && (ours || next.writer.Manager == ""):
		o.scaled(observed, next.from, *d)
	case !ours:
		t.others.unattributed = append(t.others.unattributed, next)
	}
	return true
}

// attributeChanges records who made each change, in order, as far as that can be told yet. With final, it waits for nothing.
func (c *Controller) attributeChanges(ctx context.Context, o *object, observed *observation, final bool) {
	others, hpa := &o.target.others, observed.hpa
	for len(others.unattributed) > 0 {
		next := others.unattributed[0]
		// Some distributions run the HPA controller under another name.
		likeHPA := next.writer.Manager == "" || next.writer.ThroughScale
		byHPA := next.writer == workload.Writer{Manager: hpaManager, ThroughScale: true} || (likeHPA && others.accountsFor(others.deletedHPA, next))
		mayBeHPA := hpa != nil && likeHPA
		if !byHPA && mayBeHPA && !others.accountsFor(&hpa.Status, next) {
			if !final && observed.at.Sub(next.seenAt) < hpaStatusWait {
				o.RetryAt(observed.at.Add(hpaStatusPoll))
				return
			}
			live := &autoscalingv2.HorizontalPodAutoscaler{}
			err := c.live.Get(ctx, client.ObjectKeyFromObject(hpa), live)
			if apierror.IsMarkedTransient(apierror.Mark(err)) {
				o.RetryAt(observed.at.Add(recheckEvery))
				return
			}
			mayBeHPA = err == nil && others.accountsFor(&live.Status, next)
		}
		others.unattributed = others.unattributed[1:]
		o.recordChange(observed, next, byHPA || mayBeHPA)
	}
	others.unattributed = nil
}

// keepLastHPAStatus reads the status of an HPA that is about to be deleted, since the caches may not show its last step yet.
// If that fails, the step has no event, which is no reason to keep the HPA.
func (c *Controller) keepLastHPAStatus(ctx context.Context, o *object, observed *observation) {
	live := &autoscalingv2.HorizontalPodAutoscaler{}
	if observed.hpa != nil && c.live.Get(ctx, client.ObjectKeyFromObject(observed.hpa), live) == nil {
		o.target.others.deletedHPA = new(live.Status)
	}
}

// accountsFor reports whether an HPA's status says that the HPA made a change.
// Until the HPA's next sync it has the step itself, and after that its time.
func (w *otherWriters) accountsFor(status *autoscalingv2.HorizontalPodAutoscalerStatus, c change) bool {
	if status == nil || status.LastScaleTime == nil || status.DesiredReplicas != c.to {
		return false
	}
	step := hpaStep{status.CurrentReplicas, status.DesiredReplicas, status.LastScaleTime.Time}
	// The HPA's times are whole seconds, and we may have seen its last step only after it took this one.
	last, sameSecondOrLater := w.lastHPAStep, !step.at.Before(c.after.Truncate(time.Second))
	justTaken := step.from != step.to && sameSecondOrLater
	takenSince := !c.after.IsZero() && step.at.After(c.after)
	followsLast := !c.inherited && step.at.After(last.at) && (sameSecondOrLater || (!last.at.IsZero() && last.to == c.from))
	if step == last || (!justTaken && !takenSince && !followsLast) {
		return false
	}
	w.lastHPAStep = step
	return true
}

func (o *object) recordChange(observed *observation, c change, byHPA bool) {
	switch {
	case byHPA:
		why := "the HPA asks for fewer replicas"
		if c.to > c.from {
			why = "the HPA asks for more replicas"
		}
		o.Journal.Changed(c.from, c.to, why, c.seenAt)
		o.Events.Record(o.Stored, stepEvent(observed, c.from, c.to, why))
	case c.inherited:
	default:
		o.Journal.Changed(c.from, c.to, "set by "+writerName(c.writer.Manager), c.seenAt)
		if !observed.policy.Paused {
			o.target.others.conflict = o.target.others.conflict.with(c.writer.Manager, c.seenAt)
		}
	}
}

func writerName(manager string) string {
	if manager == "" {
		return "another writer"
	}
	return fmt.Sprintf("%q", manager)
}

// storedCount returns the count that the last leader saw, and since when, if the HPA can have moved on from it.
func storedCount(observed *observation) (count *int32, since time.Time) {
	status := &observed.so.Status
	if observed.Replicas == 0 || status.ScaleTargetName != observed.target.Name {
		return nil, time.Time{}
	}
	return status.Reported.HPAReplicas, status.Reported.HPAReplicasTime.Time
}
