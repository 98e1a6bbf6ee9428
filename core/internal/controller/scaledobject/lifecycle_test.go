package scaledobject

import (
	"context"
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
)

var (
	errRefused = apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New("a policy says no"))
	kubectl    = workload.Writer{Manager: "kubectl", ThroughScale: true}
)

func TestAPausedCountIsSetOnceAndAManualScaleStands(t *testing.T) {
	for _, class := range []string{"", direct} {
		simulate(t, 5, class, "", func(w *world) {
			w.load(50)
			w.start()
			w.pass(time.Minute)
			w.annotate(keda.AnnotationPausedReplicas, "2")
			w.pass(time.Second)
			w.wantCounts(2)
			w.want("the HPA", w.hpa() == nil, true)
			w.wantCondition(keda.ConditionPaused, "True", "at 2 replicas by "+keda.AnnotationPausedReplicas, "kubectl annotate scaledobject web -n shop "+keda.AnnotationPausedReplicas+"-")
			w.want("since", time.Since(w.object().Status.Conditions.Get(keda.ConditionPaused).LastTransitionTime.Time), time.Second)

			w.scale(8, workload.Writer{})
			w.pass(time.Minute)
			w.start()
			w.pass(time.Minute)
			w.wantCounts(2)
			w.annotate(keda.AnnotationPausedReplicas, "3")
			w.wantCounts(2, 3)
			w.want("the original count", *w.object().Status.OriginalReplicaCount, 5)
			w.wantEvents(1, "ScaledObjectPaused")
		})
	}
}

func TestAPauseOutlastsTheLastStepOfTheHPA(t *testing.T) {
	simulate(t, 2, "", "", func(w *world) {
		w.load(50)
		w.start()
		w.annotate(keda.AnnotationPausedReplicas, "2")
		w.wantCondition(keda.ConditionPaused, "False")
		w.pass(hpaStopTime / 2)
		w.scale(5, workload.Writer{Manager: hpaManager, ThroughScale: true})
		w.pass(hpaStopTime)
		w.wantCounts(2)
		w.wantCondition(keda.ConditionPaused, "True")
	})
}

func TestAConditionsTimeMovesOnlyWithItsStatus(t *testing.T) {
	simulate(t, 0, "", "", func(w *world) {
		began := time.Now()
		w.start()
		w.load(5)
		w.pass(time.Hour)
		conditions := w.object().Status.Conditions
		w.want("Ready", conditions.Get(keda.ConditionReady).LastTransitionTime.Sub(began), 0*time.Second)
		w.want("Active", conditions.Get(keda.ConditionActive).LastTransitionTime.Sub(began), 30*time.Second)
	})
}

func TestAnObjectScalesThoughItsFinalizerIsRefused(t *testing.T) {
	simulate(t, 0, direct, "", func(w *world) {
		w.fail("finalizer", errRefused)
		w.load(30)
		w.start()
		w.wantCounts(3)
		w.wantCondition(keda.ConditionReady, "True", "finalizer", "a policy says no")
		if w.pass(10 * time.Minute); w.see().calls["finalizer"] > 16 {
			w.t.Errorf("%d attempts in ten minutes", w.see().calls["finalizer"])
		}
		w.fail("finalizer", nil)
		w.pass(time.Minute)
		w.want("the finalizers", w.object().Finalizers, []string{keda.Finalizer})
		w.want("Ready", w.object().Status.Conditions.Get(keda.ConditionReady).Message, "ScaledObject is ready for scaling")
	})
}

func TestAShortOutageOfTheAPIServerIsNoFaultOfTheObject(t *testing.T) {
	for _, call := range []string{"find", "scale", "hpa", "setReplicas"} {
		for _, err := range []error{apierrors.NewInternalError(errors.New("etcd")), context.DeadlineExceeded} {
			simulate(t, 0, "", "pollingInterval: 1", func(w *world) {
				w.start()
				w.fail(call, err)
				w.load(30)
				w.edit(func(so *keda.ScaledObject) { so.Spec.MaxReplicaCount = new(int32(7)) })
				w.pass(45 * time.Second)
				w.wantCondition(keda.ConditionReady, "True")
				w.wantEvents(0, "Failed")

				w.pass(20 * time.Second)
				w.wantCondition(keda.ConditionReady, "False", err.Error())
				w.fail(call, nil)
				w.pass(3 * time.Second)
				w.wantCondition(keda.ConditionReady, "True")
				w.wantCounts(1)
			})
		}
	}
}

func TestARefusedWriteIsReportedOnceAcrossARestart(t *testing.T) {
	simulate(t, 0, direct, "", func(w *world) {
		w.fail("setReplicas", errRefused)
		w.load(30)
		w.start()
		w.pass(time.Minute)
		readyEvents := 1 // from before the first write was tried
		w.start()
		w.pass(time.Minute)
		w.wantCondition(keda.ConditionReady, "False", reasonScaleFailed)
		w.wantEvents(1, "KEDAScaleTargetActivationFailed")
		w.wantEvents(readyEvents, "ScaledObjectReady")
		w.fail("setReplicas", nil)
		w.pass(3 * time.Second)
		w.wantCounts(3)
		w.wantCondition(keda.ConditionReady, "True")
	})
}

func TestOnlyAReadingEndsARunOfRefusedWrites(t *testing.T) {
	simulate(t, 0, direct, "", func(w *world) {
		w.fail("setReplicas", errRefused)
		w.load(30)
		w.start()
		w.pass(time.Minute)
		w.source("queue", source{err: errors.New("connection refused")})
		w.pass(time.Minute)
		w.wantCondition(keda.ConditionReady, "False", keda.ReasonTriggerError)
		w.load(30)
		w.pass(time.Minute)
		w.wantCondition(keda.ConditionReady, "False", reasonScaleFailed)
		w.wantEvents(1, "KEDAScaleTargetActivationFailed")

		w.load(0)
		w.pass(time.Minute)
		w.load(30)
		w.pass(time.Minute)
		w.wantEvents(2, "KEDAScaleTargetActivationFailed")
	})
}

func TestWorkDoesNotWaitForTheStatusButScaleInDoes(t *testing.T) {
	simulate(t, 0, direct, prompt, func(w *world) {
		w.start()
		w.fail("status", errRefused)
		w.load(30)
		w.pass(time.Minute)
		w.load(10)
		w.pass(time.Minute)
		w.wantCounts(3)
	})
}

func TestDeletionRestoresTheOriginalCountAndIsRecordedOnce(t *testing.T) {
	simulate(t, 2, direct, "advanced: {restoreToOriginalReplicaCount: true}", func(w *world) {
		w.load(70)
		w.start()
		w.must(w.api.Delete(w.t.Context(), w.object()))
		w.pass(time.Minute)
		w.wantCounts(7, 2)
		w.wantEvents(1, "ScaledObjectDeleted")
		w.want("its state is dropped", w.core.Names(), "[]")
	})
}

func TestAnEpisodeAtTheMaximumGetsOneEvent(t *testing.T) {
	simulate(t, 0, direct, "maxReplicaCount: 6, "+prompt, func(w *world) {
		for _, step := range []struct {
			source source
			events int
		}{{source{value: 60}, 0}, {source{value: 61}, 1}, {source{err: errDown}, 1}, {source{value: 90}, 1}, {source{value: 60}, 1}, {source{value: 90}, 2}} {
			w.source("queue", step.source)
			w.start()
			w.pass(time.Minute)
			w.wantEvents(step.events, "MaxReplicasExceeded")
		}
	})
	simulate(t, 3, "", "maxReplicaCount: 6", func(w *world) {
		w.load(90)
		w.start()
		w.pass(climbFor - time.Second)
		w.wantEvents(0, "MaxReplicasExceeded")
		w.pass(time.Second)
		w.wantEvents(1, "MaxReplicasExceeded")
	})
	simulate(t, 6, "bellows.dev/autoscaler-class: none", "maxReplicaCount: 8", func(w *world) {
		w.load(90)
		w.start()
		w.pass(time.Minute)
		w.wantEvents(0, "MaxReplicasExceeded")
		w.wantCounts()
		w.want("what class none would set", *w.object().Status.DesiredReplicas, 8)
	})
}
