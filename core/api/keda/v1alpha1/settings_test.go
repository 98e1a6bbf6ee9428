package v1alpha1_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

func parse[T any](t *testing.T, manifest string) *T {
	t.Helper()
	var obj T
	if err := yaml.UnmarshalStrict([]byte(manifest), &obj); err != nil {
		t.Fatal(err)
	}
	return &obj
}

func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := fmt.Sprintln(got...); text != want+"\n" {
		t.Errorf("got %swant %s", text, want)
	}
}

func TestScaledObjectDefaults(t *testing.T) {
	so := parse[keda.ScaledObject](t, "{metadata: {name: web}, spec: {advanced: {scalingModifiers: {}}}}")
	expect(t, "0 100 30s 5m0s 0s", so.MinReplicas(), so.MaxReplicas(), so.PollingInterval(), so.CooldownPeriod(), so.InitialCooldownPeriod())
	expect(t, "keda-hpa-web apps/v1, Kind=Deployment <nil>", so.HPAName(), so.TargetGVK(), so.Modifiers())
	expect(t, "hpa direct", so.Class(""), so.Class(keda.ClassDirect))
}

func TestScaledJobDefaults(t *testing.T) {
	sj := parse[keda.ScaledJob](t, "spec: {minReplicaCount: 200}")
	expect(t, "100 100 30s default max Background", sj.MinReplicas(), sj.MaxReplicas(), sj.PollingInterval(), sj.Strategy(), sj.Calculation(), sj.RolloutPropagation())
}

func TestOnlyAStatedStrategyDeletesJobs(t *testing.T) {
	for spec, want := range map[string]bool{
		"{}":                               false,
		"{rollout: {strategy: immediate}}": true,
		"{rollout: {strategy: default}}":   true,
		"{rollout: {strategy: immediate}, rolloutStrategy: gradual}": false,
	} {
		if got := parse[keda.ScaledJob](t, "spec: "+spec).RollsOutImmediately(); got != want {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestAnythingButFalsePauses(t *testing.T) {
	for annotations, want := range map[string]bool{
		"{}":                                    false,
		"{autoscaling.keda.sh/paused: 'False'}": false,
		"{autoscaling.keda.sh/paused: '0'}":     false,
		"{autoscaling.keda.sh/paused: ''}":      true,
		"{autoscaling.keda.sh/paused: 'no'}":    true,
		"{autoscaling.keda.sh/paused: 'false', autoscaling.keda.sh/paused-replicas: many}": true,
	} {
		if got := parse[keda.ScaledObject](t, "metadata: {annotations: "+annotations+"}").Paused(); got != want {
			t.Errorf("%s: got %v", annotations, got)
		}
	}
}

func TestConditionsKeepTheirOrder(t *testing.T) {
	var cs keda.Conditions
	cs.Set(keda.Condition{Type: keda.ConditionReady, Status: "False"})
	cs.Set(keda.Condition{Type: keda.ConditionActive, Status: "False"})
	cs.Set(keda.Condition{Type: keda.ConditionReady, Status: "True"})
	expect(t, "2 Ready True Unknown", len(cs), cs[0].Type, cs.Get(keda.ConditionReady).Status, cs.Get(keda.ConditionPaused).Status)
}
