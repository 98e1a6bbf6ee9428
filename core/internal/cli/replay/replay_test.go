package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/replay/trace"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/budget"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/schedule"
)

const (
	direct = "bellows.dev/autoscaler-class: direct"
	lead   = ", bellows.dev/forecast-lead: 10m"
	prompt = "advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}}"
)

var (
	monday = time.Date(2027, 3, 8, 0, 0, 0, 0, time.UTC)
	gap    = math.NaN()
)

func must[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// object has one trigger with a target of 10, and one value for each minute.
func object(t testing.TB, name, annotations, spec string, values ...float64) Object {
	t.Helper()
	so := must[*keda.ScaledObject](t, fmt.Sprintf("{metadata: {name: %s, annotations: {%s}}, spec: {scaleTargetRef: {name: web}, triggers: [{type: queue, name: q}], %s}}", name, annotations, spec))
	return Object{ScaledObject: so, Class: so.Class(""), FormulaCapacity: 10, Triggers: []Trigger{{
		Type: autoscalingv2.AverageValueMetricType, Metrics: []Metric{{Name: "s0-queue", Target: 10, Capacity: 10, Series: trace.Even(monday, time.Minute, values)}},
	}}}
}

func run(t testing.TB, s Scenario, skip, startup time.Duration) []Result {
	t.Helper()
	results, err := Run(t.Context(), s, Options{Start: monday.Add(skip), End: s.Objects[0].Triggers[0].Metrics[0].Series.End(), Startup: startup})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// steps writes each as seconds=replicas.
func steps(r Result) string {
	var text []string
	for _, s := range r.Steps {
		text = append(text, fmt.Sprintf("%g=%d", s.Time.Sub(monday).Seconds(), s.Replicas))
	}
	return strings.Join(text, " ")
}

func TestSteps(t *testing.T) {
	for name, tc := range map[string]struct {
		annotations, spec string
		values            []float64
		want              string
	}{
		"it starts at the count that is needed":   {direct, "", []float64{50, 50}, "0=5"},
		"a wake waits for a poll":                 {direct, "pollingInterval: 45", []float64{0, 50, 50}, "0=0 90=5"},
		"a cooldown ends between two polls":       {direct, "cooldownPeriod: 100", []float64{50, 0, 0, 0}, "0=5 160=0"},
		"scale-in waits for the window":           {direct, "", []float64{50, 10, 10, 10, 10, 10, 10}, "0=5 330=1"},
		"a gap holds the count":                   {direct, "cooldownPeriod: 1, " + prompt, []float64{50, gap, gap, 20}, "0=5 180=2"},
		"a long gap starts the fallback":          {direct, "fallback: {failureThreshold: 3, replicas: 8}", []float64{50, gap, gap, gap}, "0=5 150=8"},
		"a pause holds":                           {direct + ", autoscaling.keda.sh/paused-replicas: '2'", "", []float64{50, 90}, "0=2"},
		"an HPA doubles at most, or goes to four": {"", "", []float64{0, 200, 200, 200}, "0=0 60=1 75=4 90=8 105=16 120=20"},
		"with a behavior it may also add four":    {"", prompt, []float64{10, 200, 200, 30}, "0=1 60=5 75=10 90=20 180=3"},
		"an HPA holds in a gap":                   {"", prompt, []float64{50, gap, gap, 20}, "0=5 180=2"},
		"an HPA keeps to the maximum":             {"", "maxReplicaCount: 6", []float64{50, 500}, "0=5 60=6"},
		"a formula applies":                       {direct, "advanced: {scalingModifiers: {formula: 2 * q, target: '10'}}", []float64{10, 50}, "0=2 60=10"},
	} {
		if got := steps(run(t, Scenario{Objects: []Object{object(t, "web", tc.annotations, tc.spec, tc.values...)}}, 0, 0)[0]); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestTheFigures(t *testing.T) {
	o := object(t, "web", direct, "cooldownPeriod: 60, "+prompt, 0, 35, 35, 60, gap, 60, 0, 0)
	r := run(t, Scenario{Objects: []Object{o}}, 0, 90*time.Second)[0]
	if got, want := steps(r), "0=0 60=4 180=6 360=1 420=0"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	// 3.5 replicas are missing for 90 s, and 2 for the minute before the gap. The load is 19 replica-minutes.
	got := fmt.Sprint(r.ReplicaHours, r.ShortSeconds, r.ShortLoadPercent, r.ColdStarts, r.Changes, r.OutageSeconds, r.Fixed, r.Perfect)
	want := fmt.Sprint(27.0/60, 150, rounded(100*(3.5*1.5+2)/19), 1, 4, 60, Baseline{0.8, 6, 0, 0}, Baseline{rounded(26.0 / 60), 6, 1, 3})
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAScaleInTakesTheNewestPods(t *testing.T) {
	p := pods{startup: time.Minute, ready: 2}
	for i, replicas := range []int32{5, 9, 4, 6} {
		p.set(replicas, monday.Add(time.Duration(i)*time.Second))
	}
	for seconds, want := range []int32{2, 4, 4, 4, 6} {
		if p.advance(monday.Add(time.Duration(59+seconds) * time.Second)); p.ready != want {
			t.Errorf("after %d s: got %d ready, want %d", 59+seconds, p.ready, want)
		}
	}
}

func scheduled(t *testing.T, o Object, spec string) Object {
	parsed, problems := schedule.Parse("s", must[*bellows.ScalingScheduleSpec](t, spec))
	if problems != nil {
		t.Fatal(problems)
	}
	o.Schedules = append(o.Schedules, parsed)
	return o
}

func budgetOf(t *testing.T, capacity int, members ...Member) []Budget {
	parsed, problems := budget.Parse(must[*bellows.ScalingBudgetSpec](t, fmt.Sprintf("{capacity: %d, members: [{}]}", capacity)), false)
	if problems != nil {
		t.Fatal(problems)
	}
	return []Budget{{parsed, members}}
}

func TestSchedulesBudgetsAndLinks(t *testing.T) {
	for _, class := range []string{direct, ""} {
		o := scheduled(t, object(t, "web", class, "pollingInterval: 50, "+prompt, 30, 30, 30, 30), `{timeZone: UTC, windows: [{from: "00:01", to: "00:02", maxReplicaCount: 1}]}`)
		if got, want := steps(run(t, Scenario{Objects: []Object{o}}, 0, 0)[0]), "0=3 60=1 120=3"; got != want {
			t.Errorf("%q under a schedule: got %s, want %s", class, got, want)
		}
		results := run(t, Scenario{
			Objects: []Object{object(t, "prod", class, prompt, 30, 60, 20), object(t, "batch", class, prompt, 90, 90, 90)},
			Budgets: budgetOf(t, 8, Member{0, 100, 1}, Member{1, 0, 1}),
		}, 0, 0)
		// What one HPA gives up, the other takes at its next sync.
		if got, want := steps(results[0])+", "+steps(results[1]), "0=3 60=6 120=2, 0=5 60=2 "+map[string]string{direct: "120=6", "": "135=6"}[class]; got != want {
			t.Errorf("%q under a budget: got %s, want %s", class, got, want)
		}
	}
	follower := object(t, "cache", direct, prompt, 0, 0, 0)
	follower.Triggers[0].Leader, follower.Triggers[0].Metrics[0].Target = "web", 2
	results := run(t, Scenario{Objects: []Object{follower, object(t, "web", direct, "pollingInterval: 50, "+prompt, 40, 100, 100)}}, 0, 0)
	if got, want := steps(results[0]), "0=2 100=5"; got != want {
		t.Errorf("a follower: got %s, want %s", got, want)
	}
}

const day = 24 * time.Hour

// generate returns a value for each minute, with 5 % of seeded noise.
func generate(days int, load func(time.Time, *rand.Rand) float64) []float64 {
	values, random := make([]float64, days*24*60), rand.New(rand.NewPCG(20, 27))
	for i := range values {
		values[i] = load(monday.Add(time.Duration(i)*time.Minute), random) * (1 + 0.05*random.NormFloat64())
	}
	return values
}

// surges come at 9:00 and 14:00, for two hours each.
func surges(t time.Time, idle float64) float64 {
	if h := t.Hour(); h == 9 || h == 10 || h == 14 || h == 15 {
		return 450
	}
	return idle
}

func TestWhatAForecastGainsAndCosts(t *testing.T) {
	if testing.Short() {
		t.Skip("it replays a year in all, so `make test-all` runs it")
	}
	newYork, _ := time.LoadLocation("America/New_York") // its clocks change after six days, and Berlin's after twenty
	berlin, _ := time.LoadLocation("Europe/Berlin")
	weekdays := func(t time.Time) float64 {
		if t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
			return 50
		}
		return surges(t, 50)
	}
	for name, tc := range map[string]struct {
		load func(time.Time, *rand.Rand) float64
		// The limits are shares of the figures with no forecast.
		shortfall, hours float64
	}{
		"daily surges":      {func(t time.Time, _ *rand.Rand) float64 { return surges(t, 50) }, 0.2, 1.25},
		"surges from zero":  {func(t time.Time, _ *rand.Rand) float64 { return surges(t, 0) }, 0.2, 1.25},
		"quiet weekends":    {func(t time.Time, _ *rand.Rand) float64 { return weekdays(t) }, 0.2, 1.25},
		"New York's clocks": {func(t time.Time, _ *rand.Rand) float64 { return weekdays(t.In(newYork)) }, 0.2, 1.25},
		"Berlin's clocks":   {func(t time.Time, _ *rand.Rand) float64 { return surges(t.In(berlin), 50) }, 0.2, 1.25},
		"growth":            {func(t time.Time, _ *rand.Rand) float64 { return surges(t, 50) * (0.5 + t.Sub(monday).Hours()/24/50) }, 0.3, 1.25},
		"decline":           {func(t time.Time, _ *rand.Rand) float64 { return surges(t, 50) * (1 - t.Sub(monday).Hours()/24/50) }, 0.2, 1.25},
		"gaps": {func(t time.Time, _ *rand.Rand) float64 {
			if int(t.Sub(monday).Hours())%31 == 30 {
				return gap
			}
			return surges(t, 50)
		}, 0.3, 1.25},
		"pure noise": {func(_ time.Time, random *rand.Rand) float64 { return 60 * random.ExpFloat64() }, 1, 1},
	} {
		values := generate(24, tc.load)
		plain := run(t, Scenario{Objects: []Object{object(t, "web", direct, "pollingInterval: 60", values...)}}, 7*day, 10*time.Minute)[0]
		ahead := run(t, Scenario{Objects: []Object{object(t, "web", direct+lead, "pollingInterval: 60", values...)}}, 7*day, 10*time.Minute)[0]
		shortfall, hours := ahead.ShortLoadPercent/plain.ShortLoadPercent, ahead.ReplicaHours/plain.ReplicaHours
		if t.Logf("%s: %.3f of the shortfall, %.3f of the hours", name, shortfall, hours); shortfall > tc.shortfall || hours > tc.hours || hours < 1 {
			t.Errorf("%s: want at most %g and %g", name, tc.shortfall, tc.hours)
		}
	}
}

func TestAForecastKeepsToTheBounds(t *testing.T) {
	values := generate(6, func(t time.Time, _ *rand.Rand) float64 { return surges(t, 0) })
	for _, class := range []string{direct + lead, lead[2:]} {
		o := object(t, "web", class, "", values...)
		for name, s := range map[string]Scenario{
			"a maximum":  {Objects: []Object{object(t, "web", class, "maxReplicaCount: 7", values...)}},
			"a schedule": {Objects: []Object{scheduled(t, o, `{timeZone: UTC, windows: [{maxReplicaCount: 7}]}`)}},
			"a budget":   {Objects: []Object{o}, Budgets: budgetOf(t, 7, Member{0, 0, 1})},
		} {
			r := run(t, s, 5*day+2*time.Hour, 10*time.Minute)[0]
			if wake := r.Steps[1]; r.PeakReplicas != 7 || wake.Time.Format("15:04") != "08:50" || (name != "a budget" && wake.Reason != string(scaling.WokenAhead)) {
				t.Errorf("%s, under %s: got a peak of %d, and first %v", class, name, r.PeakReplicas, wake)
			}
		}
	}
}

// BenchmarkReplay reads and replays a value every 15 s.
// The target is 30 days in under 2 s, and ten times the rows in at most ten times the time.
func BenchmarkReplay(b *testing.B) {
	for _, days := range []int{30, 300} {
		var file strings.Builder
		for i, value := range generate(4*days, func(t time.Time, _ *rand.Rand) float64 { return surges(monday.Add(t.Sub(monday)/4), 50) }) {
			fmt.Fprintf(&file, "%s,%.4f\n", monday.Add(time.Duration(i)*15*time.Second).Format(time.RFC3339), value)
		}
		for _, class := range [][2]string{{"direct", direct}, {"hpa", ""}, {"forecast", direct + lead}} {
			b.Run(fmt.Sprintf("%dd/%s", days, class[0]), func(b *testing.B) {
				for b.Loop() {
					read, err := trace.Read(strings.NewReader(file.String()), trace.Options{})
					if err != nil {
						b.Fatal(err)
					}
					o := object(b, "web", class[1], "pollingInterval: 15")
					o.Triggers[0].Metrics[0].Series = read.Series[0]
					run(b, Scenario{Objects: []Object{o}}, 0, time.Minute)
				}
			})
		}
	}
}
