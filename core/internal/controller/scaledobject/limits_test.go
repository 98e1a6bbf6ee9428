package scaledobject

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	api "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/budget"
)

func (w *world) create(obj client.Object, name, spec string) {
	w.must(yaml.UnmarshalStrict([]byte("{metadata: {namespace: shop, name: "+name+"}, spec: {"+spec+"}}"), obj))
	w.must(w.api.Create(w.t.Context(), obj))
}

// The fake clock starts at midnight UTC. This window lasts from 00:02 to 00:04.
func (w *world) window(bounds string) {
	w.create(&bellows.ScalingSchedule{}, "hours", `windows: [{name: night, from: "00:02", to: "00:04", `+bounds+`}]`)
}

func TestAScheduleActsAtItsEdgesWithNoWindowAndNoPoll(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, bounds  string
		load          float64
		start         int32
		during, after int32
		reason        string
	}{
		"a maximum":            {"", "maxReplicaCount: 2", 440, 44, 2, 44, "44 wanted; the schedule hours, in its window night, allows 2 until 00:04 UTC"},
		"off":                  {"minReplicaCount: 3", "maxReplicaCount: 0", 0, 3, 0, 3, "0 wanted; the schedule hours, in its window night, allows 0 until 00:04 UTC"},
		"a minimum":            {"", "minReplicaCount: 40", 0, 0, 40, 0, "0 wanted; the schedule hours, in its window night, keeps 40 until 00:04 UTC"},
		"one above idleness":   {"idleReplicaCount: 0, minReplicaCount: 2", "minReplicaCount: 5", 0, 0, 5, 0, "0 wanted; the schedule hours, in its window night, keeps 5 until 00:04 UTC"},
		"one above the demand": {"", "minReplicaCount: 40", 30, 3, 40, 3, "3 wanted; the schedule hours, in its window night, keeps 40 until 00:04 UTC"},
	} {
		for _, class := range []string{direct, ""} {
			simulate(t, tc.start, class, "pollingInterval: 3600, "+tc.spec, func(w *world) {
				w.window(tc.bounds)
				w.load(tc.load)
				w.start()
				w.pass(2*time.Minute - time.Millisecond)
				w.wantCounts()
				time.Sleep(10 * time.Millisecond)
				w.wantCounts(tc.during)
				w.want(name, w.explain().Reason, tc.reason)
				if class == "" {
					hpa := w.hpa().Spec
					w.want(name+": the HPA keeps to it", *hpa.MinReplicas == max(tc.during, 1) || hpa.MaxReplicas == tc.during, true)
					return // no HPA runs here to take the count back
				}
				time.Sleep(2 * time.Minute)
				w.wantCounts(tc.during, tc.after)
				w.wantEvents(1, "ScheduleWindowStarted")
				w.wantEvents(1, "ScheduleWindowEnded")
				w.wantEvents(0, "MaxReplicasExceeded")
			})
		}
	}
}

func TestAScheduleHoldsScaleInThroughARestartButYieldsToAPause(t *testing.T) {
	simulate(t, 5, direct, "cooldownPeriod: 10, "+prompt, func(w *world) {
		w.window("holdScaleIn: true, minReplicaCount: 2")
		w.load(50)
		w.start()
		w.pass(121 * time.Second)
		w.load(0)
		w.pass(time.Minute)
		w.start()
		w.pass(10 * time.Second)
		w.wantCounts()
		w.want("the state", w.explain().State, api.Scheduled)
		w.wantEvents(1, "ScheduleWindowStarted")

		w.annotate(keda.AnnotationPausedReplicas, "1")
		w.pass(10 * time.Second)
		w.wantCounts(1)
	})
}

// rival claims from the budgets as another object of the namespace, and returns its ceiling once the others have answered.
func (w *world) rival(wanted, replicas, leaving int32) int32 {
	w.rivalClaims(wanted, replicas, leaving)
	time.Sleep(6 * time.Second)
	return w.rivalClaims(wanted, replicas, leaving)
}

func (w *world) rivalClaims(wanted, replicas, leaving int32) int32 {
	prod := &keda.ScaledJob{ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: "prod", Labels: map[string]string{"tier": "prod"}}}
	budgets, err := w.core.Limits.Budgets(w.t.Context(), keda.KindScaledJob, prod)
	w.must(err)
	return budgets.Claim(budget.Claim{Wanted: wanted, Replicas: replicas, Leaving: leaving}, nil).Ceiling
}

const eight = "capacity: 8, members: [{selector: {matchLabels: {tier: prod}}, priority: 1}, {}]"

func TestTheLoserShrinksFirstAndTheWinnerGrowsAsItsPodsGo(t *testing.T) {
	for _, class := range []string{direct, ""} {
		simulate(t, 8, class, "pollingInterval: 5", func(w *world) {
			w.create(&bellows.ScalingBudget{}, "gpus", eight)
			w.load(100)
			w.start()
			w.pass(time.Second)
			w.wantCounts()
			w.want("the reason", w.explain().Reason, "10 wanted; the ScalingBudget gpus grants 8")

			w.set(func(s *state) { s.terminating = 6 })
			w.want("the winner, while the pods remain", w.rival(6, 0, 0), 0)
			w.wantCounts(2)
			w.set(func(s *state) { s.terminating = 2 })
			w.want("as they go", w.rival(6, 0, 0), 4)
			w.set(func(s *state) { s.terminating = 0 })
			w.want("once they have gone", w.rival(6, 4, 0), 6)

			w.rival(0, 0, 6)
			w.want("the reason", w.explain().Reason, "10 wanted; the ScalingBudget gpus grants 8, and allows 2 until other pods have gone")
			w.rival(0, 0, 0)
			if class == direct {
				w.wantCounts(2, 8)
			} else {
				w.want("the HPA's maximum", w.hpa().Spec.MaxReplicas, 8)
			}
			w.wantEvents(1, "BudgetLimited")
		})
	}
}

func TestTheWinnerLeavesRoomForAStepThatTheHPAHasBegun(t *testing.T) {
	for _, paused := range []bool{false, true} {
		simulate(t, 2, "", "pollingInterval: 5", func(w *world) {
			w.create(&bellows.ScalingBudget{}, "gpus", eight)
			w.load(100)
			w.start()
			w.pass(time.Second)
			w.want("the HPA's maximum", w.hpa().Spec.MaxReplicas, 8)

			if paused {
				w.annotate(keda.AnnotationPaused, "true")
			}
			w.rivalClaims(6, 0, 0)
			w.pass(time.Second)
			if !paused { // a pause deletes the HPA
				w.want("the HPA's maximum", w.hpa().Spec.MaxReplicas, 2)
			}
			w.want("the winner, while a step to 8 may land", w.rivalClaims(6, 0, 0), 0)
			w.pass(1500 * time.Millisecond)
			w.want("the winner, after that", w.rivalClaims(6, 0, 0), 6)
		})
	}
}

func TestAMemberThatFailsOrIsPausedKeepsWhatItHas(t *testing.T) {
	for name, change := range map[string]func(*world){
		"failing": func(w *world) { w.source("queue", source{err: errDown}) },
		"paused":  func(w *world) { w.annotate(keda.AnnotationPaused, "true") },
		"invalid": func(w *world) { w.edit(func(so *keda.ScaledObject) { so.Spec.Triggers[0].MetricType = "Wrong" }) },
	} {
		simulate(t, 5, direct, "pollingInterval: 5", func(w *world) {
			w.create(&bellows.ScalingBudget{}, "gpus", eight)
			w.load(50)
			w.start()
			w.pass(time.Second)
			change(w)
			w.pass(10 * time.Second)
			w.want(name, w.rival(8, 0, 0), 3)
			w.start()
			w.want(name+", after a restart", w.rival(8, 3, 0), 3)
			w.wantCounts()
		})
	}
}

func TestNoiseInAStarvedMembersDemandMovesNoPod(t *testing.T) {
	simulate(t, 0, direct, "pollingInterval: 5", func(w *world) {
		w.create(&bellows.ScalingBudget{}, "gpus", eight)
		w.start()
		w.want("the rival", w.rival(8, 8, 0), 8)
		for i := range 40 {
			w.load([]float64{60, 20, 0, 40}[i%4])
			w.pass(5 * time.Second)
			w.want("what it asks of the budget", w.explain().Budget.Wanted, 6)
		}
		w.load(0)
		w.pass(6 * time.Minute)
		w.want("once there is no work", w.explain().Budget.Wanted, 0)
		w.wantCounts()
		w.wantEvents(1, "BudgetLimited")
		w.wantEvents(1, "BudgetRestored")
	})
}

func TestAMemberWhoseCPUCannotBeReadKeepsWhatItHas(t *testing.T) {
	simulate(t, 5, direct, queueAndCPU+prompt, func(w *world) {
		w.create(&bellows.ScalingBudget{}, "gpus", eight)
		w.fail("usage", errDown)
		w.load(10)
		w.start()
		w.pass(time.Minute)
		w.want("the rival", w.rival(8, 0, 0), 3)
		w.wantCounts()
	})
}

func TestPausedScaleOutKeepsAScheduledMinimumFromTheHPA(t *testing.T) {
	simulate(t, 3, keda.AnnotationPausedScaleOut+": 'true'", "", func(w *world) {
		w.window("minReplicaCount: 40")
		w.load(30)
		w.start()
		w.pass(3 * time.Minute)
		w.wantCounts()
		w.want("the HPA's minimum", *w.hpa().Spec.MinReplicas, 3)
	})
}

func TestBusyPodsAreSparedUpToAMaximumThatAScheduleHasRaised(t *testing.T) {
	simulate(t, 2, direct, "pollingInterval: 5, maxReplicaCount: 2, "+prompt, func(w *world) {
		w.window("maxReplicaCount: 8")
		w.load(60)
		w.start()
		w.pass(150 * time.Second)
		w.busy(4)
		w.load(10)
		w.pass(30 * time.Second)
		w.wantPods("0", "1", "2", "3")
	})
}
