package observer

import (
	"slices"
	"strings"
	"time"
)

// Invented holds that each event tells of a change that the watches saw, that no change has two, and that its cause was real.
func Invented(h *History) []string {
	var found findings
	for _, o := range h.Watched() {
		untold, jobsTold := o.changes(), 0
		for _, e := range o.Events {
			if h.recordsCounts(e.Time) {
				jobsTold += e.Count
			} else if e.isStep() {
				continue
			}
			if !h.hasCause(o, e) {
				found.add(o, e.Time, "nothing gave cause for %s", e)
				continue
			}
			// A watch that is broken misses changes.
			if e.Type == jobsCreated || e.Type == scalingFailed || h.nearAPIServerStall(h.before(e.Time, h.Lag), e.Time) {
				continue
			}
			if i := slices.IndexFunc(untold, func(change Event) bool { return h.tells(e, change) }); i >= 0 {
				untold = slices.Delete(untold, i, i+1)
			} else if !h.mayRepeat(o, e) {
				found.add(o, e.Time, "%s tells of no change, or of one that had its event", e)
			}
		}
		created := 0
		for _, job := range o.Jobs {
			created += max(job.step(), 0)
		}
		if jobsTold > created {
			found.add(o, last(o.Jobs).At, "the sink heard of %d Jobs, and there were %d", jobsTold, created)
		}
	}
	return found
}

// recordsCounts reports whether counts and Jobs were still recorded at that time. They move
// during the deletion too, as a member of a budget gets the places of those that go before it.
func (h *History) recordsCounts(at time.Time) bool {
	return h.Deleting.IsZero() || at.Before(h.Deleting)
}

// changes returns an event for everything that happened to the object. One with no time may come at any.
func (o *Object) changes() []Event {
	all := append(o.references(), Event{Type: o.eventType("created")}, Event{Type: o.eventType("removed")})
	for generation := int64(2); generation <= o.Spec().Generation; generation++ {
		all = append(all, Event{Type: o.eventType("updated"), Generation: generation})
	}
	for _, eventOf := range conditionEvents {
		all = append(all, conditionChanges(o, eventOf)...)
	}
	for _, e := range o.episodes() {
		all = append(all, episodeChanges(o, e)...)
	}
	for i := 1; i < len(o.Counts) && o.Spec().Class != Job; i++ {
		// Several steps of an HPA may share an event, which then starts from an earlier count.
		all = append(all, Event{Time: o.Counts[i].At, Type: anyStep, To: o.Counts[i].Replicas})
	}
	return all
}

const anyStep = "step"

func (h *History) tells(e, change Event) bool {
	switch {
	case e.isStep():
		// The step of an HPA is told once Bellows knows whose it was.
		return change.Type == anyStep && change.To == e.To && h.within(change.Time, e.Time, rewatch)
	case change.Time.IsZero():
		return change.Type == e.Type && (change.Generation == 0 || change.Generation == e.Generation)
	}
	return change.Type == e.Type && h.within(change.Time, e.Time, 2*h.Lag)
}

// within reports whether an event came at most that long after a change, which the watch may itself have seen late.
func (h *History) within(change, event time.Time, delay time.Duration) bool {
	return !change.Before(h.before(event, delay)) && !event.Before(h.before(change, 2*h.Lag))
}

// mayRepeat reports whether a new leader may have told a step of the HPA again.
func (h *History) mayRepeat(o *Object, e Event) bool {
	return e.isStep() && o.hadHPA() && h.mayBeLost(h.before(e.Time, 2*h.Lag), e.Time)
}

// hasCause judges by what the soak itself did, and not by what the core says of it.
func (h *History) hasCause(o *Object, e Event) bool {
	since := h.oldestKnown(e.Time)
	recent := func(at time.Time) bool { return !at.Before(since) && !at.After(e.Time) }
	switch {
	case e.isStep():
		hadFrom := slices.ContainsFunc(o.Counts, func(c Count) bool { return c.Replicas == e.From && h.before(c.At, 2*h.Lag).Before(e.Time) })
		return e.From != e.To && e.Type == stepType(e.From, e.To) && (hadFrom || h.nearAPIServerStall(since, e.Time))
	case e.Type == "workload.scaling.maxreplicas":
		return e.Wanted > e.Max && (len(o.Triggers) == 0 || (h.highestLoad(o, e.Time)+h.standingJobs(o, e.Time) > e.Max &&
			slices.ContainsFunc(h.inForce(o, e.Time), func(s Spec) bool { return s.Max == e.Max })))
	case strings.HasSuffix(e.Type, ".authentication.failed"):
		return slices.ContainsFunc(o.Triggers, func(t *Trigger) bool { return slices.ContainsFunc(t.Refusals, recent) })
	case e.Type == scalingFailed:
		// Nothing refuses these objects' writes, but an HPA may have found the API server gone.
		return h.nearAPIServerStall(since, e.Time)
	case e.Type == "workload.schedule.started":
		return slices.Contains(h.Scheduled, o) && slices.ContainsFunc(h.Windows, func(w Window) bool { return !w.From.After(e.Time) && w.To.After(since) })
	case e.Type == "workload.schedule.ended":
		return slices.ContainsFunc(h.Windows, func(w Window) bool { return recent(w.To) })
	case e.Type == "workload.budget.limited":
		return e.Granted < e.Wanted && slices.ContainsFunc(h.Budgets, func(b *Budget) bool { return b.has(o) && h.highestNeed(b, e.Time) > b.Capacity })
	case e.Type == "workload.busyhold.started":
		return slices.ContainsFunc(h.Pools, func(p *Pool) bool { return &p.Object == o && h.markedPods(p, e.Time) > e.To })
	}
	return true
}

// highestLoad is the most that the object's triggers asked for, of the answers that the core may still act on.
func (h *History) highestLoad(o *Object, at time.Time) (highest int) {
	if o.Formula {
		return slices.Max(append(h.roundLoads(o, at), 0))
	}
	since := h.oldestKnown(at)
	for _, t := range o.Triggers {
		for _, a := range t.Answers {
			if !a.At.Before(since) && !a.At.After(at) {
				highest = max(highest, a.Load)
			}
		}
	}
	return highest
}

// standingJobs is the highest minimum that a window may have given a ScaledJob. Those Jobs come on top of its load.
func (h *History) standingJobs(o *Object, at time.Time) (highest int) {
	if o.Spec().Class != Job || !slices.Contains(h.Scheduled, o) {
		return 0
	}
	for _, w := range h.Windows {
		if !w.From.After(at) && w.To.After(h.oldestKnown(at)) {
			highest = max(highest, w.Min)
		}
	}
	return highest
}

// highestNeed is the most that a budget's members may have wanted or held together.
func (h *History) highestNeed(b *Budget, at time.Time) (sum int) {
	since := h.oldestKnown(at)
	for _, m := range b.Members {
		need := h.highestLoad(m.Object, at)
		for i, count := range m.Counts {
			if !count.At.After(at) && (i+1 == len(m.Counts) || m.Counts[i+1].At.After(since)) {
				need = max(need, count.Replicas)
			}
		}
		sum += need
	}
	return sum
}

// markedPods counts the pods that the core may take for busy: those that had work, were silent or were new.
func (h *History) markedPods(p *Pool, at time.Time) int {
	since, pods := h.oldestKnown(at), map[string]bool{}
	for _, span := range slices.Concat(p.Busy, p.Silent, p.Starting) {
		if h.before(span.From, h.Lag).Before(at) && (span.To.IsZero() || span.To.After(since)) {
			pods[span.Pod] = true
		}
	}
	return len(pods)
}
