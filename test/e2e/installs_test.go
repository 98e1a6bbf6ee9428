package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	explain "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// blueRegistration is what the chart makes for a second install, with a Service that leads to this host.
const blueRegistration = `
{apiVersion: v1, kind: Service, metadata: {name: blue}, spec: {type: ExternalName, externalName: localhost}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha1-blue.explain.bellows.dev}
spec:
  {group: explain.bellows.dev, version: v1alpha1-blue, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $HOME, name: blue, port: $PORT}}
`

// startBlue runs a second install for the label shard=blue, which makes its own certificate.
func startBlue(home *harness.Case) *servers.Process {
	port, health := servers.Port(home.T), servers.Loopback(servers.Port(home.T))
	home.Apply(blueRegistration, "$HOME", home.Namespace, "$PORT", strconv.Itoa(port))
	return servers.Run(home.T, servers.Command{
		Path: harness.Binary(home.T, "bellows"),
		Args: []string{
			"run", "--kubeconfig", home.Cluster.Kubeconfig, "--namespace", home.Namespace, "--cert-service=blue", "--install-name=blue",
			"--watch-selector=shard=blue", "--external-metrics=false", "--default-autoscaler-class=direct",
			"--api-bind-address", servers.Loopback(port), "--health-probe-bind-address", health, "--webhook-bind-address=127.0.0.1:0", "--metrics-bind-address=",
		},
		Env:   []string{"TMPDIR=" + harness.ScratchDir(home.T)},
		Ready: servers.Serving("http://" + health + "/readyz"),
	})
}

// waitOwners waits until `bellows status` has each object once, live and with no note, as "name install class replicas".
func waitOwners(c *harness.Case, want string) {
	c.T.Helper()
	c.Eventually("each object has its owner", func() error {
		r := bellowsCLI(c, "status", "-o", "json")
		var list explain.ExplanationList
		if err := json.Unmarshal([]byte(r.out), &list); err != nil || r.notes != "" {
			return fmt.Errorf("%+v: %w", r, err)
		}
		var got []string
		for _, e := range list.Items {
			if e.Replicas != nil && e.State == explain.OnTarget {
				got = append(got, fmt.Sprintf("%s %q %s %d", e.Name, e.Install, e.Class, *e.Replicas))
			}
		}
		return harness.Equal(strings.Join(got, ", "), want)
	})
}

// withHistory answers an instant query with value, and a range query with 77 at its start and nothing after.
func withHistory(value float64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "query_range") {
			harness.Value(value)(w, r)
			return
		}
		start := r.FormValue("start")
		if at, err := time.Parse(time.RFC3339, start); err == nil {
			start = strconv.FormatInt(at.Unix(), 10)
		}
		harness.Reply(http.StatusOK, "application/json", `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[`+start+`,"77"]]}]}}`)(w, r)
	}
}

func TestTwoInstallsShareACluster(t *testing.T) {
	c := harness.Isolated(t, harness.Options{Args: []string{"--watch-selector=shard!=blue"}})
	blue := startBlue(c.NewCase(t))
	source := harness.NewSource(t)
	load := source.Query("load").Set(30)
	c.ScaledObject(c.Deployment("first", 0), "", source.Query("first").Set(10).Trigger(10))
	c.ScaledObject(c.Deployment("second", 0), "metadata: {labels: {shard: blue}}", source.Query("second").Answer(withHistory(20)).Trigger(10))
	workload := c.Deployment("mover", 0)
	mover := c.ScaledObject(workload, "", load.Trigger(10))
	waitOwners(c, `first "" hpa 1, mover "" hpa 3, second "blue" direct 2`)
	waitSays(c, "explain deploy/second", "ceil(20 / 10 per replica) = 2", "0 -> 2")

	dashboard, _ := c.StartDashboard()
	second := dashboard + "/scaledobjects/" + c.Namespace + "/second"
	c.WaitPage(dashboard, "prometheus 10/10", "prometheus 20/10", "install blue")
	c.WaitPage(second, "ceil(20 / 10 per replica) = 2", "Replicas over time", "?range=24h")
	c.WaitPage(second+"?range=24h", "s0-prometheus over time: 77", `class="gap"`)
	c.WaitPage(dashboard+"/plugins", "install default", "install blue", "healthy")

	counts := workload.Record()
	mover.Patch("metadata: {labels: {shard: blue}}")
	waitOwners(c, `first "" hpa 1, mover "blue" direct 3, second "blue" direct 2`)
	c.Object("HorizontalPodAutoscaler", "keda-hpa-mover").WaitGone()
	load.Set(50)
	workload.WaitReplicas(5)
	mover.Patch("metadata: {labels: {shard: null}}")
	waitOwners(c, `first "" hpa 1, mover "" hpa 5, second "blue" direct 2`)
	load.Set(70)
	workload.WaitReplicas(7)
	counts.Is(3, 5, 7)

	blue.Stop()
	c.Eventually("status says which install is down, and shows the other's objects", func() error {
		r := bellowsCLI(c, "status")
		return errors.Join(harness.Contains(r.notes, `the install "blue" does not answer`), harness.Contains(r.out, "prometheus 70/10", "scaledobject/second"))
	})
}
