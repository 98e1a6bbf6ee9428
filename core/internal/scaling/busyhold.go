package scaling

import (
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

// rankingTime is how long a scale-in may wait for deletion costs before that counts as a hold.
const rankingTime = 10 * time.Second

// BusyHold is the memory of a scale-in that waits for busy pods.
type BusyHold struct {
	// Since is when the wait began, in whole seconds. It is zero if there is none.
	Since time.Time
	// Kept is the count that busy pods keep. It is 0 during the short wait for deletion costs, and past the hold's limit.
	Kept int32
}

// Until is when the hold reaches its limit.
func (h BusyHold) Until(p Policy) time.Time { return h.Since.Add(p.BusyHold + time.Second) } // Since was rounded down

// Spares reports whether busy pods have made this decision higher than it would be.
func (d Decision) Spares() bool {
	return d.Reason == BusyPods || d.Reason == RankingPods || d.Reason == IdlePodsRemoved
}

// spareBusy is the last rule. It lets a scale-in go only as far as there are idle pods,
// until the hold's limit. The object's own maximum wins over it, unless a schedule has raised that.
func spareBusy(p Policy, o Observed, r Result, h BusyHold, now time.Time) (Decision, BusyHold) {
	switch {
	case p.BusyHold == 0 || !p.Class.Acts():
		return r.Decision, BusyHold{}
	case r.Replicas >= o.Replicas && !mayResume(o, r):
		return r.Decision, BusyHold{}
	case r.Replicas >= o.Replicas || o.Pods == nil:
		return r.Decision, h
	}
	most := max(p.Max, p.ownMax)
	keep, keepNow := min(o.Pods.Keep, most), min(o.Pods.KeepNow, most)
	if keepNow <= r.Replicas {
		return r.Decision, BusyHold{}
	}
	if h.Since.IsZero() {
		h.Since = now.Truncate(time.Second)
	}
	until := h.Until(p)
	if !now.Before(until) {
		return r.Decision, BusyHold{Since: h.Since}
	}
	if h.Kept = 0; keep > r.Replicas {
		h.Kept = keep
	} else if now.Sub(h.Since) > rankingTime {
		h.Kept = keepNow
	}
	switch {
	case keepNow < o.Replicas:
		return Decision{Replicas: keepNow, Reason: IdlePodsRemoved}, h
	case h.Kept >= o.Replicas:
		return Decision{o.Replicas, BusyPods, until}, h
	}
	return Decision{o.Replicas, RankingPods, until}, h
}

// mayResume reports whether a scale-in is only put off, as it is after a restart. The hold's time then runs on.
func mayResume(o Observed, r Result) bool {
	return r.Demand.Pending || o.Weighing || r.Reason == Stabilising || r.Reason == RateLimited || r.Reason == Settling
}

// hpaWillScaleIn reports whether the metrics ask the HPA for fewer replicas than there are.
func hpaWillScaleIn(p Policy, d Demand, o Observed, now time.Time) bool {
	if p.Class != keda.ClassHPA || o.Replicas <= p.Floor() {
		return false
	}
	if o.Replicas > p.Max {
		return true
	}
	return !d.Uncertain() && !p.PauseIn && !disabled(scaleInRules(p)) && hpaProposal(p, d, o, now).Replicas < o.Replicas
}
