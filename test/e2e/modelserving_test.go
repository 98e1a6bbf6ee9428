package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const (
	guidePrometheus = "http://prometheus.monitoring:9090"
	vllmWaiting     = `vllm:num_requests_waiting{namespace="models",model_name="chat"}`
)

func TestModelServingExamples(t *testing.T) {
	c := harness.Shared(t)
	prometheus := servers.Prometheus(t)
	for series, value := range map[string]float64{
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="models",exported_pod="model-5d8f-a"}`:                    100,
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="models",exported_pod="model-5d8f-b"}`:                    95,
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="models",exported_pod="modelmesh-serving-triton-5d8f-a"}`: 280,
		`vllm:num_requests_running{namespace="models",model_name="chat"}`:                                  40,
		vllmWaiting: 20,

		// Other workloads, which no example may count.
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="models",exported_pod="model-v2-5d8f-a"}`:                900,
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="other",exported_pod="model-5d8f-a"}`:                    900,
		`DCGM_FI_DEV_GPU_UTIL{exported_namespace="other",exported_pod="modelmesh-serving-triton-5d8f-a"}`: 900,
		`vllm:num_requests_running{namespace="other",model_name="chat"}`:                                  900,
		`vllm:num_requests_waiting{namespace="other",model_name="chat"}`:                                  900,
	} {
		prometheus.Set(t, series, value)
	}
	for example, tc := range map[string]struct {
		deployment string
		want       int
	}{
		"gpu": {"model", 3}, "vllm": {"model", 4}, "modelmesh": {"modelmesh-serving-triton", 4},
		"kserve-keda": {"chat-predictor", 4}, "kserve-external": {"chat-predictor", 4},
	} {
		t.Run(example, func(t *testing.T) {
			c := c.NewCase(t)
			model := c.Deployment(tc.deployment, 1)
			c.ApplyExample("model-serving/"+example+".yaml", guidePrometheus, prometheus.URL)
			model.WaitReplicas(tc.want)
		})
	}
}

func TestAModelWakesThoughItsOwnSeriesIsGone(t *testing.T) {
	const gateway = `gateway_requests_in_flight{backend_namespace="models",backend="model"}`
	c := harness.Shared(t)
	prometheus := servers.Prometheus(t)
	prometheus.Set(t, gateway, 0)
	model := c.Deployment("model", 0)
	c.ApplyExample("model-serving/from-zero.yaml", guidePrometheus, prometheus.URL, "cooldownPeriod: 900", "cooldownPeriod: 1")
	object := c.Object("ScaledObject", "model")
	object.WaitCondition("Ready", "True", `"waiting"`, "no data")

	prometheus.Set(t, gateway, 1)
	model.WaitReplicas(1)
	prometheus.Set(t, vllmWaiting, 15)
	model.WaitReplicas(3)

	// Without the gateway's series nothing is known, which is not idleness.
	prometheus.Delete(t, gateway)
	object.WaitCondition("Ready", "Unknown", `"gateway"`)
	prometheus.Delete(t, vllmWaiting)
	model.Holds(3, 5*time.Second)
	prometheus.Set(t, gateway, 0)
	model.WaitReplicas(0)
}

func TestKServesHabitsCauseNoLoopOfWrites(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("waiting").Set(30)
	model := c.Widget("chat-predictor", 1)
	generated := func(maximum int32) *keda.ScaledObject {
		return &keda.ScaledObject{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: model.Name, Labels: map[string]string{"component": "predictor"}},
			Spec: keda.ScaledObjectSpec{
				ScaleTargetRef:  keda.ScaleTarget{APIVersion: "example.com/v1", Kind: "Widget", Name: model.Name},
				MinReplicaCount: new(int32(1)), MaxReplicaCount: &maximum, PollingInterval: new(int32(1)),
				Advanced: &keda.AdvancedConfig{}, Triggers: []keda.ScaleTrigger{query.Trigger(10)},
			},
		}
	}
	var stored keda.ScaledObject
	replace := func(options ...client.UpdateOption) error {
		c.Must(c.Get(model.Name, &stored))
		whole := generated(5)
		whole.ResourceVersion = stored.ResourceVersion
		return c.Client.Update(t.Context(), whole, options...)
	}

	c.Must(c.Client.Create(t.Context(), generated(2)))
	model.WaitReplicas(2)
	c.Eventually("a full replace, which drops the finalizer and the label", func() error { return replace() })
	model.WaitReplicas(3)
	waitStepStored(c, model.Name, 3)
	c.Object("ScaledObject", model.Name).WaitCondition("HPAActive", "True")

	c.Must(c.Get(model.Name, &stored))
	var kinds []keda.ConditionType
	for _, condition := range stored.Status.Conditions[:4] {
		kinds = append(kinds, condition.Type)
	}
	c.Must(harness.Equal(fmt.Sprint(kinds, stored.Finalizers, stored.Labels, stored.Annotations, stored.Generation),
		"[Ready Active Fallback Paused] [finalizer.keda.sh] map[component:predictor scaledobject.keda.sh/name:chat-predictor] map[] 2"))
	settled := stored.ResourceVersion
	c.Consistently("dry runs pass, and nothing is written", 4*time.Second, func() error {
		c.Must(replace(client.DryRunAll))
		return harness.Equal(stored.ResourceVersion, settled)
	})
}

func TestTwoModelsShareEightGPUsFromZero(t *testing.T) {
	c := harness.Shared(t)
	e, chatProxy, batchProxy := serveEngines(c), harness.NewKEDAScaler(t), harness.NewKEDAScaler(t)
	chat, summarise := c.Deployment("chat", 0), c.Deployment("summarise", 0)
	const gpus = "spec: {template: {spec: {containers: [{name: main, image: main, resources: {limits: {nvidia.com/gpu: %d}}}]}}}"
	chat.Patch(gpus, 2)
	summarise.Patch(gpus, 1)
	replacements := []string{`"8000"`, strconv.Quote(e.Port), "cooldownPeriod: 900", "cooldownPeriod: 1"}
	for route, proxy := range map[string]*harness.KEDAScaler{"chat": chatProxy, "summarise": batchProxy} {
		trigger, err := json.Marshal(proxy.Trigger("external-push", 16).Metadata)
		c.Must(err)
		replacements = append(replacements, "{interceptorRoute: "+route+`, scalerAddress: "bellows-http-scaler.bellows:9090"}`, string(trigger))
	}
	c.ApplyExample("model-serving/two-models.yaml", replacements...)
	c.Object("ScalingBudget", "gpus").WaitReady()

	batchProxy.Set(200)
	pods := summarise.WaitPods(8)
	for _, pod := range pods[:3] {
		e.running.Store(pod.Name, 16)
	}
	chatProxy.Set(1)
	first := chat.WaitPods(1)[0].Name
	summarise.WaitReplicas(6)

	// Three busy replicas leave room for two of chat, and not for three.
	e.running.Store(first, 48)
	chat.WaitReplicas(2)
	left := summarise.WaitPods(3)
	c.Must(harness.Equal(left[0].Name+left[1].Name+left[2].Name, pods[0].Name+pods[1].Name+pods[2].Name))
	chat.Holds(2, 2*time.Second)
	e.running.Store(pods[0].Name, 0)
	chat.WaitReplicas(3)
	summarise.WaitReplicas(2)

	e.running.Store(first, 0)
	chatProxy.Set(0)
	chat.WaitReplicas(0)
	summarise.WaitReplicas(8)
}

func TestTheModelServingGuideShowsItsExample(t *testing.T) {
	guide, guideErr := os.ReadFile(harness.Path(t, "docs", "model-serving.md"))
	example, exampleErr := os.ReadFile(harness.Path(t, "docs", "examples", "model-serving", "two-models.yaml"))
	_, manifests, _ := strings.Cut(string(example), "\n")
	if err := errors.Join(guideErr, exampleErr); err != nil || !strings.Contains(string(guide), manifests) {
		t.Errorf("the guide differs from two-models.yaml (%v)", err)
	}
}
