package observer

import (
	"testing"
	"time"
)

func call(replica string, second int) Call {
	return Call{Replica: replica, Request: "POST /jobs", Began: at(second)}
}

func renewal(replica string, term, second int) Renewal {
	return Renewal{Call: call(replica, second), Answered: at(second).Add(time.Millisecond), Term: term}
}

func TestLeaders(t *testing.T) {
	released := renewal("a", 0, 12)
	released.Released = true
	for name, tc := range map[string]struct {
		then  []Renewal // after a's renewal in second 10
		write Call
		want  string
	}{
		"the leader writes":                  {nil, call("a", 19), ""},
		"the standby writes":                 {nil, call("b", 11), "b: sent POST /jobs in term 0, which is a's"},
		"a write before the first term":      {nil, call("a", 9), "while nobody held"},
		"a write on an expired Lease":        {nil, call("a", 26), "had expired"},
		"the successor writes":               {[]Renewal{renewal("b", 1, 25)}, call("b", 26), ""},
		"the old leader wakes and writes":    {[]Renewal{renewal("b", 1, 25)}, call("a", 26), "in term 1, which is b's"},
		"a write that began before a freeze": {[]Renewal{renewal("b", 1, 25)}, call("a", 11), ""},
		"the old leader leads again":         {[]Renewal{renewal("b", 1, 25), renewal("a", 2, 40)}, call("a", 41), ""},
		"the Lease is taken early":           {[]Renewal{renewal("b", 1, 24)}, call("b", 26), "took the Lease 14s after a"},
		"the Lease is handed over":           {[]Renewal{released, renewal("b", 1, 13)}, call("b", 14), ""},
		"a write after giving it up":         {[]Renewal{released}, call("a", 13), "while nobody held"},
	} {
		h := &History{Renewals: append([]Renewal{renewal("a", 0, 10)}, tc.then...), Writes: []Call{tc.write}}
		wantFinding(t, name, Leaders(h), tc.want)
	}
}

func TestFailovers(t *testing.T) {
	for name, tc := range map[string]struct {
		stall Stall
		want  string
	}{
		"in time":        {Stall{From: at(0), Due: at(20), To: at(16)}, ""},
		"late":           {Stall{From: at(0), Due: at(20), To: at(30)}, "10s later than it should"},
		"a busy machine": {Stall{From: at(0), To: at(30), Slow: true}, ""},
	} {
		wantFinding(t, name, Failovers(&History{Stalls: []Stall{tc.stall}, Lag: 5 * time.Second}), tc.want)
	}
}

func TestRights(t *testing.T) {
	for second, want := range map[int]string{10: "a: was forbidden to POST /jobs", 32: "", 60: "forbidden"} {
		h := &History{Forbidden: []Call{call("a", second)}, Stalls: []Stall{{From: at(20), To: at(30), APIServer: true}}, Lag: 5 * time.Second}
		wantFinding(t, at(second).String(), Rights(h), want)
	}
}

func TestReads(t *testing.T) {
	killed, frozen := []Outage{{Replica: "a", From: at(20), To: at(21)}}, []Outage{{Replica: "a", From: at(20), To: at(35), Backoff: true}}
	for name, tc := range map[string]struct {
		replica string
		second  int
		outages []Outage
		stalls  []Stall
		want    string
	}{
		"from a ready replica":                 {"a", 20, nil, nil, "a read from a failed: 500"},
		"from one that is being killed":        {"a", 20, killed, nil, ""},
		"from one that is ready again":         {"a", 25, killed, nil, "from a failed"},
		"from one that has just thawed":        {"a", 40, frozen, nil, ""},
		"from one that thawed long ago":        {"a", 50, frozen, nil, "from a failed"},
		"from the other during a freeze":       {"b", 25, frozen, nil, "from b failed"},
		"while nobody leads":                   {"b", 25, nil, []Stall{{From: at(20), To: at(36), CoreEnded: at(20)}}, "from b failed"},
		"from a replica with no API server":    {"b", 25, nil, []Stall{{From: at(20), To: at(30), APIServer: true}}, "from b failed"},
		"through an API server that is down":   {"", 25, nil, []Stall{{From: at(20), To: at(30), APIServer: true}}, ""},
		"through a Service with a frozen one":  {"", 25, frozen, nil, ""},
		"through a Service that has let it go": {"", 50, frozen, nil, "from the API server failed"},
		"on a machine that is too busy":        {"a", 25, nil, []Stall{{From: at(24), To: at(26), Slow: true}}, ""},
	} {
		read := FailedRead{Replica: tc.replica, Began: at(tc.second), Ended: at(tc.second + 1), Error: "500"}
		wantFinding(t, name, Reads(&History{FailedReads: []FailedRead{read}, Outages: tc.outages, Stalls: tc.stalls, Lag: 5 * time.Second}), tc.want)
	}
}

func TestAFaultTakesThePlaceOfSlowness(t *testing.T) {
	var h History
	for _, s := range []Stall{{From: at(1), To: at(2), Slow: true}, {From: at(12), To: at(13), Slow: true}, {From: at(10), To: at(20)}, {From: at(19), To: at(21), Slow: true}} {
		h.AddStall(s)
	}
	if got := h.before(at(22), 11*time.Second); len(h.Stalls) != 2 || !got.Equal(at(0)) {
		t.Errorf("11 s of work before second 22 began at %v, with the stalls %v", got, h.Stalls)
	}
}
