package scaledobject

import (
	"context"
	"errors"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/limits"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/feed"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/sampler"
	"github.com/bellows-autoscaler/bellows/core/internal/validation"
)

const (
	// recheckEvery is how often an object that is held up by something other than
	// its own spec is looked at again.
	recheckEvery = 2 * time.Second
	// readyPodsFor is how long a count of ready pods is used. They are counted on
	// demand, so that no informer has to hold the cluster's pods.
	readyPodsFor = 2 * time.Second
)

// observation is all that one reconcile has read. What it points to is shared: never change that.
type observation struct {
	// Observed is the part that the scaling rules take.
	scaling.Observed
	at       time.Time
	so       *keda.ScaledObject
	settings *settings
	// policy is that of the settings, under the schedules. grant is nil unless Observed.Budgeted.
	policy  scaling.Policy
	budgets limits.Membership
	grant   *limits.Grant
	// polled says that this replica polls the triggers, and so can count their failures.
	polled bool

	// refusal is why the object cannot work at all. problem makes it not Ready, and stops only scale-in.
	refusal, problem error
	// sharesTarget says that the refusal is because an older ScaledObject has the workload.
	sharesTarget bool

	// target is zero if the workload was not read.
	target workload.Target
	scale  workload.Scale
	// hpas are those that the object controls, and hpa is the one of them that has the right name.
	hpas []autoscalingv2.HorizontalPodAutoscaler
	hpa  *autoscalingv2.HorizontalPodAutoscaler

	// triggers are in the order of Observed.Triggers.
	triggers []feed.Trigger
	// forecast is nil unless the policy has a lead.
	forecast *forecastState
	// warnings name the thresholds that are rounded.
	warnings []string
}

// observe reads the HPA, the workload and the stored readings. It writes nothing to the cluster.
func (c *Controller) observe(ctx context.Context, o *object) *observation {
	if !o.settings.describes(o.Stored) {
		o.setSettings(c.parseSettings(o.Stored))
	}
	policy := o.settings.policy
	observed := &observation{at: time.Now(), so: o.Stored, settings: o.settings, policy: policy, polled: o.Polls}
	observed.refusal = errors.Join(o.settings.problem, c.observeLimits(ctx, o, observed), c.observeHPAs(ctx, o, observed))
	if observed.refusal == nil && (!policy.Paused || o.target.wake != nil || (policy.PausedAt != nil && policy.Class.Acts())) {
		observed.refusal = c.observeTarget(ctx, o, observed)
	}
	switch {
	case o.Tolerates(observed.refusal):
		return observed
	case observed.refusal != nil || policy.Paused:
		o.StopPolling()
	default:
		c.observeTriggers(ctx, o, observed)
		c.observeForecast(o, observed)
	}
	if observed.refusal != nil || observed.target == (workload.Target{}) {
		o.target.replicas = nil
		return observed
	}
	c.observeUsage(o, observed)
	if o.Writes || c.Shadow {
		c.observeOtherWriters(ctx, o, observed)
		c.observePods(ctx, o, observed)
	}
	return observed
}

func (o *object) setSettings(next *settings) {
	if o.settings != nil && o.settings.policy.Class != next.policy.Class && o.target.memory != nil {
		o.target.memory.History = scaling.History{}
	}
	o.settings = next
	o.snapshot.Store(nil) // its triggers are no longer those that are about to be sampled
}

// observeTarget reads the workload, unless it is someone else's to scale.
func (c *Controller) observeTarget(ctx context.Context, o *object, observed *observation) error {
	so := observed.so
	conflicts, err := validation.Conflicts(ctx, c.Client, so, c.options.DefaultClass)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		o.RetryAt(observed.at.Add(recheckEvery))
		observed.sharesTarget = slices.ContainsFunc(conflicts, func(p validation.Problem) bool { return p.Rule == validation.RuleOtherScaledObject })
		return conflicts.Err()
	}
	target, err := c.options.Workloads.Find(so.TargetGVK(), so.Namespace, so.Spec.ScaleTargetRef.Name)
	if err != nil {
		o.RetryAt(observed.at.Add(recheckEvery))
		return err
	}
	if target != o.target.Target {
		o.target = targetState{Target: target}
		o.health.Store(nil)
	}
	if observed.scale, err = c.options.Workloads.Scale(ctx, o.Feed.Watcher, target); err != nil {
		return err
	}
	observed.target, observed.Replicas = target, observed.scale.Replicas
	if o.target.original == nil {
		o.target.original = new(observed.Replicas)
	}
	observed.RacedWake = o.racedWake(observed)
	return nil
}

// observeTriggers brings the feed in line with the spec, and takes its stored readings.
func (c *Controller) observeTriggers(ctx context.Context, o *object, observed *observation) {
	so, policy := observed.so, observed.policy
	schedule := sampler.Schedule{Interval: so.PollingInterval(), Poll: o.Polls}
	switch {
	case policy.Modifier != nil:
		schedule.Combination = sampler.Combined
	case !validation.UsesHPA(policy.Class) && !policy.Follows: // no work moves from one leader to another
		schedule.Combination = sampler.Highest
	}
	if observed.settings.writtenForHPA && !policy.Asleep(observed.Replicas) {
		schedule.UncachedInterval = hpaPeriod
	}
	schedule.ActivityOnly = !observed.needsValues() && observed.Replicas == 0
	owner := common.ScaledObject.Owner(so)
	owner.PodSelector = observed.scale.Selector
	if owner.PodSelector == "" && slices.ContainsFunc(so.Spec.Triggers, func(t keda.ScaleTrigger) bool { return t.Type == keda.TriggerTypePodMetrics }) {
		// A custom resource gets its selector with its first status, which is no new generation.
		o.Feed.Watcher.Forget(observed.target.Ref)
		o.RetryAt(observed.at.Add(recheckEvery))
	}
	triggers, renewAt := o.Feed.Update(ctx, feed.Request{
		Owner:        owner,
		Triggers:     so.Spec.Triggers,
		EnvContainer: so.Spec.ScaleTargetRef.EnvSourceContainerName,
		PodSpec: func(ctx context.Context) (*corev1.PodSpec, error) {
			return c.options.Workloads.PodSpec(ctx, o.Feed.Watcher, observed.target)
		},
		TargetOptional: policy.Modifier != nil,
		Schedule:       schedule,
	})
	o.RetryAt(renewAt)
	o.RetryAt(observed.setTriggers(triggers, time.Now()))
}

// observePods reads what only some plans need of the workload's pods.
func (c *Controller) observePods(ctx context.Context, o *object, observed *observation) {
	policy := observed.policy
	if policy.Paused {
		return
	}
	note := func(err error) {
		observed.NotReady = observed.NotReady || err != nil
		if !o.Tolerates(err) {
			observed.problem = errors.Join(observed.problem, err)
		}
	}
	if o.Writes {
		note(c.checkRequests(ctx, o, observed))
		c.refreshHealthIfDue(ctx, o, observed)
	}
	if !scaling.NeedsReadyPods(policy, observed.Observed, o.memory(observed), observed.at) {
		return
	}
	if t := &o.target; time.Since(t.readyPodsAt) > readyPodsFor {
		ready, err := c.options.Workloads.ReadyPods(ctx, t.Target)
		if note(err); err != nil {
			observed.ReadyPods = new(int32(0))
			return
		}
		t.readyPods, t.readyPodsAt = ready, time.Now()
	}
	observed.ReadyPods = new(o.target.readyPods)
}

// needsValues is false where polls only wake the workload. The HPA asks for the values itself.
func (observed *observation) needsValues() bool {
	policy := observed.policy
	return policy.Class != keda.ClassHPA || policy.Modifier != nil || observed.Budgeted || policy.Lead > 0 || policy.Follows
}

// plan is the one call of scaling.Plan. It also notes in each trigger until when its lack of data holds the count.
func (observed *observation) plan(memory scaling.Memory) (scaling.Result, scaling.Memory) {
	policy := observed.policy
	plan, memory := scaling.Plan(policy, observed.Observed, memory, observed.at)
	for i, t := range observed.Triggers {
		observed.triggers[i].HeldUntil = memory.LastValues.HeldUntil(t, policy.NoDataHold)
		observed.triggers[i].AwaitsFirstValue = memory.LastValues.AwaitsFirstValue(t)
	}
	return plan, memory
}
