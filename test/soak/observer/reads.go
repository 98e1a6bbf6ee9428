package observer

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A FailedRead is a request for a metric whose source is healthy, which got an error or a wrong value.
type FailedRead struct {
	// Replica was among the Service's ready endpoints when it was asked. It is empty for a read through the API server.
	Replica      string
	Began, Ended time.Time
	Error        string
}

// An Outage is a time in which a replica was among the ready endpoints and could not answer: it was dead or frozen
// and no probe had shown that yet, or its plugin was. A replica that is cut off or stopping has none.
type Outage struct {
	Replica  string
	From, To time.Time
	// Backoff says that the replica ran on, and may wait before it reads a trigger that failed meanwhile.
	Backoff bool
}

// Reads holds that every ready replica answers, and so does the API server, unless the Service may have chosen one in an outage.
func Reads(h *History) (found []string) {
	for _, r := range h.FailedReads {
		direct := r.Replica != ""
		hit := func(o Outage) bool {
			// The API server takes a moment to find an aggregated API available again.
			since := r.Began
			if o.Backoff || !direct {
				since = h.before(r.Began, 2*h.Lag)
			}
			return (!direct || o.Replica == r.Replica) && r.Ended.After(o.From) && since.Before(o.To)
		}
		starved := func(s Stall) bool { return s.Slow && r.Ended.After(s.From) && r.Began.Before(s.To.Add(h.Lag)) }
		if slices.ContainsFunc(h.Outages, hit) || slices.ContainsFunc(h.Stalls, starved) || (!direct && h.nearAPIServerStall(r.Began, r.Ended)) {
			continue
		}
		found = append(found, fmt.Sprintf("%s a read from %s failed: %s", r.Began.Format("15:04:05.000"), cmp.Or(r.Replica, "the API server"), r.Error))
	}
	return found
}
