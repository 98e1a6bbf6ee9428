package e2e

import (
	"fmt"
	"net/http"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

var unavailable = harness.Reply(http.StatusServiceUnavailable, "text/plain", "down for maintenance")

// annotated is an overlay or a patch that sets one annotation, followed by more YAML.
func annotated(key, value string, more ...string) string {
	overlay := fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value)
	for _, line := range more {
		overlay += "\n" + line
	}
	return overlay
}

func ofClass(class string, more ...string) string {
	return annotated(keda.AnnotationAutoscalerClass, class, more...)
}

func calledBy(name string, trigger keda.ScaleTrigger) keda.ScaleTrigger {
	trigger.Name = name
	return trigger
}

// busy returns a workload that its ScaledObject has brought to three replicas.
func busy(c *harness.Case, overlay string) (*harness.Workload, *harness.Object, *harness.Query) {
	c.T.Helper()
	query := harness.NewSource(c.T).Query("backlog").Set(30)
	web := c.Deployment("web", 0)
	object := c.ScaledObject(web, overlay, query.Trigger(10))
	web.WaitReplicas(3)
	return web, object, query
}

func waitStatus(c *harness.Case, name, what string, check func(keda.ScaledObjectStatus) error) {
	c.T.Helper()
	c.Eventually(what, func() error {
		var object keda.ScaledObject
		c.Must(c.Get(name, &object))
		return check(object.Status)
	})
}

// waitStepStored waits for the last write that a step of the HPA causes.
func waitStepStored(c *harness.Case, name string, replicas int32) {
	c.T.Helper()
	waitStatus(c, name, "status has the HPA's step", func(s keda.ScaledObjectStatus) error {
		return harness.Equal(s.Reported.HPAReplicas != nil && *s.Reported.HPAReplicas == replicas, true)
	})
}

func waitHPA(c *harness.Case, name, what string, check func(*autoscalingv2.HorizontalPodAutoscaler) error) {
	c.T.Helper()
	c.Eventually(what, func() error {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		if err := c.Get(name, &hpa); err != nil {
			return err
		}
		return check(&hpa)
	})
}

func waitHPANames(c *harness.Case, want ...string) {
	c.T.Helper()
	c.Eventually("the namespace has these HPAs", func() error {
		var list autoscalingv2.HorizontalPodAutoscalerList
		c.Must(c.Client.List(c.T.Context(), &list, client.InNamespace(c.Namespace)))
		var names []string
		for _, hpa := range list.Items {
			names = append(names, hpa.Name)
		}
		return harness.Equal(fmt.Sprint(names), fmt.Sprint(want))
	})
}

// hpaOnOurMetric is an HPA of the user's own, on the metric of the ScaledObject web.
const hpaOnOurMetric = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: mine}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 20
  metrics:
  - type: External
    external:
      metric:
        name: s0-prometheus
        selector: {matchLabels: {scaledobject.keda.sh/name: web}}
      target: {type: AverageValue, averageValue: "10"}
`
