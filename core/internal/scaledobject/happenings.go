package scaledobject

import (
	"fmt"
	"strings"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/decide"
	"github.com/bellows-autoscaler/bellows/core/internal/owner"
	"github.com/bellows-autoscaler/bellows/core/internal/report"
)

func (p *pass) tell(h report.Happening) { p.Reporter.Report(p.so, h) }

func (p *pass) tellOfTriggers() {
	reason := "KEDAScalerFailed"
	if p.settings.policy.Modifier != nil {
		reason = "KEDAMetricSourceFailed"
	}
	p.narrator.Triggers(p.so, p.so.Status.Conditions, p.triggers, reason)
}

// tellOfConditions reports the difference between two stored lists of conditions.
func (p *pass) tellOfConditions(before, after keda.Conditions) {
	p.narrator.Conditions(p.so, before, after)
	was, fallback := before.Get(keda.ConditionFallback), after.Get(keda.ConditionFallback)
	switch {
	case fallback.IsTrue() && !was.IsTrue():
		p.tell(report.Happening{Reason: "ScaledObjectFallbackActivated", Message: fallback.Message, Type: eventing.ScaledObjectFallbackStartedType})
	case was.IsTrue() && !fallback.IsTrue():
		p.tell(report.Happening{Reason: "ScaledObjectFallbackDeactivated", Message: fallback.Message, Type: eventing.ScaledObjectFallbackEndedType})
	}
	if contested := after.Get(keda.ConditionReplicasContested); contested.IsTrue() && !before.Get(contested.Type).IsTrue() {
		p.tell(report.Happening{Warning: true, Reason: contested.Reason, Message: contested.Message})
	}
}

// tellScaled reports a write of ours.
func (p *pass) tellScaled(from int32, d decide.Decision) {
	h := report.Happening{Reason: "ScaleTargetResized", Message: fmt.Sprintf("Scaled %s from %d to %d: %s", p.target, from, d.Replicas, d.Reason)}
	switch {
	case p.wakes(from, d):
		h.Reason = "KEDAScaleTargetActivated"
		if names := p.activeMetrics(); len(names) > 0 {
			h.Message += " (" + strings.Join(names, ", ") + ")"
		}
	case d.Reason == decide.Slept:
		h.Reason = "KEDAScaleTargetDeactivated"
	}
	p.tell(h)
}

// tellScaledByOther reports that the count has changed by no write of ours.
func (p *pass) tellScaledByOther(from int32, byHPA bool) {
	_, _ = from, byHPA
}

// tellScaleFailed reports the first of a run of failed writes.
func (p *pass) tellScaleFailed(from int32, d decide.Decision, err error) {
	h := report.Happening{Warning: true, Reason: "ScaleTargetResizeFailed", Message: err.Error(), Type: eventing.WorkloadScalingFailedType}
	switch {
	case p.wakes(from, d):
		h.Reason = "KEDAScaleTargetActivationFailed"
	case d.Reason == decide.Slept:
		h.Reason = "KEDAScaleTargetDeactivationFailed"
	}
	p.tell(h)
}

func (p *pass) tellRestoreFailed(err error) {
	p.tell(report.Happening{Warning: true, Reason: owner.ScaledObject.Reason("RestoreFailed"), Message: fmt.Sprintf("Gave up restoring the original replicas after %s: %v", restoreFor, err)})
}

func (p *pass) wakes(from int32, d decide.Decision) bool {
	return p.settings.policy.Asleep(from) && (d.Reason == decide.Woken || d.Reason == decide.FellBack)
}

func (p *pass) activeMetrics() []string {
	var names []string
	for _, in := range p.inputs {
		for _, m := range in.Metrics {
			if in.Active || in.Pushed {
				names = append(names, m.Name)
			}
		}
	}
	return names
}
