package scaling

import (
	"slices"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/schedule"
)

// Scheduled returns the policy under the bounds that schedules set.
func (p Policy) Scheduled(b schedule.Bounds) Policy {
	p.Schedule, p.ownFloor, p.ownMax = b, p.Floor(), p.Max
	p.Min, p.Max = b.Apply(p.Min, p.Max)
	// A schedule's minimum holds whether or not there is work.
	if p.Idle != nil && (b.Min != nil || *p.Idle >= p.Min) {
		p.Idle = nil
	}
	if b.Hold != nil && !p.PauseIn {
		p.PauseIn, p.heldBySchedule = true, true
	}
	return p
}

// underSchedule puts a decision within the schedule's bounds. It does so at once under
// class hpa too, since an HPA would take up to 15 s, and cannot hold a maximum of 0.
func underSchedule(p Policy, d Decision, replicas int32) Decision {
	switch b := p.Schedule; {
	case b.Max != nil && (d.Replicas > p.Max || (d.Replicas == p.Max && (p.Max == 0 || d.Reason == AtMaximum || d.Reason == LoweredToMaximum))):
		return Decision{Replicas: p.Max, Reason: ScheduleMaximum}
	case b.Min != nil && replicas < p.Min && d.Replicas <= p.Min && !p.PauseOut:
		return Decision{Replicas: p.Min, Reason: ScheduleMinimum}
	case p.heldBySchedule && d.Reason == ScaleInPaused:
		d.Reason = ScheduleHold
	}
	return d
}

// Need is what a workload asks of a budget, in replicas. See budget.Claim.
type Need struct{ Wanted, Min, Keep, Busy int32 }

// need returns what the workload would have with no budget. own is Bellows' decision, and sized is what class direct
// would decide. A count that was asked for and not reached stays wanted for the scale-in window, as it would have
// been kept that long, so that a noisy metric does not move pods between members.
func need(p Policy, d Demand, o Observed, w workload, own, sized Decision, unmet History) (Need, History) {
	n := Need{Wanted: own.Replicas}
	if p.Class == keda.ClassHPA && own.Reason != Slept {
		// The HPA is left to scale in by itself, and the claim follows it.
		n.Wanted = max(n.Wanted, min(sized.Replicas, p.Max))
	}
	if p.sleeps() && !d.Active && !d.Uncertain() && !d.AsOf.Before(cooldownEnd(p, w)) {
		unmet = History{}
	}
	if n.Wanted > o.Replicas {
		unmet = unmet.withProposal(p, n.Wanted, d.AsOf)
	}
	if highs := after(unmet.highs, d.AsOf.Add(-scaleInWindow(p))); len(highs) > 0 {
		n.Wanted = max(n.Wanted, min(highs[0].count, p.Max))
	}
	n.Min = min(p.Min, n.Wanted)
	if d.Uncertain() || d.Fallback || whyUnmeasured(o.Resources) == Failing || o.NotReady || (p.PauseIn && !p.heldBySchedule) {
		n.Keep = min(o.Replicas, n.Wanted)
	}
	return n, unmet
}

// afterLeaders returns the count that links would ask for if no budget limited their leaders. A follower claims
// that much. If it claimed by its leader's count, the two would take replicas from each other without end.
func afterLeaders(p Policy, triggers []Trigger) (count int32) {
	if p.PauseOut || !slices.ContainsFunc(triggers, func(t Trigger) bool { return t.Unbudgeted > 0 }) {
		return 0
	}
	unbudgeted := slices.Clone(triggers)
	for i, t := range triggers {
		if t.Unbudgeted > 0 && len(t.Metrics) == 1 {
			unbudgeted[i].Metrics = []Metric{{t.Metrics[0].Name, t.Metrics[0].Target, t.Unbudgeted}}
		} else if p.Modifier == nil {
			unbudgeted[i].Metrics = nil // its own demand has the windows and the tolerance
		}
	}
	return min(Wanted(assess(p, Observed{Triggers: unbudgeted}, nil, time.Time{}).Signals, 0), p.Max)
}

// underBudget cuts a decision to the ceiling that the budgets allow.
func underBudget(d Decision, ceiling *int32) Decision {
	if ceiling != nil && d.Replicas > *ceiling {
		return Decision{Replicas: *ceiling, Reason: OverBudget}
	}
	return d
}

// HPABounds returns the minReplicas and maxReplicas of the object's HPA, which can hold neither at 0.
func HPABounds(p Policy, o Observed) (lowest, highest int32) {
	lowest, highest = p.Floor(), max(1, underBudget(Decision{Replicas: p.Max}, o.Ceiling).Replicas)
	// An HPA goes to its minimum even where its behavior forbids scale-out.
	if p.PauseOut && p.Schedule.Min != nil {
		lowest = min(lowest, max(p.ownFloor, o.Replicas))
	}
	return min(lowest, highest), highest
}
