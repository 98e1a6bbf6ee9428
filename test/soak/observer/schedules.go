package observer

import "time"

// Window is a span of time, and the bounds that are then in force.
type Window struct {
	From, To time.Time
	Min, Max int
	// Hold forbids scale-in.
	Hold bool
}

// Schedules holds that a workload keeps to each window, whether or not its trigger fails, and to its load once they are over.
func Schedules(h *History) []string {
	found := findings(strayScheduled(h))
	for _, o := range h.Scheduled {
		for _, w := range h.Windows {
			if o.Spec().Class == Job {
				h.jobsKeptTo(&found, o, w)
			} else {
				h.keptTo(&found, o, w)
			}
		}
		h.settledInTime(&found, o)
	}
	return found
}

func (h *History) keptTo(found *findings, o *Object, w Window) {
	known := func(at time.Time) bool { return w.From.Before(h.oldestKnown(at)) }
	for i, count := range o.Counts {
		if !count.At.Before(w.To) {
			return
		}
		end := w.To
		if i+1 < len(o.Counts) && o.Counts[i+1].At.Before(end) {
			end = o.Counts[i+1].At
		}
		if (count.Replicas < w.Min || count.Replicas > w.Max) && known(end) {
			found.add(o, end, "was at %d in a window that allows %d to %d", count.Replicas, w.Min, w.Max)
		}
		if w.Hold && i > 0 && count.Replicas < o.Counts[i-1].Replicas && known(count.At) {
			found.add(o, count.At, "went from %d to %d in a window that holds scale-in", o.Counts[i-1].Replicas, count.Replicas)
		}
	}
}

// jobsKeptTo allows for running Jobs, which always finish, and for the time that it takes to replace one.
func (h *History) jobsKeptTo(found *findings, o *Object, w Window) {
	for i, count := range o.Counts {
		if !count.At.Before(w.To) {
			return
		}
		end := w.To
		if i+1 < len(o.Counts) && o.Counts[i+1].At.Before(end) {
			end = o.Counts[i+1].At
		}
		if i > 0 && count.Replicas > max(o.Counts[i-1].Replicas, w.Max) && w.From.Before(h.oldestKnown(count.At)) {
			found.add(o, count.At, "went to %d Jobs in a window that allows %d", count.Replicas, w.Max)
		}
		if oldest := h.oldestKnown(end); count.Replicas < w.Min && w.From.Before(oldest) && count.At.Before(oldest) {
			found.add(o, end, "stayed at %d Jobs in a window that keeps %d", count.Replicas, w.Min)
		}
	}
}

func (h *History) settledInTime(found *findings, o *Object) {
	if at := last(o.Counts).At; h.late(at) {
		found.add(o, at, "came to its count only %s after the last fault", at.Sub(h.Calm).Round(time.Second))
	}
}

func strayScheduled(h *History) []string {
	var found findings
	for _, o := range h.Scheduled {
		if count := last(o.Counts); count.Replicas != o.Want() {
			found.add(o, count.At, "is left at %d, and should be at %d", count.Replicas, o.Want())
		}
	}
	return found
}
