package observer

import (
	"fmt"
	"slices"
	"time"
)

// leaseDuration is how long a Lease lasts after a renewal.
const leaseDuration = 15 * time.Second

// A Call is a request of one replica to the API server. Began is when its headers reached the replica's proxy.
type Call struct {
	Replica string
	// Request is the method and the path.
	Request string
	Began   time.Time
}

// A Renewal is a write of the Lease that the API server accepted. The first of a term is its acquisition.
type Renewal struct {
	Call
	Answered time.Time
	// Term is the Lease's leaseTransitions.
	Term int
	// Released says that the replica gave the Lease up.
	Released bool
}

func (c Call) finding(format string, args ...any) string {
	return fmt.Sprintf("%s %s: %s", c.Began.Format("15:04:05.000"), c.Replica, fmt.Sprintf(format, args...))
}

// Leaders holds that terms do not overlap, and that each write began in a term of its replica's.
//
// A write that began in time and ended late is allowed, since a replica that is frozen cannot withdraw it.
// One that began late is not, even if the API server refused it.
func Leaders(h *History) (found []string) {
	for i := 1; i < len(h.Renewals); i++ {
		old, next := h.Renewals[i-1], h.Renewals[i]
		if waited := next.Began.Sub(old.Began); next.Replica != old.Replica && !old.Released && !next.Released && waited < leaseDuration {
			found = append(found, next.finding("took the Lease %s after %s had renewed it", waited.Round(time.Millisecond), old.Replica))
		}
	}
	for _, w := range h.Writes {
		answered, _ := slices.BinarySearchFunc(h.Renewals, w.Began, func(r Renewal, at time.Time) int { return r.Answered.Compare(at) })
		switch lease := last(h.Renewals[:answered]); {
		case answered == 0 || lease.Released:
			found = append(found, w.finding("sent %s while nobody held the Lease", w.Request))
		case lease.Replica != w.Replica:
			found = append(found, w.finding("sent %s in term %d, which is %s's", w.Request, lease.Term, lease.Replica))
		case w.Began.Sub(lease.Began) > leaseDuration:
			found = append(found, w.finding("sent %s on a Lease of term %d that had expired", w.Request, lease.Term))
		}
	}
	return found
}

// Failovers holds that some replica leads again as soon after each fault as the docs say.
func Failovers(h *History) (found []string) {
	for _, s := range h.Stalls {
		if late := s.To.Sub(s.Due); !s.Due.IsZero() && late > h.Lag {
			found = append(found, fmt.Sprintf("%s a replica led again %s later than it should", s.To.Format("15:04:05.000"), late.Round(time.Second)))
		}
	}
	return found
}

// Rights holds that the chart's roles allow every request. An API server that has just started does not know them yet.
func Rights(h *History) (found []string) {
	for _, c := range h.Forbidden {
		if !h.nearAPIServerStall(c.Began, c.Began) {
			found = append(found, c.finding("was forbidden to %s", c.Request))
		}
	}
	return found
}
