package observer

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func at(second int) time.Time { return time.Date(2026, 1, 1, 12, 0, second, 0, time.UTC) }

func step(second, from, to int) Event {
	return Event{Time: at(second), Type: stepType(from, to), From: from, To: to}
}

// good is a workload that goes from 1 to 4, holds through an outage from second
// 20 to 100, and goes to 2; and a ScaledJob that runs three Jobs, two at a time.
func good() (h *History, web, render *Object) {
	web = &Object{
		Name:     "web",
		Specs:    []Spec{{At: at(0), Generation: 1, Class: Direct, Max: 5}},
		Triggers: []*Trigger{{Load: 2, Answers: []Answer{{at(9), 4}, {at(20), 4}, {at(100), 2}}}},
		Counts:   []Count{{At: at(0), Replicas: 1}, {At: at(10), Replicas: 4}, {At: at(101), Replicas: 2}},
		Statuses: []Status{{At: at(1), Ready: "True"}, {At: at(25), Ready: "False"}, {At: at(100), Ready: "True"}},
		Events: []Event{
			{Time: at(1), Type: "scaledobject.created"},
			{Time: at(1), Type: "scaledobject.ready"},
			step(10, 1, 4),
			{Time: at(25), Type: "scaledobject.failed"},
			{Time: at(100), Type: "scaledobject.ready"},
			step(101, 4, 2),
			{Time: at(200), Type: "scaledobject.removed"},
		},
	}
	render = &Object{
		Name:     "render",
		Specs:    []Spec{{At: at(0), Generation: 1, Class: Job, Max: 2}},
		Triggers: []*Trigger{{Load: 9}},
		Statuses: []Status{{At: at(1), Ready: "True"}},
		Jobs:     []JobChange{{at(2), "a", Created}, {at(2), "b", Created}, {at(30), "a", Finished}, {at(31), "c", Created}},
		Events: []Event{
			{Time: at(1), Type: "scaledjob.created"},
			{Time: at(1), Type: "scaledjob.ready"},
			{Time: at(2), Type: "scaledjob.jobs.created", Count: 2},
			{Time: at(31), Type: "scaledjob.jobs.created", Count: 1},
			{Time: at(200), Type: "scaledjob.removed"},
		},
	}
	idle := Resources{Goroutines: 200, Files: 12, HeapKiB: 9000}
	return &History{Objects: []*Object{web, render}, Calm: at(100), Before: idle, After: idle, Lag: 5 * time.Second, SettleWithin: 30 * time.Second}, web, render
}

func TestAGoodHistoryBreaksNoRule(t *testing.T) {
	h, _, _ := good()
	for _, rule := range Rules {
		if found := rule.Check(h); len(found) > 0 {
			t.Errorf("%s: %q", rule.Name, found)
		}
	}
}

func TestEachRuleTellsABrokenPromiseFromAnExcusedOne(t *testing.T) {
	var h *History
	var web, render *Object
	dip := func(second, to int) { web.Counts = slices.Insert(web.Counts, 2, Count{At: at(second), Replicas: to}) }
	lose := func(o *Object, i int) { o.Events = slices.Delete(o.Events, i, i+1) }
	lower := func(second int) {
		web.Specs = append(web.Specs, Spec{At: at(second), Generation: 2, Class: Direct, Max: 1})
	}
	// Both counters of a formula jump by 30 in second 60, and the backlog stays at 4.
	formula := func(doneReadAt int) {
		web.Formula, web.Triggers = true, []*Trigger{
			{Load: 32, Answers: []Answer{{at(9), 4}, {at(60), 34}, {at(100), 32}}},
			{Load: 30, Answers: []Answer{{at(9), 0}, {at(doneReadAt), 0}, {at(60), 30}, {at(100), 30}}},
		}
	}
	// putBack has the load end in second 100, and a replica come back and go again after the scale to zero.
	putBack := func(second, goneAt int, statuses ...HPAStatus) {
		formula(58)
		web.Triggers[0].Answers[2].Load, web.Counts[2].Replicas, web.HPAStatuses = 30, 0, statuses
		web.Counts = append(web.Counts, Count{At: at(second), Replicas: 1}, Count{At: at(goneAt)})
	}
	freeze := func(from, to int) { h.Outages = []Outage{{From: at(from), To: at(to)}} }
	kill := func(second int) { h.Stalls = []Stall{{From: at(second), To: at(second + 3), CoreEnded: at(second)}} }

	for name, tc := range map[string]struct {
		rule   func(*History) []string
		change func()
		want   string // empty if the rule holds
	}{
		"a step down in an outage":         {Scaling, func() { dip(60, 3) }, "from 4 to 3, though no recent answer to trigger 0"},
		"a failure taken for zero at once": {Scaling, func() { dip(21, 0) }, "from 4 to 0, though no recent answer"},
		"a step down on one trigger of two": {Scaling, func() {
			web.Triggers = append(web.Triggers, &Trigger{Answers: []Answer{{at(20), 0}}})
		}, "no recent answer to trigger 1"},
		"a step down to the fallback":         {Scaling, func() { web.Specs[0].Fallback = 3; dip(60, 3) }, ""},
		"a step down past the fallback":       {Scaling, func() { web.Specs[0].Fallback = 3; dip(60, 2) }, "from 4 to 2"},
		"a step that a frozen core made late": {Scaling, func() { h.Stalls = []Stall{{From: at(101), To: at(160)}}; web.Counts[2].At = at(161) }, ""},
		"a step above the maximum":            {Scaling, func() { web.Counts[1].Replicas = 6 }, "outside 0 to 5"},
		"a step below the minimum":            {Scaling, func() { web.Specs[0].Min = 3 }, "outside 3 to 5"},
		"a maximum lowered a moment ago":      {Scaling, func() { lower(99) }, ""},
		"a maximum lowered long ago":          {Scaling, func() { lower(50) }, "outside 0 to 1"},
		"a dry run that scales":               {Scaling, func() { web.Specs[0].Class = None }, "in a dry run"},

		"a formula that follows its rounds":    {Formulas, func() { formula(58) }, ""},
		"a formula on a fresh and a stale one": {Formulas, func() { formula(58); dip(61, 5) }, "from 4 to 5, which no one round"},
		"a jump in the middle of a round":      {Formulas, func() { formula(60); dip(61, 5) }, ""},
		"a formula that drops in an outage":    {Formulas, func() { formula(58); dip(40, 0) }, "from 4 to 0, which no one round"},
		"a formula's step down is its own":     {Scaling, func() { formula(58) }, ""},

		"a replica that the HPA put back": {Formulas, func() { putBack(102, 103, HPAStatus{at(102), at(102), 1}) }, ""},
		"one that Bellows put back":       {Formulas, func() { putBack(102, 103) }, "from 0 to 1"},
		"one that came back much later":   {Formulas, func() { putBack(108, 109, HPAStatus{at(108), at(108), 1}) }, "from 0 to 1"},
		"one held by a frozen replica":    {Formulas, func() { putBack(108, 109, HPAStatus{at(108), at(108), 1}); freeze(95, 107) }, ""},
		"one long after a freeze":         {Formulas, func() { putBack(118, 119, HPAStatus{at(118), at(118), 1}); freeze(95, 107) }, "from 0 to 1"},
		"one after a later freeze":        {Formulas, func() { putBack(118, 119, HPAStatus{at(118), at(118), 1}); freeze(107, 117) }, "from 0 to 1"},
		"one that was left running":       {Formulas, func() { putBack(102, 109, HPAStatus{at(102), at(102), 1}) }, "from 0 to 1"},

		"a maximum ignored in an outage":  {Maximums, func() { lower(50) }, "still at 4, and the maximum is 1"},
		"a maximum obeyed in an outage":   {Maximums, func() { lower(50); dip(55, 1); web.Counts = web.Counts[:3] }, ""},
		"a maximum that is new":           {Maximums, func() { lower(90) }, ""},
		"a maximum that a pause outranks": {Maximums, func() { lower(50); web.Specs[1].PausedAt = 4 }, ""},

		"a running Job deleted": {Jobs, func() { render.Jobs[2].Change = Killed }, "a was deleted while it ran"},
		"a Job too many":        {Jobs, func() { render.Jobs = slices.Delete(render.Jobs, 2, 3) }, "c makes 3, and the maximum is 2"},

		"a wrong count":         {Settling, func() { web.Triggers[0].Load = 0 }, "left at 2, and should be at 0"},
		"a wrong count of Jobs": {Settling, func() { render.Jobs = render.Jobs[:3] }, "left at 1, and should be at 2"},
		"a wrong dry run":       {Settling, func() { web.Specs[0].Class = None }, "left at 0, and should be at 2"},
		"a late count":          {Settling, func() { web.Counts[2].At = at(140) }, "only 40s after the last fault"},
		"a stuck condition":     {Settling, func() { web.Statuses = web.Statuses[:2] }, "left with Ready=False"},
		"a stuck fallback":      {Settling, func() { web.Statuses[2].Fallback = true }, "left in fallback"},

		"a lost step":              {Events, func() { lose(web, 2) }, "lacks workload.scaling.scaleout from 1 to 4"},
		"a lost step of an HPA":    {Events, func() { web.Specs[0].Class = HPA; lose(web, 5) }, "no step from 4 to 2"},
		"a step lost to a kill":    {Events, func() { kill(11); lose(web, 2) }, ""},
		"a step lost long before":  {Events, func() { kill(60); lose(web, 2) }, "no step from 1 to 4"},
		"a lost condition":         {Events, func() { lose(web, 3) }, "lacks scaledobject.failed"},
		"a lost edit":              {Events, func() { lower(150) }, "lacks scaledobject.updated"},
		"a lost deletion":          {Events, func() { lose(render, 4) }, "lacks scaledjob.removed"},
		"a lost batch":             {Events, func() { lose(render, 3) }, "heard of 2 Jobs, of at least 3"},
		"two events change places": {Events, func() { web.Events[2], web.Events[3] = web.Events[3], web.Events[2] }, "arrived behind the later"},

		"leaked goroutines":   {Leaks, func() { h.After.Goroutines += 30 }, "goroutines went from 200 to 230"},
		"leaked files":        {Leaks, func() { h.After.Files += 30 }, "file descriptors"},
		"a leaked child":      {Leaks, func() { h.After.Children++ }, "child processes"},
		"a leaked connection": {Leaks, func() { h.After.SourceConnections++ }, "source connections"},
		"leaked heap":         {Leaks, func() { h.After.HeapKiB *= 2 }, "heap"},
	} {
		h, web, render = good()
		tc.change()
		if got := strings.Join(tc.rule(h), "\n"); !strings.Contains(got, tc.want) || (tc.want == "" && got != "") {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
