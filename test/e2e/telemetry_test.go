package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func scrape(c *harness.Case, address string) string {
	response, err := http.Get("http://" + address + "/metrics")
	c.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.Must(errors.Join(err, harness.Equal(response.StatusCode, http.StatusOK)))
	return string(body)
}

func checkoutFile(t *testing.T, path string) string {
	text, err := os.ReadFile(harness.Path(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAlertsAndDashboardPassPromtool(t *testing.T) {
	t.Parallel()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(checkoutFile(t, "charts/bellows/files/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel%d_%d, expr: %q}\n", i, j, strings.NewReplacer("$__rate_interval", "5m", "$__range", "3h").Replace(target.Expr))
		}
	}
	queries := filepath.Join(t.TempDir(), "queries.yaml")
	if err := os.WriteFile(queries, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"check", "rules", harness.Path(t, "charts/bellows/files/alerts.yaml"), queries},
		{"test", "rules", "testdata/alerts_test.yaml"},
	} {
		if out, err := exec.CommandContext(t.Context(), servers.Require(t, servers.Promtool), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
}

// One install serves the steps in turn, since each needs one of its own.
func TestSeeingAnInstall(t *testing.T) {
	address := servers.Loopback(servers.Port(t))
	c := harness.Isolated(t, harness.Options{Args: []string{"--metrics-bind-address", address}})
	_, so, query := busy(c, "")
	source := harness.NewSource(t)
	source.Query("jobs").Answer(harness.NoData)
	c.Apply(explainedJob, "$URL", source.URL)
	c.Subscribe("audit", harness.NewReceiver(t))
	c.Eventually("the start has been logged", func() error {
		return harness.Contains(c.CoreLog(), "ScaledJobInactive", "CloudEventSourceActive", "ScaleTargetResized")
	})

	followMetrics(c, address, source, so, query)
	checkMetricNames(t, c, address)

	so.Delete()
	c.Object("ScaledJob", "web").Delete()
	c.Eventually("the series go with their objects", func() error {
		return harness.Equal(strings.Count(scrape(c, address), `="web"`), 0)
	})

	_, resources, err := c.Cluster.Clientset.Discovery().ServerGroupsAndResources()
	c.Must(errors.Join(err, harness.Contains(fmt.Sprint(resources), "scaledobjectexplanations", "scaledjobexplanations")))
	doomed := c.NewCase(t)
	doomed.ScaledObject(doomed.Deployment("web", 0), "", query.Trigger(10)).WaitReady()
	c.Must(c.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: doomed.Namespace}}))
	c.Eventually("a namespace can be deleted", func() error {
		return harness.Equal(apierrors.IsNotFound(c.Client.Get(t.Context(), client.ObjectKey{Name: doomed.Namespace}, &corev1.Namespace{})), true)
	})

	web := c.Deployment("shop", 0)
	query.Set(30)
	c.ScaledObject(web, "", query.Trigger(10)).WaitReady()
	web.WaitReplicas(3)
	showsStored := func(why string) {
		c.Eventually("explain shows stored status", func() error {
			r := bellowsCLI(c, "explain", "shop")
			return errors.Join(harness.Equal(r.code, 0), harness.Contains(r.notes, "stored status", why), harness.Contains(r.out, "Replicas:  3", "Ready=True", "stored status"))
		})
	}
	c.Core.Kill()
	showsStored("cannot be reached")
	c.Must(harness.Equal(bellowsCLI(c, "status", "--exit-code").code, 2))
	c.StartCore()
	waitSays(c, "explain shop", "ceil(30 / 10")
	c.Core.Stop()
	showsStored("is not registered")
}

func followMetrics(c *harness.Case, address string, jobSource *harness.Source, so *harness.Object, query *harness.Query) {
	scaler := func(kind string) string {
		return fmt.Sprintf(`{metric="s0-prometheus",namespace=%q,scaledObject="web",scaler="prometheusScaler",triggerIndex="0",type=%q} `, c.Namespace, kind)
	}
	object := fmt.Sprintf(`{namespace=%q,scaledObject="web"} `, c.Namespace)
	value := func(series string) float64 {
		_, rest, _ := strings.Cut(scrape(c, address), "\n"+series)
		text, _, _ := strings.Cut(rest, "\n")
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return -1
		}
		return n
	}
	c.Eventually("the metrics have KEDA's names and labels", func() error {
		return harness.Contains(scrape(c, address),
			"keda_scaler_metrics_value"+scaler("scaledobject")+"30\n", "keda_scaler_active"+scaler("scaledobject")+"1\n",
			"keda_scaler_metrics_value"+scaler("scaledjob")+"0\n", "keda_scaled_object_paused"+object+"0\n", "keda_scaled_object_errors_total"+object+"0\n",
			`keda_trigger_registered_total{type="prometheus"} 2`, `type="scaled_job"} 1`, `type="cloudevent_source"} 1`, `ignoreNullValues="true"`, `state="OnTarget"`)
	})
	usage := func(name, kind string) float64 {
		return value(fmt.Sprintf(`bellows_object_%s_seconds_total{namespace=%q,resource="web",type=%q} `, name, c.Namespace, kind))
	}
	used, atZero := usage("replica", "scaledobject"), usage("zero", "scaledobject")
	quiet := c.CoreLog()
	c.Consistently("a steady state logs nothing", 3*time.Second, func() error { return harness.Equal(c.CoreLog(), quiet) })
	if more, jobAtZero := usage("replica", "scaledobject")-used, usage("zero", "scaledjob"); more < 9 || jobAtZero < 3 || usage("zero", "scaledobject") != atZero {
		c.T.Fatalf("over 3 s, 3 replicas added %v replica-seconds, and an idle ScaledJob has %v s at zero", more, jobAtZero)
	}

	query.Answer(unavailable)
	jobSource.Query("jobs").Answer(unavailable)
	errorsOf := "keda_scaler_detail_errors_total"
	c.Eventually("failures are counted for both kinds, and are no value", func() error {
		return errors.Join(harness.Equal(min(value(errorsOf+scaler("scaledobject")), value(errorsOf+scaler("scaledjob"))) >= 2, true),
			harness.Equal(value("keda_scaler_metrics_value"+scaler("scaledobject")), -1))
	})
	so.WaitCondition("Ready", "False")
	query.Set(30)
	so.WaitReady()
	counted := value(errorsOf + scaler("scaledobject"))
	c.Must(harness.Equal(value("keda_scaled_object_errors_total"+object), counted))
	so.Patch("spec: {maxReplicaCount: 2}")
	waitSays(c, "status so/web", "AtMaximum")
	c.Must(harness.Equal(value(errorsOf+scaler("scaledobject")), counted))
}

// holdByEveryRule makes a workload in a budget, whose two busy pods outlast a schedule's maximum of 1.
func holdByEveryRule(c *harness.Case) {
	held := c.Deployment("held", 0)
	held.Patch(`spec: {replicas: 2, template: {metadata: {annotations: {bellows.dev/busy-until: "2999-01-01T00:00:00Z"}}}}`)
	c.Eventually("both pods are ready", func() error {
		object, err := held.Read()
		return errors.Join(err, harness.Contains(fmt.Sprint(object.Object["status"]), "readyReplicas:2"))
	})
	c.Apply(`
{apiVersion: bellows.dev/v1alpha1, kind: ScalingSchedule, metadata: {name: all}, spec: {windows: [{maxReplicaCount: 1}]}}
---
{apiVersion: bellows.dev/v1alpha1, kind: ScalingBudget, metadata: {name: all}, spec: {capacity: 8, members: [{}]}}`)
	c.ScaledObject(held, "metadata: {annotations: {bellows.dev/autoscaler-class: direct}}", harness.NewSource(c.T).Query("held").Set(10).Trigger(10))
}

func checkMetricNames(t *testing.T, c *harness.Case, address string) {
	_, err := c.TryApply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: refused, annotations: {bellows.dev/autoscaler-class: nonesuch}}
spec: {scaleTargetRef: {name: other}, triggers: [{type: cron, metadata: {}}]}`)
	wantRefusal(t, err, "nonesuch")
	holdByEveryRule(c.NewCase(t))
	c.Eventually("the rules have their series", func() error {
		return harness.Contains(scrape(c, address), `resource="held",type="scaledobject"} 2`, "bellows_object_busy_pods{", "bellows_object_budget_granted_replicas{")
	})
	served := scrape(c, address)
	for _, file := range []string{"charts/bellows/files/alerts.yaml", "charts/bellows/files/dashboard.json", "docs/metrics.md"} {
		names := regexp.MustCompile(`\b(keda|bellows|process)_\w+`).FindAllString(checkoutFile(t, file), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			// The proxy serves these, and TestHTTP checks them.
			if !strings.HasPrefix(name, "bellows_http_") && !strings.Contains(served, "# TYPE "+name+" ") {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}
