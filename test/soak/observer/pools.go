package observer

import "time"

// Pool is a ReplicaSet with real pods, scaled on their own metrics. Its Object has no triggers.
type Pool struct {
	Object
	// Load is in replicas, and at least 1.
	Load int
	// Busy and Silent are the times in which a pod had work, or gave no metrics.
	Busy, Silent []*Span
	// Starting are the moments at which pods began to run.
	Starting []*Span
	// Removed is when each pod was seen to be deleted.
	Removed map[string]time.Time
}

// A Span is a state of one pod. To is zero while it lasts.
type Span struct {
	Pod      string
	From, To time.Time
}

// covers reports whether the span lasted from before any state that a controller may still act on, until that time.
func (h *History) covers(s *Span, at time.Time) bool {
	return s.From.Before(h.oldestKnown(at)) && (s.To.IsZero() || s.To.After(at))
}

// Pools holds that no busy pod is removed, that nothing is scaled in while a pod is silent, and that each pool settles on its load.
func Pools(h *History) []string {
	found := findings(strayPools(h))
	for _, p := range h.Pools {
		for _, busy := range p.Busy {
			if at, removed := p.Removed[busy.Pod]; removed && h.covers(busy, at) {
				found.add(&p.Object, at, "the pod %s was removed while it was busy", busy.Pod)
			}
		}
		for i := 1; i < len(p.Counts); i++ {
			from, to := p.Counts[i-1], p.Counts[i]
			for _, silent := range p.Silent {
				if gone, removed := p.Removed[silent.Pod]; to.Replicas < from.Replicas && h.covers(silent, to.At) && (!removed || gone.After(h.before(to.At, h.Lag))) {
					found.add(&p.Object, to.At, "went from %d to %d while the pod %s was silent", from.Replicas, to.Replicas, silent.Pod)
				}
			}
		}
		h.settledInTime(&found, &p.Object)
	}
	return found
}

func strayPools(h *History) []string {
	var found findings
	for _, p := range h.Pools {
		if count := last(p.Counts); count.Replicas != p.Load {
			found.add(&p.Object, count.At, "is left at %d, and should be at %d", count.Replicas, p.Load)
		}
	}
	return found
}

// Settled reports whether every workload is now as its load asks.
func Settled(h *History) bool {
	return len(Unsettled(h))+len(strayEpisodes(h))+len(strayFollowers(h))+len(strayPools(h))+len(strayScheduled(h))+len(strayMembers(h)) == 0
}
