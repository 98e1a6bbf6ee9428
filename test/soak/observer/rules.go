package observer

import (
	"fmt"
	"slices"
	"time"
)

// A Rule is one promise. Check returns a line for each time that it was broken.
type Rule struct {
	Name  string
	Check func(*History) []string
}

// Rules are all the promises.
var Rules = []Rule{
	{"No workload scales in on a failure, or leaves its bounds", Scaling},
	{"A formula uses one round of readings", Formulas},
	{"A lowered maximum takes effect, in an outage too", Maximums},
	{"No running Job is deleted, and no ScaledJob passes its maximum", Jobs},
	{"Everything settles on the right count in time", Settling},
	{"A follower keeps in step with its leader", Links},
	{"No busy pod is removed, and a silent one forbids scale-in", Pools},
	{"A window's bounds hold", Schedules},
	{"The members of a budget stay within its capacity, and end on their shares", Budgets},
	{"Only the holder of the Lease writes", Leaders},
	{"A replica leads again in time", Failovers},
	{"The chart's roles allow every request", Rights},
	{"No metric read fails while a replica is up", Reads},
	{"The sink got every event, in order", Events},
	{"No event is invented or repeated", Invented},
	{"Each scripted action has its events, once", Scripts},
	{"Every type of event was sent", Coverage},
	{"Resources return to their starting level", Leaks},
}

// findings collects the lines of a rule.
type findings []string

func (f *findings) add(o *Object, at time.Time, format string, args ...any) {
	*f = append(*f, fmt.Sprintf("%s %s: %s", at.Format("15:04:05.000"), o.Name, fmt.Sprintf(format, args...)))
}

// Scaling holds that each step stays in bounds, and that each step down rests on
// a recent good answer to every trigger. That needs no list of faults: whatever
// keeps a source from being read leaves no answer.
func Scaling(h *History) []string {
	var found findings
	for _, o := range h.Objects {
		for i := 1; i < len(o.Counts) && o.Spec().Class != Job; i++ {
			from, to, at := o.Counts[i-1].Replicas, o.Counts[i].Replicas, o.Counts[i].At
			specs := h.inForce(o, at)
			switch {
			case o.Spec().Class == None:
				found.add(o, at, "went from %d to %d in a dry run", from, to)
			case !slices.ContainsFunc(specs, func(s Spec) bool { return s.Min <= to && to <= s.Max }):
				found.add(o, at, "went from %d to %d, outside %d to %d", from, to, last(specs).Min, last(specs).Max)
			case to < from && !o.Formula && !slices.ContainsFunc(specs, func(s Spec) bool { return s.statesStepTo(to) }):
				if position := h.unanswered(o, to, at); position >= 0 {
					found.add(o, at, "went from %d to %d, though no recent answer to trigger %d asked for so few", from, to, position)
				}
			}
		}
	}
	return found
}

func (s Spec) statesStepTo(count int) bool {
	return count == s.Max || (s.PausedAt > 0 && count == s.PausedAt) || (s.Fallback > 0 && count == s.Fallback)
}

// unanswered returns the position of a trigger that gave no ground for a count, or -1.
func (h *History) unanswered(o *Object, count int, at time.Time) int {
	since, fallback := h.before(at, 2*h.Lag), o.Spec().Fallback
	if fallback > 0 && fallback < count {
		// The fallback may stand in for some triggers, while another sets the count.
		if slices.ContainsFunc(o.Triggers, func(t *Trigger) bool { return t.askedForAtMost(count, since, at) }) {
			return -1
		}
	}
	return slices.IndexFunc(o.Triggers, func(t *Trigger) bool { return !t.askedForAtMost(count, since, at) })
}

func (t *Trigger) askedForAtMost(count int, from, to time.Time) bool {
	return slices.ContainsFunc(t.Answers, func(a Answer) bool { return a.Load <= count && !a.At.Before(from) && !a.At.After(to) })
}

// Jobs holds that no Job is deleted before it finishes, or created beyond the maximum.
func Jobs(h *History) []string {
	var found findings
	for _, o := range h.Watched() {
		unfinished := 0
		for _, job := range o.Jobs {
			unfinished += job.step()
			specs := h.inForce(o, job.At)
			switch {
			case job.Change == Killed:
				found.add(o, job.At, "the Job %s was deleted while it ran", job.Name)
			case job.Change == Created && !slices.ContainsFunc(specs, func(s Spec) bool { return unfinished <= s.Max }):
				found.add(o, job.At, "the Job %s makes %d, and the maximum is %d", job.Name, unfinished, last(specs).Max)
			}
		}
	}
	return found
}

// Unsettled lists the objects that are not now as their load and spec ask.
func Unsettled(h *History) []string {
	var found findings
	for _, o := range h.Objects {
		spec, status := o.Spec(), last(o.Statuses)
		count, at := o.present()
		switch {
		case count != o.Want():
			found.add(o, at, "is left at %d, and should be at %d", count, o.Want())
		case status.Ready != "True":
			found.add(o, status.At, "is left with Ready=%s", status.Ready)
		case status.Paused != (spec.PausedAt > 0):
			found.add(o, status.At, "is left with Paused=%t", status.Paused)
		case status.Fallback && !status.Paused:
			found.add(o, status.At, "is left in fallback")
		}
	}
	return found
}

// Settling holds that every count is right, and was so soon after the last fault.
func Settling(h *History) []string {
	found := findings(append(Unsettled(h), strayEpisodes(h)...))
	for _, o := range h.Objects {
		if count, at := o.present(); h.late(at) {
			found.add(o, at, "came to %d only %s after the last fault", count, at.Sub(h.Calm).Round(time.Second))
		}
	}
	return found
}

// SettledAfter is how long after the last fault some count still moved.
func SettledAfter(h *History) time.Duration {
	var longest time.Duration
	for _, o := range h.Objects {
		_, at := o.present()
		longest = max(longest, at.Sub(h.Calm))
	}
	return longest
}

// present returns the count that the object's class is judged by, and since when it holds.
func (o *Object) present() (count int, since time.Time) {
	switch o.Spec().Class {
	case Job:
		return o.Unfinished(), last(o.Jobs).At
	case None:
		count = last(o.Statuses).Desired
		for _, status := range slices.Backward(o.Statuses) {
			if status.Desired != count {
				break
			}
			since = status.At
		}
		return count, since
	default:
		return last(o.Counts).Replicas, last(o.Counts).At
	}
}

// Resources are what the core holds.
type Resources struct {
	Goroutines, Files, Children, SourceConnections, HeapKiB int
}

// slack covers the API server's own connections to the core, which come and go,
// and maps and buffers that keep the size they grew to.
var slack = Resources{Goroutines: 10, Files: 5, HeapKiB: 6 << 10}

// Leaks holds that each replica needs no more after the objects than before them.
func Leaks(h *History) []string {
	var found []string
	compare := func(what string, of func(Resources) int) {
		check := func(whose string, before, after int) {
			if after > before+of(slack) {
				found = append(found, fmt.Sprintf("the %s's %s went from %d to %d, and may rise by %d", whose, what, before, after, of(slack)))
			}
		}
		check("leader", of(h.Before), of(h.After))
		check("standby", of(h.StandbyBefore), of(h.StandbyAfter))
	}
	compare("goroutines", func(r Resources) int { return r.Goroutines })
	compare("file descriptors", func(r Resources) int { return r.Files })
	compare("child processes", func(r Resources) int { return r.Children })
	compare("source connections", func(r Resources) int { return r.SourceConnections })
	compare("KiB of heap", func(r Resources) int { return r.HeapKiB })
	return found
}
