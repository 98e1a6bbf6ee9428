package scaling

import (
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// HPA is what is known of the object's own HPA.
type HPA struct {
	Conditions []autoscalingv2.HorizontalPodAutoscalerCondition
	// Stopping says that the HPA is being deleted, and may still take a last step.
	Stopping bool
}

func (h HPA) says(reason string) bool {
	return slices.ContainsFunc(h.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool { return c.Reason == reason })
}

// followHPA returns the history with the proposal that an HPA makes of this
// demand. It serves only to tell when the HPA's stabilisation window ends, which
// cannot be told with cpu or memory, whose past values are not known.
func (h History) followHPA(p Policy, d Demand, o Observed, now time.Time) History {
	if o.Replicas == 0 || d.Uncertain() || len(o.Resources) > 0 {
		return h
	}
	if h.empty() {
		h = h.withProposal(p, o.Replicas, now)
	}
	return h.withProposal(p, hpaProposal(p, d, o, now).Replicas, d.AsOf)
}

func hpaProposal(p Policy, d Demand, o Observed, now time.Time) Decision {
	return propose(p, slices.Concat(d.Signals, o.Resources), workload{replicas: o.Replicas, ready: o.Replicas}, time.Time{}, now)
}

// underHPA returns the rule that sets or holds a count that Bellows' own decision leaves to the HPA.
func underHPA(p Policy, d Demand, o Observed, own Decision, h History, now time.Time) Decision {
	rule := hpaRule(p, d, o, h, now)
	// During a cooldown, the rule to tell is the one that moves the count first.
	if own.Reason == CoolingDown && rule.Replicas == o.Replicas && Sooner(rule.Until, own.Until).Equal(own.Until) {
		return own
	}
	return rule
}

// hpaRule says which of an HPA's rules applies. The arithmetic says where the
// count should go, and the HPA's conditions say why it has not gone there.
func hpaRule(p Policy, d Demand, o Observed, h History, now time.Time) Decision {
	goal := clamp(p, hpaProposal(p, d, o, now))
	held := Decision{Replicas: o.Replicas}
	switch in := goal.Replicas < o.Replicas; {
	case d.Uncertain() && goal.Replicas <= o.Replicas:
		return d.hold(o.Replicas)
	case goal.Replicas == o.Replicas && (goal.Reason == AtMaximum || goal.Reason == ScaledAhead):
		held.Reason = goal.Reason
	case goal.Replicas == o.Replicas:
		held.Reason = OnTarget
	case in && p.PauseIn:
		held.Reason = ScaleInPaused
	case !in && p.PauseOut:
		held.Reason = ScaleOutPaused
	case in && o.HPA.says("ScaleDownStabilized"):
		held.Reason = Stabilising
		for _, high := range h.highs {
			if end := high.at.Add(scaleInWindow(p)); high.count >= o.Replicas && end.After(now) {
				held.Until = end
			}
		}
	case !in && o.HPA.says("ScaleUpStabilized"):
		held.Reason = Stabilising
		for _, low := range h.lows {
			if end := low.at.Add(scaleOutWindow(p)); low.count <= o.Replicas && end.After(now) {
				held.Until = end
			}
		}
	case (in && o.HPA.says("ScaleDownLimit")) || (!in && o.HPA.says("ScaleUpLimit")):
		held.Reason = RateLimited
	case in:
		return Decision{Replicas: goal.Replicas, Reason: HPAScalesIn}
	case goal.Reason == ScaledAhead:
		return goal
	default:
		return Decision{Replicas: goal.Replicas, Reason: HPAScalesOut}
	}
	return held
}
