package scaledobject

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	api "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/busy"
)

func (w *world) Pods(context.Context, workload.Target, string) (pods []corev1.Pod, _ error) {
	w.set(func(s *state) { pods = (&corev1.PodList{Items: s.pods}).DeepCopy().Items })
	return pods, w.call("pods")
}

func (w *world) WriteCost(_ context.Context, _ workload.Target, write busy.Write) error {
	if err := w.call("cost"); err != nil {
		return err
	}
	w.set(func(s *state) {
		pod := s.pods[slices.IndexFunc(s.pods, func(p corev1.Pod) bool { return p.Name == write.Name })]
		if delete(pod.Annotations, corev1.PodDeletionCost); write.Set {
			pod.Annotations[corev1.PodDeletionCost] = strconv.Itoa(busy.Cost)
		}
	})
	return nil
}

// removePods stands for a ReplicaSet. Of equal costs it takes the lowest number first, and those are the ones that tests make busy.
func (s *state) removePods(keep int32) {
	slices.SortStableFunc(s.pods, func(a, b corev1.Pod) int {
		return cmp.Compare(a.Annotations[corev1.PodDeletionCost], b.Annotations[corev1.PodDeletionCost])
	})
	s.pods = s.pods[max(0, len(s.pods)-int(keep)):]
}

// busy gives the workload its pods if it has none, and annotates those below that number for two days.
func (w *world) busy(count int) {
	w.set(func(s *state) {
		for i := len(s.pods); i < int(s.replicas); i++ {
			s.pods = append(s.pods, corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}, ObjectMeta: metav1.ObjectMeta{
				Name: strconv.Itoa(i), Annotations: map[string]string{}, OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
			}})
		}
		for _, pod := range s.pods {
			if delete(pod.Annotations, keda.AnnotationBusyUntil); pod.Name < strconv.Itoa(count) {
				pod.Annotations[keda.AnnotationBusyUntil] = time.Now().Add(48 * time.Hour).Format(time.RFC3339)
			}
		}
	})
}

func (w *world) wantPods(want ...string) {
	w.t.Helper()
	var names []string
	for _, pod := range w.see().pods {
		names = append(names, pod.Name)
	}
	w.want("the pods", slices.Sorted(slices.Values(names)), want)
}

func TestAScaleInTakesIdlePodsAndWaitsForTheRest(t *testing.T) {
	simulate(t, 5, direct, "pollingInterval: 5, "+prompt, func(w *world) {
		w.busy(3)
		w.load(50)
		w.start()
		w.pass(10 * time.Minute)
		w.want("requests about pods in a steady state", w.see().calls["pods"]+w.see().calls["cost"], 0)

		w.load(10)
		w.pass(6 * time.Second)
		w.wantPods("0", "1", "2")
		w.want("the reason", w.explain().Reason, "1 wanted; busy pods keep 3: 0, 1, 2")
		writes := w.see().calls["cost"] + w.see().calls["status"]
		w.pass(10 * time.Minute)
		w.want("writes during the hold", w.see().calls["cost"]+w.see().calls["status"], writes)

		w.busy(1)
		w.pass(3 * time.Second)
		w.wantPods("0")
		w.wantCounts(3, 1)
		w.wantEvents(1, "BusyHoldStarted")
		w.wantEvents(1, "BusyHoldEnded")
		w.want("the status", w.object().Status.BusyHold == nil, true)
	})
}

func TestPodsThatAreNeverBusyCostOneListing(t *testing.T) {
	simulate(t, 5, direct, prompt, func(w *world) {
		w.busy(0)
		w.load(20)
		w.start()
		w.pass(10 * time.Minute)
		w.wantCounts(2)
		w.want("listings and writes", []int{w.see().calls["pods"], w.see().calls["cost"]}, []int{1, 0})
	})
}

func TestAHoldEndsAtItsLimitThoughTheCoreRestarts(t *testing.T) {
	for _, class := range []string{direct, ""} {
		simulate(t, 3, "bellows.dev/busy-hold: 2m, "+class, "cooldownPeriod: 0", func(w *world) {
			w.busy(1)
			w.start()
			w.pass(time.Minute)
			w.start()
			w.pass(time.Minute - time.Second)
			w.wantPods("0")
			w.want("the state", w.explain().State, api.BusyPods)
			w.pass(5 * time.Second)
			w.wantCounts(1, 0)
			w.wantEvents(1, "BusyHoldStarted")
			w.wantEvents(1, "BusyHoldExpired")
		})
	}
}

func TestTheMaximumAndAPauseWinOverAHoldAndTakeIdlePodsFirst(t *testing.T) {
	for _, change := range []func(*world){
		func(w *world) { w.edit(func(so *keda.ScaledObject) { so.Spec.MaxReplicaCount = new(int32(2)) }) },
		func(w *world) { w.annotate(keda.AnnotationPausedReplicas, "2") },
	} {
		simulate(t, 5, direct, "", func(w *world) {
			w.busy(3)
			w.load(50)
			w.start()
			change(w)
			w.wantCounts(2)
			w.wantPods("1", "2")
		})
	}
}

func TestAScheduleWaitsForBusyPods(t *testing.T) {
	for _, class := range []string{direct, ""} {
		simulate(t, 5, class, "", func(w *world) {
			w.window("maxReplicaCount: 1")
			w.busy(3)
			w.load(50)
			w.start()
			w.pass(121 * time.Second)
			w.wantPods("0", "1", "2")
			if class == "" {
				w.want("the HPA's bounds", []int32{*w.hpa().Spec.MinReplicas, w.hpa().Spec.MaxReplicas}, []int32{3, 3})
			}
			w.busy(0)
			w.pass(3 * time.Second)
			w.wantCounts(3, 1)
		})
	}
}

func TestABudgetWaitsForBusyPodsUntilTheLimit(t *testing.T) {
	for _, class := range []string{direct, ""} {
		simulate(t, 8, "bellows.dev/busy-hold: 5m, "+class, "", func(w *world) {
			w.create(&bellows.ScalingBudget{}, "gpus", eight)
			w.busy(5)
			w.load(80)
			w.start()
			w.pass(time.Second)
			w.want("the winner", w.rival(6, 0, 0), 3)
			w.wantPods("0", "1", "2", "3", "4")
			w.pass(4 * time.Minute)
			w.wantCounts(5)
			w.pass(time.Minute)
			w.wantCounts(5, 2)
			w.want("the winner, past the limit", w.rival(6, 3, 0), 6)
			w.wantEvents(1, "BusyHoldStarted")
		})
	}
}

func TestCostsFollowTheWorkWhileAnHPAsScaleInIsPending(t *testing.T) {
	simulate(t, 4, "", "pollingInterval: 5", func(w *world) {
		costs := func() (marked []string) {
			for _, pod := range w.see().pods {
				if pod.Annotations[corev1.PodDeletionCost] != "" {
					marked = append(marked, pod.Name)
				}
			}
			return marked
		}
		w.busy(2)
		w.load(40)
		w.start()
		w.pass(time.Minute)
		w.want("costs in a steady state", costs(), []string{})
		w.load(10)
		w.pass(6 * time.Second)
		w.want("costs", costs(), []string{"0", "1"})
		w.busy(1)
		w.pass(3 * time.Second)
		w.want("costs", costs(), []string{"0"})
		w.wantCounts()
	})
}

// idle is a source that asks for three replicas, and calls those pods idle.
func idle(names ...string) source {
	src := source{value: 30, reading: scalers.Reading{IdlePods: map[string]bool{}}}
	for _, name := range names {
		src.reading.IdlePods[name] = true
	}
	return src
}

func TestAPodThatTookATaskJustBeforeABudgetCutIsSpared(t *testing.T) {
	for _, class := range []string{direct, ""} {
		simulate(t, 3, class, "pollingInterval: 3600", func(w *world) {
			w.create(&bellows.ScalingBudget{}, "gpus", eight)
			w.busy(0)
			w.source("queue", idle("0", "1", "2"))
			w.start()
			w.pass(500 * time.Millisecond)
			w.source("queue", idle("1", "2"))
			w.rival(7, 0, 0)
			w.pass(time.Second)
			w.wantPods("0")
		})
	}
}

func TestATriggersWordOnPodsIsReadAgainBeforeAScaleIn(t *testing.T) {
	simulate(t, 3, direct, "pollingInterval: 3600", func(w *world) {
		w.window("maxReplicaCount: 1")
		w.busy(0)
		w.source("queue", idle("0", "1", "2"))
		w.start()
		w.pass(time.Minute)
		w.source("queue", idle("1", "2"))
		w.pass(61 * time.Second)
		w.wantPods("0")
	})
}

func TestPodsThatCannotBeListedOrRankedAreNotRemoved(t *testing.T) {
	for call, words := range map[string]string{"pods": "busy pods cannot be told", "cost": "allow Bellows to patch pods"} {
		simulate(t, 3, direct, prompt, func(w *world) {
			w.fail(call, apierrors.NewForbidden(corev1.Resource("pods"), "", fmt.Errorf("no right")))
			w.busy(1)
			w.load(10)
			w.start()
			w.pass(time.Minute)
			w.wantCounts()
			w.wantCondition(keda.ConditionReady, map[string]metav1.ConditionStatus{"pods": "False", "cost": "True"}[call], words)
			w.want("the state", w.object().Status.BusyHold != nil, true)
			w.fail(call, nil)
			w.pass(3 * time.Second)
			w.wantPods("0")
		})
	}
}

func TestAPartialValueScalesOutAndNeverIn(t *testing.T) {
	for _, spec := range []string{prompt, `triggers: [{type: queue, name: q}], advanced: {scalingModifiers: {formula: "q", target: "10"}}`} {
		simulate(t, 4, direct, "pollingInterval: 5, cooldownPeriod: 5, "+spec, func(w *world) {
			w.source("queue", source{reading: scalers.Reading{Partial: true}})
			w.start()
			w.pass(10 * time.Minute)
			w.wantCounts()
			w.source("queue", source{value: 90, reading: scalers.Reading{Partial: true}})
			w.pass(5 * time.Second)
			w.wantCounts(9)
		})
	}
}
