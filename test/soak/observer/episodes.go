package observer

import (
	"slices"
	"strings"
)

const (
	maxReplicasEpisode = "maxReplicas"
	loginEpisode       = "loginRefused/"
	scheduleEpisode    = "schedule/"
)

// An episode is a state that status.reported lists while it lasts, with the event for each end of it that has one.
type episode struct{ prefix, began, ended string }

func (o *Object) episodes() []episode {
	return []episode{
		{maxReplicasEpisode, "workload.scaling.maxreplicas", ""},
		{loginEpisode, o.eventType("authentication.failed"), ""},
		{scheduleEpisode, "workload.schedule.started", "workload.schedule.ended"},
		{"budget/", "workload.budget.limited", "workload.budget.restored"},
		{"busyPods", "workload.busyhold.started", "workload.busyhold.ended"},
	}
}

func (s Status) has(prefix string) bool {
	return slices.ContainsFunc(s.Episodes, func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// episodeChanges returns the events that the object's stored statuses call for.
func episodeChanges(o *Object, e episode) (promised []Event) {
	var was Status
	for _, now := range o.Statuses {
		add := func(eventType string, in, notIn Status) {
			for _, name := range in.Episodes {
				if eventType != "" && strings.HasPrefix(name, e.prefix) && !slices.Contains(notIn.Episodes, name) {
					promised = append(promised, Event{Time: now.At, Type: eventType})
				}
			}
		}
		add(e.ended, was, now)
		add(e.began, now, was)
		was = now
	}
	return promised
}

// strayEpisodes lists the objects whose episodes are not those that their load and their source now call for.
func strayEpisodes(h *History) []string {
	var found findings
	for _, o := range h.Objects {
		spec, status := o.Spec(), last(o.Statuses)
		switch exceeds := o.load() > spec.Max; {
		case spec.PausedAt > 0:
		case status.has(loginEpisode):
			found.add(o, status.At, "is left reporting a refused login")
		case spec.Class.Acts() && status.has(maxReplicasEpisode) != exceeds:
			found.add(o, status.At, "has a load of %d and a maximum of %d, and is left with maxreplicas reported=%t", o.load(), spec.Max, !exceeds)
		}
	}
	return found
}
