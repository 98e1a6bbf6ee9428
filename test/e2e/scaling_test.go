package e2e

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const prometheusPlugin = "bellows-scaler-prometheus"

// wakesGrowsAndSleeps takes a workload 0 → 1 → 5 → 0 on a trigger whose target is 10.
func wakesGrowsAndSleeps(c *harness.Case, workload *harness.Workload, trigger keda.ScaleTrigger, metric string, setLoad func(float64)) {
	c.T.Helper()
	setLoad(0)
	history := workload.Record()
	object := c.ScaledObject(workload, "spec: {cooldownPeriod: 3600}", trigger)
	object.WaitReady()
	object.WaitCondition("Active", "False", "ScalerNotActive")

	setLoad(50)
	workload.WaitReplicas(5)
	history.Is(0, 1, 5)
	object.WaitCondition("Active", "True", "ScalerActive")
	object.WaitMetric(metric, 50)
	object.WaitEvent("KEDAScaleTargetActivated")
	c.Object("HorizontalPodAutoscaler", "keda-hpa-"+workload.Name).WaitEvent("SuccessfulRescale", "New size: 5")

	// The cooldown ends only once the HPA is at its minimum. A step of the HPA's
	// that is under way when the workload goes to sleep would wake it for a moment.
	setLoad(0)
	workload.WaitReplicas(1)
	object.Patch("spec: {cooldownPeriod: 2}")
	workload.WaitReplicas(0)
	object.WaitEvent("KEDAScaleTargetDeactivated")
	history.Is(0, 1, 5, 1, 0)
}

func TestScalesOnARealServer(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(servers.T) *servers.Metrics{
		"Prometheus": servers.Prometheus, "VictoriaMetrics": servers.VictoriaMetrics,
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			server := start(t)
			wakesGrowsAndSleeps(c, c.Deployment("web", 0), harness.PrometheusTrigger(server.URL, "sum(backlog)", 10),
				"s0-prometheus", func(load float64) { server.Set(t, "backlog", load) })
		})
	}
}

func TestThePrometheusExampleScales(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	source.Query(`sum(jobs_waiting{queue="emails"})`).Set(30)
	worker := c.Deployment("worker", 0)
	c.ApplyExample("prometheus.yaml", "http://prometheus.monitoring.svc:9090", source.URL)
	worker.WaitReplicas(3)
}

func TestScalesThroughThePluginListeningAsExternal(t *testing.T) {
	c := harness.Shared(t)
	server := servers.Prometheus(t)
	trigger := harness.PrometheusTrigger(server.URL, "sum(backlog)", 10)
	trigger.Type = "external"
	trigger.Metadata["scalerAddress"], _ = harness.Listen(t, harness.Binary(t, prometheusPlugin))
	wakesGrowsAndSleeps(c, c.Deployment("web", 0), trigger, "s0-prometheus", func(load float64) { server.Set(t, "backlog", load) })
}

func TestScalesThroughAScalerWrittenForKEDA(t *testing.T) {
	c := harness.Shared(t)
	scaler := harness.NewKEDAScaler(t)
	wakesGrowsAndSleeps(c, c.Deployment("web", 0), scaler.Trigger("external", 10), "s0-"+harness.KEDAMetric, scaler.Set)
}

func TestScalesAnyTargetWithAScaleSubresource(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(*harness.Case, string, int) *harness.Workload{
		"StatefulSet": (*harness.Case).StatefulSet, "custom resource": (*harness.Case).Widget,
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			query := harness.NewSource(t).Query("backlog")
			wakesGrowsAndSleeps(c, create(c, "store", 0), query.Trigger(10), "s0-prometheus", func(load float64) { query.Set(load) })
		})
	}
}

func TestAPushWakesTheWorkloadBetweenPollsAndAfterAReconnect(t *testing.T) {
	c := harness.Shared(t)
	scaler := harness.NewKEDAScaler(t)
	web := c.Deployment("web", 0)
	object := c.ScaledObject(web, "spec: {pollingInterval: 3600}", scaler.Trigger("external-push", 10))
	streams := func(want int) {
		t.Helper()
		c.Eventually("the scaler has its streams", func() error { return harness.Equal(scaler.Streams(), want) })
	}
	object.WaitCondition("Active", "False")
	streams(1)

	scaler.Stop()
	streams(0)
	scaler.Start()
	streams(1)
	web.Holds(0, time.Second)
	scaler.Set(30)
	web.WaitReplicas(3)

	object.Delete()
	streams(0)
}

func TestAManifestWithDefaultsGetsTheHPAThatKEDAMakes(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	source.Query("backlog").Set(7.5)
	web := c.Deployment("web", 0)
	c.Apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: scaler}
spec:
  scaleTargetRef: {name: web}
  triggers:
  - type: prometheus
    metadata: {serverAddress: $SERVER, query: backlog, threshold: "2.5"}
`, "$SERVER", source.URL)
	web.WaitReplicas(3)
	c.Object("ScaledObject", "scaler").WaitEvent("ScaledObjectReady")

	var hpa autoscalingv2.HorizontalPodAutoscaler
	c.Must(c.Get("keda-hpa-scaler", &hpa))
	var object keda.ScaledObject
	c.Must(c.Get("scaler", &object))
	external := hpa.Spec.Metrics[0].External
	got := map[string]any{
		"target": hpa.Spec.ScaleTargetRef, "min": *hpa.Spec.MinReplicas, "max": hpa.Spec.MaxReplicas,
		"metric": external.Metric.Name, "selector": external.Metric.Selector.MatchLabels, "per replica": external.Target.AverageValue.String(),
		"owned": metav1.IsControlledBy(&hpa, &object), "finalizers": object.Finalizers,
		"status": []any{object.Status.HPAName, object.Status.ScaleTargetKind, object.Status.ExternalMetricNames},
	}
	want := map[string]any{
		"target": autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, "min": int32(1), "max": int32(100),
		"metric": "s0-prometheus", "selector": map[string]string{"scaledobject.keda.sh/name": "scaler"}, "per replica": "2500m",
		"owned": true, "finalizers": []string{"finalizer.keda.sh"},
		"status": []any{"keda-hpa-scaler", "apps/v1.Deployment", []string{"s0-prometheus"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASteadyObjectIsNotWritten(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog").Set(30)
	web := c.Deployment("web", 0)
	object := c.ScaledObject(web, "", query.Trigger(10))
	c.Eventually("three replicas are ready", func() error {
		var deployment appsv1.Deployment
		c.Must(c.Get("web", &deployment))
		return harness.Equal(deployment.Status.ReadyReplicas, 3)
	})
	object.WaitCondition("HPAActive", "True", "HPAActive")
	waitStepStored(c, "web", 3)
	version := func() string {
		now, err := object.Read()
		c.Must(err)
		return now.GetResourceVersion()
	}

	settled, reads := version(), query.Reads()
	query.Set(29)
	c.Eventually("the source has been read five more times", func() error { return harness.Equal(query.Reads() >= reads+5, true) })
	c.Must(harness.Equal(version(), settled))
}

func TestDeletionLeavesTheReplicasAndNothingElse(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog").Set(30)
	web := c.Deployment("web", 0)
	object := c.ScaledObject(web, "", query.Trigger(10))
	web.WaitReplicas(3)

	object.Delete()
	object.WaitEvent("ScaledObjectDeleted")
	c.Object("HorizontalPodAutoscaler", "keda-hpa-web").WaitGone()
	if value, err := object.Metric("s0-prometheus"); err == nil {
		t.Errorf("its metric is still served, as %v", value)
	}
	query.Set(0)
	reads := query.Reads()
	web.Holds(3, 5*time.Second)
	// One read may have been on its way.
	if late := query.Reads() - reads; late > 1 {
		t.Errorf("the source was read %d times after the deletion", late)
	}
}
