package scaledobject

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

// Reasons that only ScaledObjects have.
const (
	reasonFallback    = "FallbackExists"
	reasonNoFallback  = "NoFallbackFound"
	reasonScaleFailed = "ErrorUpdatingReplicas"
)

// setTarget records the workload, and its count before anything of ours changed it.
func (o *object) setTarget(status *keda.ScaledObjectStatus, observed *observation) {
	target, resource := observed.target, observed.target.Resource
	if status.OriginalReplicaCount == nil || !describesTarget(status, target) {
		status.OriginalReplicaCount = o.target.original
	}
	status.ScaleTargetGVKR = &keda.GroupVersionKindResource{Group: resource.Group, Version: resource.Version, Kind: target.Kind, Resource: resource.Resource}
	status.ScaleTargetName, status.ScaleTargetKind = target.Name, resource.Group+"/"+resource.Version+"."+target.Kind
}

// describesTarget is false after scaleTargetRef has been changed. KEDA's status has no name.
func describesTarget(status *keda.ScaledObjectStatus, target workload.Target) bool {
	kind := status.ScaleTargetGVKR
	return cmp.Or(status.ScaleTargetName, target.Name) == target.Name &&
		(kind == nil || (kind.Group == target.Resource.Group && kind.Resource == target.Resource.Resource))
}

// readyCondition returns false while the triggers have yet to be read, and nothing else is wrong.
func readyCondition(observed *observation, plan scaling.Result, a applied, writeErr *keda.Condition, warnings []string) (keda.Condition, bool) {
	switch problem := errors.Join(observed.problem, a.hpaErr); {
	case problem != nil:
		return common.ScaledObject.CheckFailed(problem), true
	case writeErr != nil:
		return *writeErr, true
	case plan.Demand.FormulaErr != nil:
		return common.Condition(keda.ConditionReady, metav1.ConditionFalse, keda.ReasonTriggerError, plan.Demand.FormulaErr.Error()), true
	}
	return common.ScaledObject.Ready(observed.reportedTriggers(), plan.Demand.Measured && len(observed.triggers) > 0, warnings), !plan.Demand.Pending || plan.Demand.Failing
}

func setActivity(status *keda.ScaledObjectStatus, observed *observation, plan scaling.Result, activity scaling.Activity) {
	status.LastActiveTime = nil
	if !activity.LastActive.IsZero() {
		status.LastActiveTime = new(metav1.NewTime(activity.LastActive.Truncate(time.Second)))
	}
	reason, message := keda.ReasonNotActive, "No trigger shows work"
	switch demand := plan.Demand; {
	case demand.Pending && !demand.Active:
		return
	case activity.Status == metav1.ConditionTrue:
		reason, message = keda.ReasonActive, whyActive(observed, demand)
	case !demand.Failing && demand.Partial:
		reason, message = keda.ReasonNoData, "A trigger could measure only a part of its work, so the replicas are held"
	case !demand.Failing && demand.Held:
		reason, message = keda.ReasonNoData, "A trigger has no data, so the replicas are held"
	case activity.Status == metav1.ConditionUnknown:
		reason, message = keda.ReasonUnknownState, "A trigger is failing, so the replicas are held"
	case demand.Failing:
		message = "No trigger showed work before one failed, and the replicas are held"
	case plan.CoolingDown:
		reason, message = keda.ReasonCooldown, "No trigger shows work, and the cooldown has not ended"
	}
	status.Conditions.Set(common.Condition(keda.ConditionActive, cmp.Or(activity.Status, metav1.ConditionUnknown), reason, message))
}

func whyActive(observed *observation, demand scaling.Demand) string {
	switch {
	case observed.policy.Forced:
		return "Activation is forced by the annotation " + keda.AnnotationForceActivation
	case !demand.Measured && demand.Expected:
		return "The forecast expects work"
	case !demand.Measured:
		return "A trigger is in fallback"
	case len(observed.triggers) == 0:
		return "An object with only cpu and memory triggers is always active"
	}
	return "A trigger shows work"
}

func setMetrics(s *keda.ScaledObjectStatus, observed *observation, plan scaling.Result) {
	policy := observed.policy
	s.ExternalMetricNames, s.ResourceMetricNames, s.CompositeScalerName = nil, nil, ""
	s.MetricTargets, s.TriggersActivity, s.Health = map[string]string{}, map[string]keda.TriggerActivityStatus{}, map[string]keda.HealthStatus{}
	for i, t := range observed.Triggers {
		for _, m := range t.Metrics {
			if policy.Fallback != nil {
				s.Health[m.Name] = triggerHealth(t, policy.Fallback)
			}
			if isPlaceholder(observed.triggers[i], m) {
				continue
			}
			s.ExternalMetricNames = append(s.ExternalMetricNames, m.Name)
			s.MetricTargets[m.Name] = strconv.FormatFloat(m.Target, 'f', -1, 64)
			s.TriggersActivity[m.Name] = keda.TriggerActivityStatus{IsActive: t.Active || t.Pushed || (policy.InFallback(t) && plan.Demand.Active)}
		}
	}
	for _, m := range observed.settings.resourceMetrics {
		if m.Resource != nil {
			s.ResourceMetricNames = append(s.ResourceMetricNames, string(m.Resource.Name))
		}
	}
	if policy.Modifier != nil {
		s.CompositeScalerName = keda.CompositeMetricName
	}
}

// triggerHealth stops counting where the fallback starts, so that a long outage writes nothing.
func triggerHealth(t scaling.Trigger, fallback *keda.Fallback) keda.HealthStatus {
	if !t.Failing() {
		return keda.HealthStatus{Status: keda.HealthStatusHappy}
	}
	return keda.HealthStatus{Status: keda.HealthStatusFailing, NumberOfFailures: min(t.Failures-1, fallback.FailureThreshold) + 1}
}

func setFallback(status *keda.ScaledObjectStatus, observed *observation) {
	var covered []string
	for i, t := range observed.Triggers {
		if observed.policy.InFallback(t) {
			covered = append(covered, observed.triggers[i].String())
		}
	}
	c := common.Condition(keda.ConditionFallback, metav1.ConditionFalse, reasonNoFallback, "No trigger is in fallback")
	if len(covered) > 0 {
		c = common.Condition(keda.ConditionFallback, metav1.ConditionTrue, reasonFallback, "The fallback stands in for "+strings.Join(covered, ", ")+"; the Ready condition has the cause")
	}
	status.Conditions.Set(c)
}

// setHPAActive copies the HPA's own verdict, once it has given one.
func setHPAActive(status *keda.ScaledObjectStatus, observed *observation) {
	switch c := observed.hpaCondition(autoscalingv2.ScalingActive); {
	case observed.policy.Class != keda.ClassHPA:
		status.Conditions.Remove(keda.ConditionHPAActive)
	case c.Type == "":
	case c.Status == corev1.ConditionTrue:
		status.Conditions.Set(common.Condition(keda.ConditionHPAActive, metav1.ConditionTrue, "HPAActive", "The HPA is scaling on its metrics"))
	case c.Reason == "ScalingDisabled":
		status.Conditions.Set(common.Condition(keda.ConditionHPAActive, metav1.ConditionTrue, c.Reason, "The HPA does nothing while the workload is at zero"))
	default:
		status.Conditions.Set(common.Condition(keda.ConditionHPAActive, metav1.ConditionFalse, cmp.Or(c.Reason, "HPAMetricsUnavailable"), c.Message))
	}
}
