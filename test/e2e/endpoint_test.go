package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestAnHTTPEndpointDrivesWorkers(t *testing.T) {
	c := harness.Shared(t)
	var tasks atomic.Int32
	tasks.Store(30)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer change-me" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprintf(w, `{"queues": [{"name": "sms", "tasks": 99}, {"name": "mail", "tasks": %d}]}`, tasks.Load())
	}))
	t.Cleanup(api.Close)
	worker := c.Deployment("worker", 0)
	c.ApplyExample("metrics-api.yaml", "http://api.shop.svc:8080", api.URL, "pollingInterval: 5", "pollingInterval: 1", "cooldownPeriod: 60", "cooldownPeriod: 2")
	worker.WaitReplicas(3)
	tasks.Store(0)
	worker.WaitReplicas(0)
}

func TestAServiceWithNoReadyPodHoldsReplicas(t *testing.T) {
	c := harness.Shared(t)
	web := c.Deployment("web", 2)
	history := web.Record()
	so := c.ScaledObject(web, "", keda.ScaleTrigger{Type: "metrics-api", Metadata: map[string]string{
		"url": "http://web." + c.Namespace + ":8080/stats", "valueLocation": "tasks", "targetValue": "10", "aggregateFromKubeServiceEndpoints": "true",
	}})
	so.WaitCondition("Ready", "False", "has no EndpointSlice")
	c.Apply(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-1, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: []
`)
	so.WaitCondition("Ready", "False", "has no ready endpoint")
	history.Is(2)
}
