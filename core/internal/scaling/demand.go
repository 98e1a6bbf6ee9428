package scaling

import (
	"errors"
	"math"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// The errors of a signal that holds the count although its trigger works.
var (
	ErrNoData      = errors.New("no data, so nothing is scaled in for now")
	ErrUnknownSize = errors.New("work of unknown size, so the count is held")
	ErrPartial     = errors.New("only a part of the work was measured, so nothing is scaled in")
)

// Signal is one metric that sizes the workload: a value, a fallback or an error.
type Signal struct {
	Metric
	Type   autoscalingv2.MetricTargetType
	ReadAt time.Time
	// Goal, if set, is the fallback count that stands in for the value.
	Goal *int32
	// Ahead, if above 0, is the higher value that a forecast expects within its lead.
	Ahead float64
	// Pods is set for cpu and memory that Bellows measured itself.
	Pods *PodGroups
	Err  error
}

// NeedsReadyPods reports whether Serve needs the count of ready pods for this signal.
func (s Signal) NeedsReadyPods() bool {
	return s.Goal != nil && s.Type == autoscalingv2.ValueMetricType
}

// Wanted is the count that the most demanding signal asks for, before tolerance, bounds and behaviour.
func Wanted(signals []Signal, replicas int32) (wanted int32) {
	for _, s := range signals {
		switch {
		case s.Err != nil:
		case s.Goal != nil:
			wanted = max(wanted, *s.Goal)
		case s.Pods != nil:
			pods, average := s.Pods.Counted(s.Target)
			wanted = max(wanted, RoundUp(average/s.Target*float64(pods)))
		case s.Type == autoscalingv2.ValueMetricType:
			wanted = max(wanted, RoundUp(s.Value/s.Target*float64(max(replicas, 1))))
		default:
			wanted = max(wanted, RoundUp(s.sizedBy()/s.Target))
		}
	}
	return wanted
}

// RoundUp turns a quotient into a count. It forgives the last bits of a
// floating-point division, so that 2.1 / 0.7 is 3 and not 4.
func RoundUp(x float64) int32 { return int32(max(0, min(math.Ceil(x*(1-1e-12)), math.MaxInt32))) }

// Demand is what the triggers ask for, taken together.
type Demand struct {
	Signals []Signal
	// Active says that the workload must run, and Measured that this is not merely the doing of the fallback or a forecast.
	Active, Measured bool
	// Expected says that a forecast expects work.
	Expected bool
	// Pending says that some trigger has not been read yet.
	Pending bool
	// Failing says that the formula, or a trigger that is not in fallback, fails.
	Failing bool
	// Invalid says that some trigger that is not in fallback is misconfigured.
	Invalid bool
	// Fallback says that some trigger is in fallback.
	Fallback bool
	// Held says that some trigger works but does not measure its work: it has no
	// data, or work of unknown size. HeldUntil is when the first lack of data counts as 0.
	Held      bool
	HeldUntil time.Time
	// Partial says that one of those measures a part of its work.
	Partial bool
	// FormulaErr is why the formula failed.
	FormulaErr error
	// AsOf is the time of the oldest reading. Scaling in rests on it and not on
	// the clock, since a source that has just begun to hang still looks idle.
	AsOf time.Time
}

// Uncertain reports whether there may be more work than the signals show, which forbids scale-in.
func (d Demand) Uncertain() bool { return d.Failing || d.Pending || d.Held }

// hold is the decision to keep the count because the demand is uncertain.
func (d Demand) hold(replicas int32) Decision {
	switch {
	case d.Failing:
		return Decision{Replicas: replicas, Reason: Failing}
	case d.Pending:
		return Decision{Replicas: replicas, Reason: AwaitingReading}
	case d.Partial:
		return Decision{Replicas: replicas, Reason: PartialValue}
	case d.HeldUntil.IsZero():
		return Decision{Replicas: replicas, Reason: UnknownSize}
	}
	return Decision{replicas, NoData, d.HeldUntil}
}

// assess applies the fallback, the no-data hold and the formula to the triggers.
// With no triggers, only cpu and memory size the workload, and it is always active.
func assess(p Policy, o Observed, last LastValues, now time.Time) Demand {
	d := Demand{AsOf: now, Measured: p.Forced || len(o.Triggers) == 0}
	// unmeasured says for each trigger why its value does not measure its work, if it does not.
	unmeasured := make([]error, len(o.Triggers))
	for i, t := range o.Triggers {
		d.Measured = d.Measured || t.Pushed
		switch {
		case t.Err == nil:
			d.AsOf = Sooner(d.AsOf, t.ReadAt)
			if until := last.HeldUntil(t, p.NoDataHold); !until.IsZero() {
				unmeasured[i], d.Held, d.HeldUntil = ErrNoData, true, Sooner(d.HeldUntil, until)
			} else if t.UnknownSize {
				unmeasured[i], d.Held = ErrUnknownSize, true
			} else if t.Partial {
				unmeasured[i], d.Held, d.Partial = ErrPartial, true, true
			}
		case !t.Failing():
			d.Pending = true
		case p.InFallback(t):
			d.Fallback = true
		default:
			d.Failing, d.Invalid = true, d.Invalid || t.Invalid
		}
	}
	if p.Modifier != nil {
		d.addFormula(p, o, unmeasured)
	} else {
		d.addMetrics(p, o, unmeasured)
	}
	d.addForecasts(p, o.Forecasts, now)
	d.Active = d.Measured || d.Expected
	for _, s := range d.Signals {
		d.Active = d.Active || (s.Goal != nil && *s.Goal > 0)
	}
	return d
}

// addMetrics makes a signal of each metric of each trigger.
func (d *Demand) addMetrics(p Policy, o Observed, unmeasured []error) {
	for i, t := range o.Triggers {
		d.Measured = d.Measured || (t.Err == nil && t.Active)
		for _, m := range t.Metrics {
			s := Signal{Metric: m, Type: t.Type, ReadAt: t.ReadAt, Err: t.Err}
			switch {
			case p.InFallback(t):
				s.Goal, s.Err = new(fallbackGoal(p.Fallback, o.Replicas)), nil
			case t.Partial && Wanted([]Signal{s}, o.Replicas) > o.Replicas: // even the part asks for more
			case unmeasured[i] != nil:
				s.Err = unmeasured[i]
			case t.ActivityOnly:
				s.Err = ErrPending
			}
			d.Signals = append(d.Signals, s)
		}
	}
}
