package scaling

import "time"

// activation moves a workload from its idle count to its minimum, and back.
// Under class hpa that is all that Bellows does, and the HPA does the rest.
func activation(p Policy, d Demand, w workload) Decision {
	hold := func(reason Reason) Decision { return Decision{Replicas: w.replicas, Reason: reason} }
	raise := func(to int32, reason Reason) Decision {
		if p.PauseOut {
			return hold(ScaleOutPaused)
		}
		return Decision{Replicas: to, Reason: reason}
	}
	switch goal := unreachableGoal(p, d, w); {
	case d.Expected && p.Asleep(w.replicas) && !d.Measured:
		return raise(p.Floor(), WokenAhead)
	case d.Active && p.Asleep(w.replicas) && !d.Measured:
		return raise(p.Floor(), FellBack)
	case d.Active && p.Asleep(w.replicas):
		return raise(p.Floor(), Woken)
	case goal > w.replicas:
		return raise(goal, FellBack)
	case d.Active:
		return hold(Working)
	case d.Pending:
		return hold(AwaitingReading)
	case w.replicas < p.idleCount() && !d.Invalid:
		return raise(p.idleCount(), RaisedToMinimum)
	case d.Uncertain():
		return d.hold(w.replicas)
	case w.replicas == p.idleCount() || !p.sleeps():
		return hold(NoWork)
	case p.PauseIn:
		return hold(ScaleInPaused)
	}
	if end := cooldownEnd(p, w); d.AsOf.Before(end) {
		return Decision{w.replicas, CoolingDown, end}
	}
	return Decision{Replicas: p.idleCount(), Reason: Slept}
}

func cooldownEnd(p Policy, w workload) time.Time {
	if end := w.lastActive.Add(p.Cooldown); !w.lastActive.IsZero() && end.After(p.initialCooldownEnd()) {
		return end
	}
	return p.initialCooldownEnd()
}

// unreachableGoal is a fallback count that the HPA cannot reach, or 0. The HPA
// multiplies a Value metric by the ready pods, so with none it never moves.
func unreachableGoal(p Policy, d Demand, w workload) int32 {
	var goal int32
	for _, signal := range d.Signals {
		if signal.NeedsReadyPods() && w.ready == 0 {
			goal = max(goal, min(*signal.Goal, p.Max))
		}
	}
	return goal
}
