package scaling

import (
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/busy"
)

// Observed is what is known of a workload and its triggers at one moment.
type Observed struct {
	Replicas int32
	// ReadyPods need only be set if NeedsReadyPods says so. Nil counts every pod as ready.
	ReadyPods *int32
	// Triggers are all but the cpu and memory ones.
	Triggers []Trigger
	// Resources are the cpu and memory triggers. Under class hpa they have the values that the HPA last reported.
	Resources []Signal
	// NotReady says that something other than a trigger is wrong, which forbids scale-in.
	NotReady bool
	HPA      HPA
	// RacedWake, if set, is the count from before a wake that was written after a pause had been stored.
	RacedWake *int32
	// Budgeted says that a budget selects the object, and Ceiling is the most that the budgets allow, once they have said.
	Budgeted bool
	Ceiling  *int32
	// Forecasts count only if the policy has a lead.
	Forecasts Forecasts
	// Weighing says that a budget has yet to weigh the object's claim.
	Weighing bool
	// Pods need only be set if Result.NeedsPods says so. Nil takes every pod for idle.
	Pods *busy.Assessment
}

// Memory is what one plan passes to the next. Its zero value is that of a new
// object. All but the histories is kept in the object's status, and so outlasts a restart.
type Memory struct {
	Activity   Activity
	LastValues LastValues
	// PausedAt is the paused count that has been applied. It is not applied
	// again, so that a manual scale during the pause stands.
	PausedAt *int32
	Busy     BusyHold
	History  History
	// unmet holds the counts that a budgeted workload asked for and did not have.
	unmet History
}

// Result is a plan: the count to set, and all that it rests on.
type Result struct {
	// Decision is the count that Bellows itself is to set.
	Decision
	// LeftToHPA says that the workload is awake and its HPA sizes it. Rule is then the
	// HPA's rule that sets or holds the count, and otherwise the same as Decision.
	LeftToHPA bool
	Rule      Decision
	Demand    Demand
	// Load is the count that the measured work asks for, before any rule. A fallback or a forecast is not work.
	Load int32
	// CoolingDown says that the cooldown is running, even if another rule sets the count.
	CoolingDown bool
	// Need is set for a budgeted workload. It does not depend on the ceiling.
	Need Need
	// Unbudgeted is what the workload would have if no budget limited it or its leaders. It is 0 where there is none.
	Unbudgeted int32
	// NeedsPods says that a scale-in is due, or pending at the HPA. Unspared is the count with no regard to busy pods.
	NeedsPods bool
	Unspared  int32
}

// workload is the part of Observed and Memory that the rules of every class need.
type workload struct {
	replicas, ready int32
	// lastActive is when the cooldown starts from, or zero if there is none.
	lastActive time.Time
}

// Plan decides the count of one workload. It returns the memory for the next
// plan, to which the caller adds any change that it makes with Memory.Applied.
func Plan(p Policy, o Observed, m Memory, now time.Time) (Result, Memory) {
	if o.RacedWake != nil && p.PausedAt == nil && (p.Paused || p.PauseOut) {
		undone := Decision{Replicas: *o.RacedWake, Reason: WakeUndone}
		return Result{Decision: undone, Rule: undone, Demand: Demand{Pending: true}}, m
	}
	if p.Paused {
		return pause(p, o, m)
	}
	m.PausedAt = nil
	m.LastValues = m.LastValues.Next(o.Triggers, !p.Asleep(o.Replicas), !p.sleeps())
	demand := assess(p, o, m.LastValues, now)
	m.Activity = m.Activity.ofWorkload(p, demand, o.Replicas, now)

	w := workload{replicas: o.Replicas, ready: ptr.Deref(o.ReadyPods, o.Replicas), lastActive: m.Activity.LastActive}
	activated := activation(p, demand, w)
	r := Result{Decision: activated, Demand: demand, Load: load(p, demand, o), CoolingDown: activated.Reason == CoolingDown}
	var sized Decision
	switch {
	case p.Class == keda.ClassExternal:
		r.Decision, r.CoolingDown = Decision{Replicas: o.Replicas, Reason: LeftToUser}, false
	case p.Class == keda.ClassHPA && p.Follows && p.Behavior == nil: // the HPA would set the same count, up to 15 s later
		r.Decision, m.History = direct(p, demand, o.Resources, w, activated, m.History, now)
		sized = r.Decision
	case p.Class == keda.ClassHPA && o.Budgeted: // an HPA hides what lies above its maximum
		sized, m.History = direct(p, demand, o.Resources, w, activated, m.History, now)
	case p.Class == keda.ClassHPA:
		m.History = m.History.followHPA(p, demand, o, now)
	default: // direct, and none, which plans as direct does
		r.Decision, m.History = direct(p, demand, o.Resources, w, activated, m.History, now)
	}

	if o.NotReady && r.Replicas < o.Replicas {
		r.Decision = Decision{Replicas: o.Replicas, Reason: NotReady}
	}
	// The maximum outranks every hold. Where there is an HPA, it sees to that itself.
	if r.Replicas > p.Max && p.Class != keda.ClassHPA && p.Class != keda.ClassExternal {
		r.Decision = Decision{Replicas: p.Max, Reason: LoweredToMaximum}
	}
	if p.Class != keda.ClassExternal {
		r.Decision = underSchedule(p, r.Decision, o.Replicas)
	}
	r.Unbudgeted = afterLeaders(p, o.Triggers)
	if o.Budgeted {
		r.Need, m.unmet = need(p, demand, o, w, r.Decision, sized, m.unmet)
		r.Need.Wanted = max(r.Need.Wanted, r.Unbudgeted)
		r.Unbudgeted = r.Need.Wanted
		r.Need.Busy = min(m.Busy.Kept, o.Replicas)
		r.Decision = underBudget(r.Decision, o.Ceiling)
	}
	r.Unspared = r.Replicas
	r.NeedsPods = p.BusyHold > 0 && p.Class.Acts() && (r.Replicas < o.Replicas || hpaWillScaleIn(p, demand, o, now))
	r.Decision, m.Busy = spareBusy(p, o, r, m.Busy, now)
	r.Rule = r.Decision
	r.LeftToHPA = p.Class == keda.ClassHPA && !p.Asleep(o.Replicas) && (r.Reason == Working || r.Reason == NoWork || r.Reason == CoolingDown)
	if r.LeftToHPA {
		r.Rule = underBudget(underSchedule(p, underHPA(p, demand, o, r.Decision, m.History, now), o.Replicas), o.Ceiling)
	}
	return r, m
}

// Applied returns the memory after a decision has changed the count.
func (m Memory) Applied(p Policy, from int32, d Decision, now time.Time) Memory {
	if d.Reason == PausedAtCount {
		m.PausedAt = &d.Replicas
		return m
	}
	m.History = m.History.withStep(p, from, d.Replicas, now)
	return m
}

// ScaledByOthers returns the memory after someone else has changed the count.
func (m Memory) ScaledByOthers(now time.Time) Memory {
	m.History.changedAt = now
	return m
}

// NeedsReadyPods reports whether Observed.ReadyPods can change the plan. Counting
// them costs a request, and they matter only to a Value metric that is off target.
func NeedsReadyPods(p Policy, o Observed, m Memory, now time.Time) bool {
	byValue := slices.ContainsFunc(o.Triggers, func(t Trigger) bool { return t.Type == autoscalingv2.ValueMetricType })
	if p.Modifier != nil {
		byValue = p.Modifier.Type == autoscalingv2.ValueMetricType
	}
	if !byValue || p.Class == keda.ClassExternal {
		return false
	}
	r, _ := Plan(p, o, m, now)
	if p.Class == keda.ClassHPA {
		return slices.ContainsFunc(r.Demand.Signals, Signal.NeedsReadyPods)
	}
	return r.Reason != OnTarget && o.Replicas > 0
}

// pause sets the paused count once, and after that leaves the count alone.
func pause(p Policy, o Observed, m Memory) (Result, Memory) {
	d := Decision{Replicas: o.Replicas, Reason: Paused}
	m.History, m.Busy = History{}, BusyHold{}
	switch {
	case p.PausedAt == nil || !p.Class.Acts() || ptr.Equal(m.PausedAt, p.PausedAt):
		m.PausedAt = p.PausedAt
	case o.HPA.Stopping:
		d.Reason = AwaitingHPA
	case o.Replicas == *p.PausedAt:
		m.PausedAt = p.PausedAt
	default:
		d = Decision{Replicas: *p.PausedAt, Reason: PausedAtCount}
	}
	// A pause does not wait for busy pods, but their costs let idle ones go first.
	return Result{Decision: d, Rule: d, NeedsPods: p.BusyHold > 0 && d.Replicas > 0 && d.Replicas < o.Replicas}, m
}

// load counts an HPA's cpu and memory only while it says that they ask for more
// than the maximum, because no reconcile follows their changes.
func load(p Policy, d Demand, o Observed) int32 {
	var signals []Signal
	if d.Measured || o.Replicas > 0 {
		signals = slices.DeleteFunc(slices.Clone(d.Signals), func(s Signal) bool { return s.Goal != nil })
		for i := range signals {
			signals[i].Ahead = 0
		}
	}
	if p.Class != keda.ClassHPA || o.HPA.says("TooManyReplicas") {
		signals = append(signals, o.Resources...)
	}
	return Wanted(signals, o.Replicas)
}
