package scaling

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Activity is the Active condition and lastActiveTime. The time moves only when
// activity starts or ends, so that a steady state writes nothing.
type Activity struct {
	Status     metav1.ConditionStatus
	LastActive time.Time
	// StoredAsleep says that Status is a stored False from outside any cooldown, and has not been checked against the workload yet.
	StoredAsleep bool
	// seenAwake says that the workload has been seen idle and awake since it last slept.
	seenAwake bool
}

// Next returns the activity after a look at the demand.
func (a Activity) Next(d Demand, now time.Time) Activity {
	switch {
	case d.Active && a.Status != metav1.ConditionTrue:
		a.Status, a.LastActive = metav1.ConditionTrue, now
	case d.Active, d.Pending, a.Status == metav1.ConditionFalse:
	case d.Failing || d.Held:
		if a.Status == metav1.ConditionTrue && a.LastActive.IsZero() {
			a.LastActive = now
		}
		a.Status = metav1.ConditionUnknown
	case a.Status != metav1.ConditionTrue && a.LastActive.IsZero():
		a.Status = metav1.ConditionFalse
	default:
		// Work may have gone on through an outage or a restart, so the cooldown starts here.
		a.Status, a.LastActive = metav1.ConditionFalse, now
	}
	return a
}

// ofWorkload is Next, and also gives a whole cooldown to a workload that is found
// awake with no record of its activity: it may have had work a moment ago.
// For a new object, a stated initial cooldown takes that place.
func (a Activity) ofWorkload(p Policy, d Demand, replicas int32, now time.Time) Activity {
	isNew := a.Status != metav1.ConditionFalse || now.Before(p.initialCooldownEnd())
	a = a.Next(d, now)
	if a.StoredAsleep && (d.Active || !d.Uncertain()) {
		// A wake is written before its status, and the leader may have ended between the two.
		if a.StoredAsleep = false; !d.Active && p.sleeps() && replicas > p.idleCount() {
			a.LastActive = now
		}
	}
	switch {
	case p.Schedule.Min != nil && p.Min > 0:
		a.seenAwake = true // the schedule is why it is awake
	case replicas <= p.idleCount() || !p.sleeps():
		a.seenAwake = false
	case a.seenAwake || d.Active || d.Uncertain():
	default:
		a.seenAwake = true
		if a.LastActive.IsZero() && (!isNew || p.InitialCooldown == nil) {
			a.LastActive = now
		}
	}
	return a
}
