package observer

import (
	"slices"
	"testing"
)

func TestEventsAreHeldAgainstWhatHappened(t *testing.T) {
	var h *History
	var web, render *Object
	hear := func(second int, e Event) {
		e.Time = at(second)
		web.Events = append(web.Events, e)
		slices.SortStableFunc(web.Events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	}
	// report has the status list an episode from second 12 to second 25.
	report := func(episode string) {
		web.Statuses = slices.Insert(web.Statuses, 1, Status{At: at(12), Ready: "True", Episodes: []string{episode}})
	}
	told := func(episode string, e Event) { report(episode); hear(12, e) }
	exceeded, refused := Event{Type: "workload.scaling.maxreplicas", Max: 5, Wanted: 9}, Event{Type: "scaledobject.authentication.failed"}
	started, limited := Event{Type: "workload.schedule.started"}, Event{Type: "workload.budget.limited", Wanted: 4, Granted: 3}
	schedule := func(from, to int) {
		h.Objects, h.Scheduled, h.Windows = nil, []*Object{web}, []Window{{From: at(from), To: at(to)}}
	}
	budget := func(capacity int) {
		h.Objects, h.Budgets = nil, []*Budget{{Capacity: capacity, Members: []Member{{Object: web}}}}
	}
	hold := func(busy ...*Span) {
		told("busyPods", Event{Type: "workload.busyhold.started", From: 4, To: 1})
		h.Objects, h.Pools = nil, []*Pool{{Object: *web, Busy: busy}}
	}
	apiServerStart := Stall{From: at(5), To: at(11), APIServer: true}
	// unheardStep has an HPA take a workload that was once at 0 from 4 to 2, with no event.
	unheardStep := func(statuses ...HPAStatus) {
		web.Specs[0].Class, web.Counts[0].Replicas, web.Events[2], web.HPAStatuses = HPA, 0, step(10, 0, 4), statuses
		web.Events = slices.Delete(web.Events, 5, 6)
	}
	// standing has a ScaledJob with a load of 1 and a maximum of 2 report an excess, in a window with that minimum.
	standing := func(minimum int) {
		h.Objects, h.Scheduled, h.Windows = nil, []*Object{render}, []Window{{From: at(30), To: at(60), Min: minimum}}
		render.Triggers[0].Answers = []Answer{{at(39), 1}}
		render.Statuses = append(render.Statuses, Status{At: at(40), Ready: "True", Episodes: []string{"maxReplicas"}})
		render.Events = slices.Insert(render.Events, 4, Event{Time: at(40), Type: exceeded.Type, Max: 2, Wanted: 3})
	}
	kill := func() { h.Stalls = []Stall{{From: at(11), To: at(27), CoreEnded: at(11)}} }

	for name, tc := range map[string]struct {
		rule   func(*History) []string
		change func()
		want   string
	}{
		"a step that never was":             {Invented, func() { hear(50, step(0, 4, 3)) }, "from 4 to 3 tells of no change"},
		"a step from a count never had":     {Invented, func() { web.Events[2].From = 3 }, "nothing gave cause"},
		"a step of the wrong type":          {Invented, func() { web.Events[2].Type = "workload.scalefromzero" }, "nothing gave cause"},
		"a step told twice":                 {Invented, func() { kill(); hear(28, step(0, 1, 4)) }, "had its event"},
		"an HPA's step told by two leaders": {Invented, func() { web.Specs[0].Class = HPA; kill(); hear(28, step(0, 1, 4)) }, ""},
		"a new leader repeats a condition":  {Invented, func() { hear(60, Event{Type: "scaledobject.failed"}) }, "scaledobject.failed tells of no change"},
		"a second creation":                 {Invented, func() { hear(60, Event{Type: "scaledobject.created"}) }, "created tells of no change"},
		"an edit that nobody made":          {Invented, func() { hear(60, Event{Type: "scaledobject.updated", Generation: 2}) }, "updated tells of no change"},
		"an unknown type":                   {Invented, func() { hear(60, Event{Type: "scaledobject.exploded"}) }, "exploded"},
		"a failure with no refusal":         {Invented, func() { hear(60, Event{Type: scalingFailed}) }, "nothing gave cause"},
		"Jobs that never were":              {Invented, func() { render.Events[2].Count = 3 }, "heard of 4 Jobs, and there were 3"},
		"a change that a broken watch missed": {Invented, func() {
			h.Stalls = []Stall{{From: at(50), To: at(59), APIServer: true}}
			hear(60, Event{Type: "scaledobject.paused"})
		}, ""},

		"demand above the maximum":      {Invented, func() { web.Triggers[0].Answers[0].Load = 9; told("maxReplicas", exceeded) }, ""},
		"demand within the maximum":     {Invented, func() { told("maxReplicas", exceeded) }, "nothing gave cause for workload.scaling.maxreplicas"},
		"standing Jobs above it":        {Invented, func() { standing(2) }, ""},
		"standing Jobs within it":       {Invented, func() { standing(1) }, "nothing gave cause for workload.scaling.maxreplicas"},
		"Jobs made during the deletion": {Invented, func() { h.Deleting, render.Events[3].Count = at(30), 3 }, ""},
		"a step during the deletion":    {Invented, func() { h.Deleting = at(110); hear(111, step(0, 2, 3)) }, ""},
		"one just before it":            {Invented, func() { h.Deleting = at(112); hear(111, step(0, 2, 3)) }, "from 2 to 3 tells of no change"},
		"a refused login": {Invented, func() {
			web.Triggers[0].Refusals = append(web.Triggers[0].Refusals, at(11))
			told("loginRefused/0", refused)
		}, ""},
		"a login that was taken":      {Invented, func() { told("loginRefused/0", refused) }, "nothing gave cause"},
		"one taken at a restart":      {Invented, func() { told("loginRefused/0", refused); h.Stalls = []Stall{apiServerStart} }, "nothing gave cause"},
		"a window that began":         {Invented, func() { schedule(11, 24); told("schedule/hours/0", started) }, ""},
		"a window still to come":      {Invented, func() { schedule(20, 24); told("schedule/hours/0", started) }, "nothing gave cause"},
		"a window ended early":        {Invented, func() { schedule(11, 40); report("schedule/hours/0"); hear(25, Event{Type: "workload.schedule.ended"}) }, "nothing gave cause"},
		"a budget that is short":      {Invented, func() { budget(3); told("budget/a/b", limited) }, ""},
		"a budget with room":          {Invented, func() { budget(4); told("budget/a/b", limited) }, "nothing gave cause"},
		"a hold for two busy pods":    {Invented, func() { hold(&Span{Pod: "a"}, &Span{Pod: "b"}) }, ""},
		"a hold for a pod that stays": {Invented, func() { hold(&Span{Pod: "a"}) }, "nothing gave cause"},

		"a step that the HPA's status shows": {Events, func() { unheardStep(HPAStatus{at(101), at(101), 2}) }, "no step from 4 to 2"},
		"one that it never showed":           {Events, func() { unheardStep() }, ""},
		"one that it showed for a moment":    {Events, func() { unheardStep(HPAStatus{at(101), at(101), 2}, HPAStatus{At: at(102)}) }, ""},
		"one that was Bellows' own":          {Events, func() { unheardStep(); h.Writes = []Call{{Request: "PUT /web/scale", Began: at(100)}} }, "no step from 4 to 2"},
		"one that beat Bellows' own": {Events, func() {
			unheardStep()
			h.Writes = []Call{{Request: "PUT /web/scale", Began: at(100)}}
			h.Conflicts = h.Writes
		}, ""},
		"a step while the objects are deleted": {Events, func() { h.Deleting = at(110); hear(111, step(0, 2, 3)) }, ""},

		"an HPA's step told again after a kill": {Events, func() { web.Specs[0].Class = HPA; web.Counts[1].At = at(2); kill(); hear(28, step(0, 1, 4)) }, ""},
		"one told again with no kill":           {Events, func() { web.Specs[0].Class = HPA; hear(28, step(0, 1, 4)) }, "no step from 4 to 1"},

		"a lost maxreplicas":        {Events, func() { report("maxReplicas") }, "lacks workload.scaling.maxreplicas"},
		"one lost to a kill":        {Events, func() { report("maxReplicas"); kill() }, ""},
		"a lost refusal":            {Events, func() { report("loginRefused/0") }, "lacks scaledobject.authentication.failed"},
		"a lost end of a limit":     {Events, func() { told("budget/a/b", limited) }, "lacks workload.budget.restored"},
		"a lost hold":               {Events, func() { report("busyPods") }, "lacks workload.busyhold.started"},
		"a lost reference":          {Events, func() { web.Logins = []string{"a"} }, "lacks scaledobject.authentication.referenced"},
		"a window never reported":   {Events, func() { schedule(20, 60) }, "never reported the window"},
		"an excess never reported":  {Settling, func() { web.Triggers[0].Load, web.Specs[0].Max = 9, 2 }, "maxreplicas reported=false"},
		"an excess that never ends": {Settling, func() { web.Statuses[2].Episodes = []string{"maxReplicas"} }, "maxreplicas reported=true"},
		"a refusal that never ends": {Settling, func() { web.Statuses[2].Episodes = []string{"loginRefused/0"} }, "reporting a refused login"},

		"a type that was never sent": {Coverage, func() { h.RequiredTypes, h.Heard = []string{"a", "b"}, map[string]int{"a": 1} }, "there was no b"},
		"a leak on the standby":      {Leaks, func() { h.StandbyAfter.Goroutines = 30 }, "the standby's goroutines"},
	} {
		h, web, render = good()
		tc.change()
		wantFinding(t, name, tc.rule(h), tc.want)
	}
}

func TestScripts(t *testing.T) {
	kill := func(second int) []Stall {
		return []Stall{{From: at(second), To: at(second + 16), CoreEnded: at(second)}}
	}
	for name, tc := range map[string]struct {
		heard       []int
		stalls      []Stall
		needsLeader bool
		want        string
	}{
		"once":                             {[]int{51}, nil, false, ""},
		"never":                            {nil, nil, false, "the sink lacks paused"},
		"twice":                            {[]int{51, 52}, nil, false, "came twice"},
		"with no action":                   {[]int{20, 51}, nil, false, "nothing gave cause"},
		"lost to a kill":                   {nil, kill(51), false, ""},
		"lost long before a kill":          {nil, kill(90), false, "lacks"},
		"lost by the next leader":          {nil, kill(45), false, "lacks"},
		"an edit that no leader saw":       {nil, kill(45), true, ""},
		"repeated by the following leader": {[]int{51, 70}, kill(52), false, ""},
	} {
		h, _, _ := good()
		script := &Script{Actions: []*Action{{From: at(50), To: at(100), Types: []string{"paused"}, NeedsLeader: tc.needsLeader}}}
		for _, second := range tc.heard {
			script.Events = append(script.Events, Event{Time: at(second), Type: "paused"})
		}
		h.Scripts, h.Stalls = []*Script{script}, tc.stalls
		wantFinding(t, name, Scripts(h), tc.want)
	}
}
