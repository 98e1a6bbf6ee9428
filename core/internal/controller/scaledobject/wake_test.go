package scaledobject

import (
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
)

var errEdited = apierrors.NewConflict(schema.GroupResource{}, "web", nil)

func TestACoreThatEndsBetweenTheWakeAndItsStatusLeavesAWholeCooldown(t *testing.T) {
	simulate(t, 0, "", "pollingInterval: 10, cooldownPeriod: 60, initialCooldownPeriod: 0", func(w *world) {
		w.start()
		w.load(50)
		w.pass(20 * time.Second)
		w.load(0)
		w.pass(time.Hour)
		w.wantCounts(1, 0)

		w.fail("status", errEdited)
		w.load(50)
		w.pass(10 * time.Second)
		w.wantCounts(1, 0, 1)
		w.wantCondition(keda.ConditionActive, "False")

		w.load(0)
		w.start()
		w.fail("status", nil)
		w.pass(59 * time.Second)
		w.wantCounts(1, 0, 1)
		w.start() // a restart within the cooldown does not begin it again
		w.pass(3 * time.Second)
		w.wantCounts(1, 0, 1, 0)
	})
}

func TestTheOriginalCountIsStoredBeforeAnyWake(t *testing.T) {
	simulate(t, 0, "", "", func(w *world) {
		w.fail("status", errEdited)
		w.load(50)
		w.start()
		w.pass(time.Minute)
		w.wantCounts()
	})
}

func TestAWakeIsUndoneOnlyByAPauseThatWasStoredBeforeIt(t *testing.T) {
	for _, pause := range []string{keda.AnnotationPaused, keda.AnnotationPausedScaleOut} {
		// The object's own versions are small numbers, but above 1.
		for wakeVersion, want := range map[string][]int32{"9000": {5, 0}, "1": {5}} {
			simulate(t, 0, direct, "pollingInterval: 10", func(w *world) {
				w.set(func(s *state) { s.version = wakeVersion })
				w.start()
				w.pass(time.Second)
				w.fail("status", errEdited)
				w.load(50)
				w.pass(10 * time.Second)
				w.annotate(pause, "true")
				w.fail("status", nil)
				w.pass(time.Minute)
				w.wantCounts(want...)
				w.wantCondition(keda.ConditionPaused, "True")

				w.scale(5, w.see().owner)
				w.pass(time.Minute)
				w.wantCounts(want...)
			})
		}
	}
}

// racePause runs a wake whose status write finds that the object was paused just before it. between runs before the core sees the pause.
func racePause(w *world, pause string, between func()) {
	w.set(func(s *state) { s.version = "9000" })
	w.start()
	w.pass(time.Second)
	w.fail("status", errEdited)
	w.load(50)
	w.pass(10 * time.Second)
	between()
	w.annotate(pause, "true")
	w.fail("status", nil)
	w.pass(time.Minute)
}

func TestTheUndoingOfAWakeIsRetried(t *testing.T) {
	for _, pause := range []string{keda.AnnotationPaused, keda.AnnotationPausedScaleOut} {
		simulate(t, 0, direct, "pollingInterval: 10", func(w *world) {
			racePause(w, pause, func() { w.fail("setReplicas", errRefused) })
			w.wantCounts(5)
			w.wantCondition(keda.ConditionReady, "False")
			w.fail("setReplicas", nil)
			w.pass(time.Minute)
			w.wantCounts(5, 0)
			w.wantCondition(keda.ConditionReady, "True")
		})
	}
}

func TestAStepAfterARacedWakeIsUndoneOnlyIfTheHPATookIt(t *testing.T) {
	for name, tc := range map[string]struct {
		hpaWants  int32
		hpaScaled bool
		want      []int32
	}{
		"the HPA took it":                       {5, true, []int32{1, 0}},
		"a person took it":                      {1, false, []int32{1}},
		"a person took it, and the HPA follows": {5, false, []int32{1}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 0, "", "pollingInterval: 10", func(w *world) {
				racePause(w, keda.AnnotationPaused, func() {
					w.scale(5, workload.Writer{})
					w.editHPA(func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
						if hpa.Status.DesiredReplicas = tc.hpaWants; tc.hpaScaled {
							hpa.Status.LastScaleTime = new(metav1.Now())
						}
					})
				})
				w.wantCounts(tc.want...)
			})
		})
	}
}

func TestTheOriginalCountIsFromBeforeTheHPAsFirstStep(t *testing.T) {
	simulate(t, 3, "", "", func(w *world) {
		w.fail("status", errRefused)
		w.load(100)
		w.start()
		w.pass(10 * time.Second)
		w.scale(10, workload.Writer{Manager: hpaManager, ThroughScale: true})
		w.pass(10 * time.Second)
		w.fail("status", nil)
		w.pass(time.Minute)
		w.want("the original count", *w.object().Status.OriginalReplicaCount, 3)
	})
}

func TestTheOriginalCountOutlastsARefusedStatus(t *testing.T) {
	simulate(t, 0, direct, "", func(w *world) {
		w.fail("status", errRefused)
		w.load(50)
		w.start()
		w.pass(time.Minute)
		w.wantCounts(5)
		w.fail("status", nil)
		w.pass(time.Minute)
		w.want("the original count", *w.object().Status.OriginalReplicaCount, 0)
	})
}
