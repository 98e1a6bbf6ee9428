package scaling

import (
	"errors"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// valueStep is the least time between two steps on a Value metric. Each step
// multiplies the count, so steps on a metric that lags would compound.
const valueStep = 15 * time.Second

// direct sizes a workload with the HPA's arithmetic, and without an HPA.
// resources are the cpu and memory signals, and activated is what activation decided.
func direct(p Policy, d Demand, resources []Signal, w workload, activated Decision, h History, now time.Time) (Decision, History) {
	switch {
	case activated.Reason == Slept:
		return stepToIdle(p, d, w, activated, h)
	case p.Asleep(w.replicas) && activated.Replicas < p.Floor():
		return activated, History{}
	case d.Invalid && !d.Active:
		return activated, h
	}
	// From below the minimum, the arithmetic starts where an HPA would take over.
	from := max(w.replicas, p.Floor())
	if h.empty() {
		h = h.withProposal(p, max(w.replicas, 1), now)
	}

	next := propose(p, slices.Concat(d.Signals, resources), w, h.changedAt, now)
	switch unmeasured := whyUnmeasured(resources); {
	case d.Uncertain() && next.Replicas <= from:
		next = d.hold(from)
	case unmeasured != "" && (next.Replicas < from || (next.Replicas == from && len(d.Signals) == 0)):
		next = Decision{Replicas: from, Reason: unmeasured}
	default:
		proposed := next
		next = h.stabilise(p, next, from, d.AsOf, now)
		next = h.limitRate(p, clamp(p, next), from, d.AsOf, now)
		next = clamp(p, next) // a lowered maximum outranks the policies
		// Waiting for a Value metric is no proposal: it would start the scale-in window again at each step.
		if proposed.Reason != Settling {
			h = h.withProposal(p, proposed.Replicas, d.AsOf)
		}
	}

	switch {
	case p.PauseOut && next.Replicas > w.replicas:
		next = Decision{Replicas: w.replicas, Reason: ScaleOutPaused}
	case p.PauseIn && next.Replicas < w.replicas:
		next = Decision{Replicas: w.replicas, Reason: ScaleInPaused}
	case p.Asleep(w.replicas):
		next.Reason = activated.Reason
	case w.replicas < from && next.Replicas == from:
		next.Reason = RaisedToMinimum
	case activated.Reason == CoolingDown && next.Replicas == w.replicas && Sooner(next.Until, activated.Until).Equal(activated.Until):
		next = activated
	}
	return next, h
}

// whyUnmeasured is empty if every cpu and memory signal has a value. One that has none
// forbids a lower count, as under an HPA, but does not keep an idle workload from sleeping.
func whyUnmeasured(resources []Signal) (reason Reason) {
	for _, s := range resources {
		if errors.Is(s.Err, ErrPending) || errors.Is(s.Err, ErrNoUsage) {
			reason = AwaitingUsage
		} else if s.Err != nil {
			return Failing
		}
	}
	return reason
}

// stepToIdle takes a workload to its idle count at the pace of the stated
// scale-down policies. The cooldown has taken the place of the stabilisation
// window. selectPolicy Disabled does not keep a workload awake, as in KEDA.
func stepToIdle(p Policy, d Demand, w workload, slept Decision, h History) (Decision, History) {
	if disabled(scaleInRules(p)) || w.replicas < p.Floor() {
		return slept, History{}
	}
	if next := h.limitRate(p, slept, w.replicas, d.AsOf, d.AsOf); next.Replicas >= p.Floor() {
		return next, h
	}
	return slept, History{}
}

// propose is the count that the most demanding signal asks for, unbounded.
// changedAt is when the count last changed.
func propose(p Policy, signals []Signal, w workload, changedAt, now time.Time) Decision {
	best := Decision{Replicas: -1}
	for _, signal := range signals {
		if signal.Err != nil {
			continue
		}
		if next := proposeFor(p, signal, w, changedAt, now); next.Replicas > best.Replicas {
			best = next
		}
	}
	if best.Replicas < 0 {
		return Decision{Replicas: w.replicas, Reason: OnTarget}
	}
	return best
}

func proposeFor(p Policy, signal Signal, w workload, changedAt, now time.Time) Decision {
	if signal.Goal != nil {
		return Decision{Replicas: *signal.Goal, Reason: FellBack}
	}
	ratio := max(signal.sizedBy(), 0) / signal.Target
	current := float64(w.replicas)
	wanted := ratio
	switch settled := changedAt.Add(valueStep); {
	case signal.Pods != nil:
		wanted = float64(wantedForPods(p, signal, w.replicas))
	case w.replicas == 0:
	case signal.Type != autoscalingv2.ValueMetricType:
		if withinTolerance(p, ratio/current) {
			wanted = current
		}
	case withinTolerance(p, ratio) || w.ready == 0:
		wanted = current
	case now.Before(settled):
		return Decision{w.replicas, Settling, settled}
	case !changedAt.IsZero() && !signal.ReadAt.After(changedAt):
		// This reading has been acted on, or was of another count. The next poll decides.
		return Decision{Replicas: w.replicas, Reason: Settling}
	case ratio > 1:
		// Pods that are not ready must not turn too much load into a step down.
		wanted = max(current, ratio*float64(w.ready))
	default:
		wanted = ratio * float64(w.ready)
	}
	next := Decision{Replicas: RoundUp(wanted), Reason: OnTarget}
	if next.Replicas > w.replicas {
		next.Reason = ScaledOut
	} else if max(next.Replicas, p.Floor()) < w.replicas {
		next.Reason = ScaledIn
	}
	if next.Reason != ScaledIn && signal.raisedByForecast(p, next.Replicas) {
		next.Reason = ScaledAhead
	}
	return next
}

func clamp(p Policy, d Decision) Decision {
	if d.Replicas > p.Max {
		return Decision{Replicas: p.Max, Reason: AtMaximum}
	}
	d.Replicas = max(d.Replicas, p.Floor())
	return d
}
