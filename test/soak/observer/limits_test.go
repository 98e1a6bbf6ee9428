package observer

import "testing"

// workload has a load, and takes its counts as pairs of a second and the replicas from then on.
func workload(class Class, load int, pairs ...int) *Object {
	o := &Object{Name: "app", Specs: []Spec{{Class: class, Max: 8}}, Triggers: []*Trigger{{Load: load}}}
	for i := 0; i < len(pairs); i += 2 {
		o.Counts = append(o.Counts, Count{At: at(pairs[i]), Replicas: pairs[i+1]})
	}
	return o
}

func TestSchedules(t *testing.T) {
	for name, tc := range map[string]struct {
		window Window
		counts []int
		stalls []Stall
		want   string
	}{
		"down at the start and up at the end": {Window{Max: 2}, []int{0, 4, 21, 2, 60, 4}, nil, ""},
		"a maximum is ignored":                {Window{Max: 2}, []int{0, 4}, nil, "was at 4 in a window that allows 0 to 2"},
		"it is applied late":                  {Window{Max: 2}, []int{0, 4, 40, 2, 60, 4}, nil, "was at 4"},
		"the core was down meanwhile":         {Window{Max: 2}, []int{0, 4, 40, 2, 60, 4}, []Stall{{From: at(19), To: at(39)}}, ""},
		"it is lifted early":                  {Window{Max: 2}, []int{0, 4, 21, 2, 58, 4}, nil, "was at 4"},
		"a minimum is ignored":                {Window{Min: 5, Max: 8}, []int{0, 4}, nil, "allows 5 to 8"},
		"a scale-out in a hold":               {Window{Max: 8, Hold: true}, []int{0, 2, 40, 6, 61, 4}, nil, ""},
		"a scale-in in a hold":                {Window{Max: 8, Hold: true}, []int{0, 6, 40, 4}, nil, "holds scale-in"},
		"off for good":                        {Window{}, []int{0, 4, 21, 0}, nil, "should be at 4"},
		"on again too late":                   {Window{}, []int{0, 4, 21, 0, 140, 4}, nil, "only 40s after"},
	} {
		h, _, _ := good()
		tc.window.From, tc.window.To = at(20), at(60)
		h.Scheduled, h.Windows, h.Stalls = []*Object{workload(Direct, 4, tc.counts...)}, []Window{tc.window}, tc.stalls
		wantFinding(t, name, Schedules(h), tc.want)
	}
}

func TestSchedulesOfJobs(t *testing.T) {
	for name, tc := range map[string]struct {
		window Window
		counts []int
		want   string
	}{
		"running Jobs finish":       {Window{Max: 2}, []int{0, 4, 50, 3, 61, 4}, ""},
		"one is started regardless": {Window{Max: 2}, []int{0, 4, 50, 3, 51, 4}, "went to 4 Jobs in a window that allows 2"},
		"the pool is refilled":      {Window{Min: 5, Max: 8}, []int{0, 4, 21, 5, 40, 4, 42, 5, 61, 4}, ""},
		"the pool stays short":      {Window{Min: 5, Max: 8}, []int{0, 4, 21, 5, 40, 4}, "stayed at 4 Jobs"},
	} {
		h, _, _ := good()
		tc.window.From, tc.window.To = at(20), at(60)
		h.Scheduled, h.Windows = []*Object{workload(Job, 4, tc.counts...)}, []Window{tc.window}
		wantFinding(t, name, Schedules(h), tc.want)
	}
}

func TestBudgets(t *testing.T) {
	for name, tc := range map[string]struct {
		class       Class
		prod, batch []int
		afterGap    bool
		want        string
	}{
		"the loser shrinks first":           {Direct, []int{0, 0, 21, 6}, []int{0, 8, 20, 2}, false, ""},
		"the winner grows first":            {Direct, []int{0, 0, 20, 6}, []int{0, 8, 21, 2}, false, "then had 14 of 8"},
		"a list gave the winner first":      {Direct, []int{0, 0, 20, 6}, []int{0, 8, 21, 2}, true, ""},
		"an HPA's step is taken back":       {HPA, []int{0, 0, 21, 6}, []int{0, 8, 20, 2, 22, 8, 23, 2}, false, ""},
		"an HPA's step stands":              {HPA, []int{0, 0, 21, 6}, []int{0, 8, 20, 2, 22, 8, 50, 2}, false, "then had 14 of 8"},
		"the watch of Jobs is behind":       {Job, []int{0, 0, 20, 6}, []int{0, 8, 21, 2}, false, ""},
		"running Jobs are not counted":      {Job, []int{0, 0, 20, 6}, []int{0, 8, 30, 2}, false, "then had 14 of 8"},
		"the sum is left too high":          {HPA, []int{0, 0, 110, 6}, []int{0, 8}, false, "6 above its capacity"},
		"the lower priority keeps too much": {Direct, []int{0, 4}, []int{0, 4}, false, "a lower priority has replicas"},
		"capacity is left unused":           {Direct, []int{0, 6}, []int{0, 1}, false, "wants 8 with 1 free"},
		"a member has more than it wants":   {Direct, []int{0, 7}, []int{0, 1}, false, "wants 6 with 0 free"},
	} {
		h, _, _ := good()
		prod, batch := workload(Direct, 6, tc.prod...), workload(tc.class, 8, tc.batch...)
		if tc.afterGap {
			prod.Counts[1].AfterGap, batch.Counts[1].AfterGap = true, true
		}
		h.Budgets = []*Budget{{Name: "gpus", Capacity: 8, Members: []Member{{prod, 1}, {batch, 0}}}}
		wantFinding(t, name, Budgets(h), tc.want)
	}
}
