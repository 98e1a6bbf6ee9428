package observer

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	jobsCreated   = "scaledjob.jobs.created"
	scalingFailed = "workload.scaling.failed"
)

// Events holds that the sink got an event for everything that the watches saw,
// in order. It takes a history whose objects have been deleted.
func Events(h *History) []string {
	var found findings
	for _, o := range h.Watched() {
		for i := 1; i < len(o.Events); i++ {
			if before, e := o.Events[i-1], o.Events[i]; e.Time.Before(before.Time) {
				found.add(o, e.Time, "%s arrived behind the later %s", e.Type, before.Type)
			}
		}
		h.expect(&found, o, h.lifecycle(o))
		for _, eventOf := range conditionEvents {
			h.expect(&found, o, conditionChanges(o, eventOf))
		}
		h.expect(&found, o, o.references())
		for _, e := range o.episodes() {
			h.expect(&found, o, episodeChanges(o, e))
		}
		switch o.Spec().Class {
		case Job:
			h.countJobs(&found, o)
		case HPA, Direct:
			h.expect(&found, o, ownSteps(o))
			h.followSteps(&found, o)
		default:
		}
	}
	for _, o := range h.Scheduled {
		h.windowsReported(&found, o)
	}
	return found
}

// windowsReported holds that each window which lasted long enough to be known became an episode, and so had its events.
func (h *History) windowsReported(found *findings, o *Object) {
	for _, w := range h.Windows {
		reports := func(s Status) bool { return s.At.After(w.From) && s.At.Before(w.To) && s.has(scheduleEpisode) }
		if w.From.Before(h.oldestKnown(w.To)) && !slices.ContainsFunc(o.Statuses, reports) {
			found.add(o, w.From, "never reported the window that began then")
		}
	}
}

func (o *Object) references() []Event {
	return slices.Repeat([]Event{{Type: o.eventType("authentication.referenced")}}, len(o.Logins))
}

// mayBeLost reports whether a term ended so soon after some time in a span that
// the docs allow an event of then to be lost.
func (h *History) mayBeLost(from, to time.Time) bool {
	return slices.ContainsFunc(h.Stalls, func(s Stall) bool {
		// An API server takes writes before it is ready, so the term may have ended at any time in its stall.
		ended := s.CoreEnded
		if s.APIServer {
			ended = s.To
		}
		return !s.CoreEnded.IsZero() && to.After(h.before(s.CoreEnded, h.Lag)) && from.Before(ended.Add(h.Lag))
	})
}

// expect looks for the promised events in their order. One with no time cannot have been lost.
func (h *History) expect(found *findings, o *Object, promised []Event) {
	rest := o.Events
	for _, want := range promised {
		if h.mayBeLost(want.Time, want.Time) {
			continue
		}
		i := slices.IndexFunc(rest, func(e Event) bool {
			return e.Type == want.Type && (!want.isStep() || (e.From == want.From && e.To == want.To)) && e.Generation >= want.Generation
		})
		if i < 0 {
			found.add(o, want.Time, "the sink lacks %s, or got it out of order", want)
			return
		}
		rest = rest[i+1:]
	}
}

func (e Event) isStep() bool {
	return strings.HasPrefix(e.Type, "workload.") && strings.Contains(e.Type, ".scale")
}

func (e Event) String() string {
	if e.isStep() {
		return fmt.Sprintf("%s from %d to %d", e.Type, e.From, e.To)
	}
	return e.Type
}

func (o *Object) eventType(name string) string {
	if o.Spec().Class == Job {
		return "scaledjob." + name
	}
	return "scaledobject." + name
}

// lifecycle asks only for the last edit, since edits in quick succession may share an event.
func (h *History) lifecycle(o *Object) []Event {
	promised := []Event{{Type: o.eventType("created")}}
	generation := o.Spec().Generation
	edit := slices.IndexFunc(o.Specs, func(s Spec) bool { return s.Generation == generation })
	if at := o.Specs[edit].At; edit > 0 && !h.mayBeLost(at, at.Add(rewatch)) {
		promised = append(promised, Event{Time: at, Type: o.eventType("updated"), Generation: generation})
	}
	return append(promised, Event{Type: o.eventType("removed")})
}

// conditionEvents name the event for each state of a condition, or "" for none.
var conditionEvents = []func(Status) string{
	func(s Status) string { return map[string]string{"True": "ready", "False": "failed"}[s.Ready] },
	func(s Status) string { return map[bool]string{true: "paused", false: "unpaused"}[s.Paused] },
	func(s Status) string {
		return map[bool]string{true: "fallback.started", false: "fallback.ended"}[s.Fallback]
	},
}

func conditionChanges(o *Object, eventOf func(Status) string) []Event {
	var promised []Event
	var was Status
	for _, now := range o.Statuses {
		if name := eventOf(now); name != "" && name != eventOf(was) {
			promised = append(promised, Event{Time: now.At, Type: o.eventType(name)})
		}
		was = now
	}
	return promised
}

// ownSteps are those of a workload that never had an HPA, whose steps may share an event.
func ownSteps(o *Object) []Event {
	if o.hadHPA() {
		return nil
	}
	var promised []Event
	for i := 1; i < len(o.Counts); i++ {
		if from, to := o.Counts[i-1].Replicas, o.Counts[i]; !to.AfterGap {
			promised = append(promised, Event{Time: to.At, Type: stepType(from, to.Replicas), From: from, To: to.Replicas})
		}
	}
	return promised
}

func stepType(from, to int) string {
	switch {
	case from == 0:
		return "workload.scalefromzero"
	case to == 0:
		return "workload.scaletozero"
	case to > from:
		return "workload.scaling.scaleout"
	}
	return "workload.scaling.scalein"
}

// followSteps holds that the steps which the sink heard of lead from the first count to the last.
func (h *History) followSteps(found *findings, o *Object) {
	reached := Event{To: o.Counts[0].Replicas}
	arrive := func(count int, at time.Time) {
		// A leader whose term ended just after it told of an HPA's step may not have stored that, so the next one starts from before it.
		if count == reached.To || (o.hadHPA() && h.mayBeLost(reached.Time, reached.Time) && count == reached.From) {
			return
		}
		for i, c := range o.Counts {
			if i > 0 && c.At.After(h.before(reached.Time, h.Lag)) && h.before(c.At, h.Lag).Before(at) && (h.mayBeLost(c.At, c.At) || h.leftNoTrace(o, i)) {
				return
			}
		}
		found.add(o, at, "the sink heard of no step from %d to %d", reached.To, count)
	}
	for _, e := range o.Events {
		if e.isStep() && h.recordsCounts(e.Time) {
			arrive(e.From, e.Time)
			reached = e
		}
	}
	arrive(last(o.Counts).Replicas, last(o.Counts).At)
}

// leftNoTrace reports whether a step was an HPA's that Bellows cannot know of. Once a workload has been at 0,
// only the HPA's status says who scaled it, and the HPA may fail to store that, or soon replace it.
func (h *History) leftNoTrace(o *Object, step int) bool {
	from, to := o.Counts[step-1], o.Counts[step]
	ours := func(w Call) bool {
		return w.Began.After(from.At) && w.Began.Before(to.At) && strings.HasSuffix(w.Request, "/"+o.Name+"/scale") && !slices.Contains(h.Conflicts, w)
	}
	wasAtZero := slices.ContainsFunc(o.Counts[:step], func(c Count) bool { return c.Replicas == 0 })
	if !o.hadHPA() || !wasAtZero || from.Replicas == 0 || to.Replicas == 0 || slices.ContainsFunc(h.Writes, ours) {
		return false
	}
	for i, s := range o.HPAStatuses {
		stood := i+1 == len(o.HPAStatuses) || h.before(o.HPAStatuses[i+1].At, h.Lag).After(s.At)
		if stood && s.Desired == to.Replicas && s.ScaledAt.After(to.At.Add(-h.Lag)) && s.ScaledAt.Before(to.At.Add(h.Lag)) {
			return false
		}
	}
	return true
}

// countJobs passes over a create that the API server may have left unanswered.
func (h *History) countJobs(found *findings, o *Object) {
	created, told := 0, 0
	for _, job := range o.Jobs {
		unanswered := slices.ContainsFunc(h.Stalls, func(s Stall) bool {
			return s.APIServer && job.At.After(s.From.Add(-h.Lag)) && job.At.Before(s.To.Add(h.Lag))
		})
		if job.Change == Created && !unanswered && !h.mayBeLost(job.At, job.At) {
			created++
		}
	}
	for _, e := range o.Events {
		told += e.Count
	}
	if told < created {
		found.add(o, last(o.Jobs).At, "the sink heard of %d Jobs, of at least %d", told, created)
	}
}
