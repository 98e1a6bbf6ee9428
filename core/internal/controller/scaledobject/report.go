package scaledobject

import (
	"context"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/observability/explain"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

// report stores the status, if it has changed, and records the events that follow from that.
func (o *object) report(ctx context.Context, observed *observation, plan scaling.Result, a applied) error {
	draft := o.Draft()
	status, policy := &draft.Status, observed.policy
	if observed.target != (workload.Target{}) {
		o.setTarget(status, observed)
	}
	switch {
	case policy.Paused:
		if plan.Reason == scaling.AwaitingHPA && a.hpaErr == nil {
			return nil // Paused becomes True once the count is set
		}
		o.dropBusyHold(status, observed)
		o.describePause(draft, observed, a)
	case observed.refusal != nil:
		setDirectionPauses(draft)
		o.dropBusyHold(status, observed)
		o.Refuse(draft, observed.refusal)
	default:
		setDirectionPauses(draft)
		o.describeRunning(status, observed, plan, a)
		o.Events.RecordTriggers(o.Stored, o.Stored.Status.Conditions, observed.reportedTriggers(), triggerFailedReason(policy))
		// The first reading is moments away, so a new object is spared a write.
		if !a.due && plan.Demand.Pending && len(o.Stored.Status.Conditions) == 0 && status.Conditions.Get(keda.ConditionReady).Reason == "" {
			return nil
		}
	}
	o.describeHPACount(&status.Reported, policy)
	err := o.Commit(ctx, draft, func(before, after *keda.ScaledObject) { o.recordConditions(observed, before, after) })
	if err == nil && plan.Reason != scaling.WakeUndone {
		o.target.wake = nil
	}
	return err
}

// describeRunning fills in the status of an object that is neither paused nor refused.
func (o *object) describeRunning(status *keda.ScaledObjectStatus, observed *observation, plan scaling.Result, a applied) {
	policy, memory := observed.policy, o.target.memory
	setActivity(status, observed, plan, memory.Activity)
	setHPAActive(status, observed)
	switch stored := o.hpa.stored; {
	case policy.Class != keda.ClassHPA:
		status.HPAName, status.HPAKeys = "", keda.MetadataKeys{}
	case stored != nil:
		status.HPAName, status.HPAKeys = stored.Name, o.hpa.copied
	}
	if conflict := o.target.others.conflict; conflict.holds(observed.at) {
		status.Conditions.Set(conflict.condition(observed.target))
		o.RetryAt(conflict.ends)
	} else {
		status.Conditions.Remove(keda.ConditionReplicasContested)
	}
	o.describeEpisodes(&status.Reported, observed, plan, a)
	o.describeBusyHold(status, observed, plan)

	warnings := slices.Concat(o.Warnings(observed.settings.warnings), observed.warnings, o.costWarnings())
	if ready, known := readyCondition(observed, plan, a, o.writeErr(a), warnings); known {
		status.Conditions.Set(ready)
	}
	if policy.Class != keda.ClassNone {
		status.DesiredReplicas = nil
	}
	if plan.Demand.Pending {
		return // what is stored stands until every trigger has been read
	}
	setMetrics(status, observed, plan)
	setFallback(status, observed)
	status.NoDataSince = common.NoDataSince(memory.LastValues)
	if policy.Class == keda.ClassNone {
		status.DesiredReplicas = &plan.Replicas
	}
}

// writeErr returns the Ready condition of a count that cannot be written, or nil.
// After a restart the stored one stands until the write has been tried again.
func (o *object) writeErr(a applied) *keda.Condition {
	if err := o.target.lastWrite.err; err != nil {
		return new(common.Condition(keda.ConditionReady, metav1.ConditionFalse, reasonScaleFailed, err.Error()))
	}
	if stored := o.Stored.Status.Conditions.Get(keda.ConditionReady); a.due && stored.Reason == reasonScaleFailed {
		return &stored
	}
	return nil
}

// describeHPACount stores where the HPA's next step starts, so that the next leader
// can report one that it takes while nobody leads. Waking and sleeping leave it as it is.
func (o *object) describeHPACount(reported *keda.Reported, policy scaling.Policy) {
	if o.target.replicas == nil || policy.Class != keda.ClassHPA || policy.Paused {
		reported.HPAReplicas, reported.HPAReplicasTime = nil, metav1.Time{}
		return
	}
	count := *o.target.replicas
	if count == 0 {
		count = policy.Floor()
	}
	// A change whose writer is not known yet is left for the next leader to find.
	if len(o.target.others.unattributed) == 0 && (reported.HPAReplicas == nil || *reported.HPAReplicas != count) {
		reported.HPAReplicas, reported.HPAReplicasTime = &count, metav1.NewTime(o.target.replicasAt.Truncate(time.Second))
	}
}

// recordInJournal keeps the count, the values and the faults for `bellows explain` and Prometheus.
func (o *object) recordInJournal(observed *observation, plan scaling.Result, a applied) {
	broken := observed.refusal != nil || observed.problem != nil || a.hpaErr != nil || o.target.lastWrite.err != nil || plan.Demand.FormulaErr != nil
	o.Journal.NoteFaults(observed.reportedTriggers(), broken, observed.so.PollingInterval(), observed.at)
	if observed.target == (workload.Target{}) {
		o.Journal.PlotGap(observed.at)
		return
	}
	values := make([]explain.Value, 0, 4)
	signals := plan.Demand.Signals
	if observed.settings.readsUsage() {
		signals = slices.Concat(signals, observed.Resources)
	}
	for _, s := range signals {
		if s.Err != nil || s.Goal != nil {
			s.Value = math.NaN()
		}
		values = append(values, explain.Value{Metric: s.Name, Value: s.Value})
	}
	o.Journal.Plot(a.replicas, values, observed.at)
}
