package scaledobject

import (
	"context"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
)

// hpaSays gives the HPA the status of one that has just taken a step.
func (w *world) hpaSays(from, to int32) {
	hpa := w.hpa()
	hpa.Status = autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: from, DesiredReplicas: to, LastScaleTime: new(metav1.Now())}
	w.must(w.api.Update(w.t.Context(), hpa))
}

func (w *world) lastChange() string {
	changes, _ := w.core.Explain(w.t.Context(), web).Journal.Recent()
	if len(changes) == 0 {
		return "none"
	}
	return changes[len(changes)-1].Reason
}

func TestWhoSetTheReplicasIsToldFromEvidence(t *testing.T) {
	const byHPA = "the HPA asks for more replicas"
	for name, tc := range map[string]struct {
		owner workload.Writer
		// hpaStepsTo is what the HPA's status says a moment later, or 0.
		hpaStepsTo int32
		want       string
	}{
		"the HPA's manager":                     {workload.Writer{Manager: hpaManager, ThroughScale: true}, 0, byHPA},
		"nobody, and the HPA's status":          {workload.Writer{}, 5, byHPA},
		"another name, and the HPA's status":    {workload.Writer{Manager: "k3s", ThroughScale: true}, 5, byHPA},
		"kubectl":                               {kubectl, 0, `set by "kubectl"`},
		"an owner of the field":                 {workload.Writer{Manager: "argocd"}, 5, `set by "argocd"`},
		"nobody, within the HPA's bounds":       {workload.Writer{}, 0, "set by another writer"},
		"nobody, and another step of the HPA's": {workload.Writer{}, 4, "set by another writer"},
	} {
		simulate(t, 2, "", "", func(w *world) {
			w.load(50)
			w.start()
			w.pass(time.Minute)
			w.scale(5, tc.owner)
			if w.pass(300 * time.Millisecond); tc.hpaStepsTo > 0 {
				w.hpaSays(2, tc.hpaStepsTo)
			}
			time.Sleep(hpaStatusWait)
			w.want(name, w.lastChange(), tc.want)
			w.wantCounts()
		})
	}
}

func TestAStepOfTheHPAWhileNobodyLedIsReportedAndAManualOneIsNot(t *testing.T) {
	for byHPA, events := range map[bool]int{true: 1, false: 0} {
		simulate(t, 2, "", "", func(w *world) {
			w.load(50)
			w.start()
			w.hpaSays(5, 5) // long before
			w.pass(time.Minute)
			w.stop()
			if w.scale(5, workload.Writer{}); byHPA {
				w.hpaSays(5, 5)
			}
			w.start()
			w.pass(time.Minute)
			w.wantEvents(events, "from 2 to 5")
		})
	}
}

func TestAStepOfTheHPAThatIsSeenOnlyAfterAChangeOfClassIsReported(t *testing.T) {
	for count, events := range map[int32]int{5: 1, 4: 0} {
		simulate(t, 2, "", "", func(w *world) {
			w.load(20)
			w.start()
			w.pass(time.Minute)
			w.hpaSays(2, 5)
			w.annotate(keda.AnnotationAutoscalerClass, string(keda.ClassDirect))
			w.pass(time.Second)
			w.want("an HPA", w.hpa() != nil, false)
			w.scale(count, workload.Writer{})
			w.pass(time.Minute)
			w.wantEvents(events, "the HPA asks for more replicas")
		})
	}
}

func TestAWriterThatKeepsOverwritingIsNamedOnlyIfItOwnsTheField(t *testing.T) {
	for owner, want := range map[workload.Writer]string{{Manager: "argocd"}: `"argocd"`, {}: "another writer"} {
		simulate(t, 3, direct, prompt, func(w *world) {
			w.load(30)
			w.start()
			for range conflictAfter {
				w.wantCondition(keda.ConditionReplicasContested, "Unknown")
				w.scale(1, owner)
				w.pass(10 * time.Second)
			}
			w.wantCondition(keda.ConditionReplicasContested, "True", want)
			w.wantCounts(3, 3, 3)
			w.pass(minConflict)
			w.wantCondition(keda.ConditionReplicasContested, "Unknown")
		})
	}
}

func TestAWriteWhoseAnswerIsLostIsStillOurs(t *testing.T) {
	simulate(t, 0, direct, "", func(w *world) {
		w.fail("setReplicas", context.DeadlineExceeded)
		w.load(30)
		w.start()
		w.scale(3, workload.Writer{})
		w.pass(time.Minute)
		w.wantEvents(1, "KEDAScaleTargetActivated")
	})
}

func TestAStepOfTheHPAIsKnownByItsTimeOnceItHasSyncedAgain(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	hpa := &autoscalingv2.HorizontalPodAutoscaler{Status: autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: 5, DesiredReplicas: 5, LastScaleTime: new(metav1.NewTime(noon))}}
	for name, tc := range map[string]struct {
		after time.Duration
		last  hpaStep
		want  bool
	}{
		"in the second of our own write":       {500 * time.Millisecond, hpaStep{}, true},
		"before our own write":                 {2 * time.Second, hpaStep{}, false},
		"before we saw the step that preceded": {10 * time.Second, hpaStep{1, 2, noon.Add(-5 * time.Second)}, true},
		"one that has been accounted for":      {500 * time.Millisecond, hpaStep{2, 5, noon}, false},
	} {
		writers := otherWriters{lastHPAStep: tc.last}
		if got := writers.accountsFor(&hpa.Status, change{from: 2, to: 5, after: noon.Add(tc.after)}); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}

func TestAStepOfTheHPABeforeOurWriteIsAnsweredIsReported(t *testing.T) {
	simulate(t, 0, "", "", func(w *world) {
		w.set(func(s *state) { s.answerDelay = 10 * time.Second })
		w.load(50)
		w.start()
		w.pass(3 * time.Second)
		w.wantCounts(1)
		w.scale(5, workload.Writer{})
		w.hpaSays(5, 5)
		w.pass(time.Minute)
		w.wantEvents(1, "from 1 to 5")
	})
}
