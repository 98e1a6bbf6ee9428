// Package observer judges the history of a soak. It knows what the docs promise
// and imports nothing of the product, so it cannot share a mistake with it.
package observer

import (
	"slices"
	"time"
)

// Class says who sets an object's count.
type Class string

// The four classes of ScaledObject, and Job for a ScaledJob.
const (
	HPA      Class = "hpa"
	Direct   Class = "direct"
	External Class = "external"
	None     Class = "none"
	Job      Class = "job"
)

// Acts reports whether Bellows sets the replicas under this class.
func (c Class) Acts() bool { return c == HPA || c == Direct }

// History is what was done to an install, and what was seen of it. Every list is in order of time.
type History struct {
	Objects   []*Object
	Followers []*Follower
	Pools     []*Pool
	// Scheduled are the objects that Windows apply to.
	Scheduled []*Object
	Windows   []Window
	Budgets   []*Budget
	Scripts   []*Script
	// Heard counts the sink's events by type, and RequiredTypes must be among them.
	Heard         map[string]int
	RequiredTypes []string

	// Renewals are in the order of their answers.
	Renewals []Renewal
	// Writes are those that only a leader may make, and that reached the proxy whole. Forbidden are the calls that got 403.
	Writes, Forbidden []Call
	// Conflicts are the calls that got 409, and so changed nothing.
	Conflicts []Call
	// Reads counts the requests for a metric.
	Reads       int
	FailedReads []FailedRead
	Outages     []Outage

	// Stalls are the times in which the leader or the API server could not work.
	Stalls []Stall
	// Calm is when the last fault, edit and change of load ended.
	Calm time.Time
	// Deleting is when the deletion of the objects began, or zero. Counts and Jobs are not recorded from then on.
	Deleting time.Time
	// Before and After are the leader's resources with no objects, and the other two the standby's.
	Before, After, StandbyBefore, StandbyAfter Resources

	// Lag is how long a write may take to be made and seen.
	Lag time.Duration
	// SettleWithin is how long after Calm a count may still move.
	SettleWithin time.Duration
}

// Object is one ScaledObject with its workload, or one ScaledJob.
type Object struct {
	Name     string
	Specs    []Spec
	Triggers []*Trigger
	// Formula says that the load is the first trigger's less the second's. Otherwise it is the highest.
	Formula bool
	// Logins are the names of the TriggerAuthentications that it uses.
	Logins []string

	// Counts are the workload's replicas, starting with those it was created with. A ScaledJob's are its unfinished Jobs.
	Counts []Count
	// Statuses are the object's, at each change.
	Statuses []Status
	// HPAStatuses are those of the workload's HPA, at each change.
	HPAStatuses []HPAStatus
	Jobs        []JobChange
	// Events are those that the sink took, in that order, each id once.
	Events []Event
}

// Spec is one version of an object. At is when it was first sent.
type Spec struct {
	At         time.Time
	Generation int64
	Class      Class
	Min, Max   int
	// Fallback and PausedAt are counts, or 0 for none.
	Fallback, PausedAt int
}

// Trigger is one query of a source. Its load is in replicas.
type Trigger struct {
	Load int
	// Answers are the good ones that the source gave.
	Answers []Answer
	// Refusals are the times at which it refused a login.
	Refusals []time.Time
}

// An Answer is a load that a source reported.
type Answer struct {
	At   time.Time
	Load int
}

// Count is a workload's replicas from a time on.
type Count struct {
	At       time.Time
	Replicas int
	// AfterGap says that the watch was broken, so there may have been steps between.
	AfterGap bool
}

// Status is what an object said of itself.
type Status struct {
	At time.Time
	// Ready is True, False or something else.
	Ready            string
	Paused, Fallback bool
	// Desired is status.desiredReplicas.
	Desired int
	// Episodes are those of status.reported.
	Episodes []string
}

// HPAStatus is what an HPA said of its last step.
type HPAStatus struct {
	At, ScaledAt time.Time
	Desired      int
}

// Change is what can happen to a Job.
type Change int

// A Job is created, and then it finishes or is killed: deleted before that.
const (
	Created Change = iota
	Finished
	Killed
)

// JobChange is a change of one Job.
type JobChange struct {
	At     time.Time
	Name   string
	Change Change
}

// Event is a CloudEvent. Type has no prefix and no version.
type Event struct {
	Time       time.Time
	Type       string
	From       int   `json:"fromReplicas"`
	To         int   `json:"toReplicas"`
	Count      int   `json:"count"`
	Generation int64 `json:"generation"`
	Max        int   `json:"maxReplicas"`
	Wanted     int   `json:"wantedReplicas"`
	Granted    int   `json:"grantedReplicas"`
}

// Spec returns the latest version.
func (o *Object) Spec() Spec { return last(o.Specs) }

// Watched returns every object whose statuses and events are recorded.
func (h *History) Watched() []*Object {
	all := slices.Concat(h.Objects, h.Scheduled)
	for _, f := range h.Followers {
		all = append(all, &f.Object)
	}
	for _, p := range h.Pools {
		all = append(all, &p.Object)
	}
	for _, b := range h.Budgets {
		for _, m := range b.Members {
			all = append(all, m.Object)
		}
	}
	return all
}

// Want is the count that the present load asks for under the latest spec.
func (o *Object) Want() int {
	spec := o.Spec()
	if spec.PausedAt > 0 {
		return spec.PausedAt
	}
	return min(max(o.load(), spec.Min), spec.Max)
}

func (o *Object) load() (load int) {
	if o.Formula {
		return o.Triggers[0].Load - o.Triggers[1].Load
	}
	for _, t := range o.Triggers {
		load = max(load, t.Load)
	}
	return load
}

func (o *Object) hadHPA() bool {
	return slices.ContainsFunc(o.Specs, func(s Spec) bool { return s.Class == HPA || s.Class == External })
}

// Unfinished counts the Jobs that run.
func (o *Object) Unfinished() int {
	unfinished := 0
	for _, job := range o.Jobs {
		unfinished += job.step()
	}
	return unfinished
}

func (j JobChange) step() int {
	if j.Change == Created {
		return 1
	}
	return -1
}

// rewatch is the longest that Kubernetes' informers wait before they watch again.
const rewatch = time.Minute

// oldestKnown is the time of the oldest state that a controller may still act on.
func (h *History) oldestKnown(at time.Time) time.Time {
	oldest := h.before(at, 2*h.Lag)
	for _, stall := range h.Stalls {
		if stall.APIServer && stall.From.Before(oldest) && oldest.Before(stall.To.Add(rewatch)) {
			return stall.From.Add(-h.Lag)
		}
	}
	return oldest
}

// inForce returns the versions of an object that a write seen at that time may rest on.
func (h *History) inForce(o *Object, at time.Time) []Spec {
	specs, oldest := o.Specs, h.oldestKnown(at)
	for len(specs) > 1 && last(specs).At.After(at) {
		specs = specs[:len(specs)-1]
	}
	for len(specs) > 1 && specs[1].At.Before(oldest) {
		specs = specs[1:]
	}
	return specs
}

func last[T any](list []T) (none T) {
	if len(list) == 0 {
		return none
	}
	return list[len(list)-1]
}
