package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const (
	releaseName = "bellows"
	metricsAPI  = "v1beta1.external.metrics.k8s.io"
	explainAPI  = "v1alpha1.explain.bellows.dev"
)

// A helmRelease is the chart in a cluster, with stand-ins for the kubelet and
// the Service's routing. Its case is the release's namespace.
type helmRelease struct {
	*harness.Case
	t *testing.T
	// name is that of the release, and of its Deployment and Service.
	name string
	// program is the Helm that manages the release.
	program *servers.Program
	// ports are the Service's, by name.
	ports  map[string]int
	images map[string]image

	mu   sync.Mutex
	pods []*pod
}

func newRelease(t *testing.T, install *harness.Install) *helmRelease {
	return newReleaseIn(t, install.CaseIn(t, harness.CoreNamespace), releaseName)
}

func newReleaseIn(t *testing.T, home *harness.Case, name string) *helmRelease {
	r := &helmRelease{Case: home, t: t, name: name, program: servers.Helm, ports: map[string]int{}, images: map[string]image{}}
	for _, name := range []string{"api", "webhooks"} {
		r.ports[name] = harness.NewService(t, func() []string { return r.endpoints(name) }).Port
	}
	return r
}

func valuesFile(t *testing.T, values string) string {
	// t.TempDir would hold any comma of the test's name, at which Helm splits a path.
	path := filepath.Join(harness.ScratchDir(t), "values.yaml")
	must(t, os.WriteFile(path, []byte(values), 0o600))
	return path
}

func (r *helmRelease) helm(args ...string) {
	r.t.Helper()
	r.Helm(r.program, args...)
}

// deploy installs or upgrades the packaged chart, and runs the pods that the cluster makes of it.
func (r *helmRelease) deploy(values, verb string, flags ...string) {
	r.t.Helper()
	r.helm(append([]string{
		verb, r.name, only(r.t, pack(r.t, "chart"), "bellows-*.tgz"), "--namespace", r.Namespace, "--values", valuesFile(r.t, values),
		"--set", fmt.Sprintf("ports.api=%d,ports.webhooks=%d", r.ports["api"], r.ports["webhooks"]),
	}, flags...)...)
	// No cluster IP routes here.
	r.Object("Service", r.name).Patch("spec: {type: ExternalName, externalName: localhost}")

	var specs corev1.PodList
	r.Eventually("the Deployment's two pods are admitted and behind the Service", func() error {
		var deployment appsv1.Deployment
		var service corev1.Service
		r.Must(errors.Join(r.Get(r.name, &deployment), r.Get(r.name, &service)))
		if s := deployment.Status; s.ObservedGeneration != deployment.Generation || s.UpdatedReplicas != 2 || s.Replicas != 2 {
			return fmt.Errorf("its status is %+v", s)
		}
		r.Must(r.Client.List(r.t.Context(), &specs, client.InNamespace(r.Namespace), client.MatchingLabels(service.Spec.Selector)))
		return harness.Equal(len(specs.Items), 2)
	})
	var started []*pod
	for i := range specs.Items {
		started = append(started, r.runPod(&specs.Items[i]))
	}
	for _, p := range started {
		r.Eventually(p.Name+" passes its probes", p.passesProbes)
	}
	r.replacePods(started)
}

func (r *helmRelease) replacePods(pods []*pod) {
	r.mu.Lock()
	old := r.pods
	r.pods = pods
	r.mu.Unlock()
	for _, p := range old {
		p.stop()
	}
}

func (r *helmRelease) endpoints(port string) (addresses []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		addresses = append(addresses, p.addresses[port])
	}
	return addresses
}

func apiService(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": map[string]any{"name": name},
	}}
}

// direct is an administrator's login to one pod, which trusts only bundle.
func (r *helmRelease) direct(p *pod, port string, bundle []byte) *rest.Config {
	config := rest.CopyConfig(r.Cluster.Config)
	config.Host, config.CAData, config.ServerName = "https://"+p.addresses[port], bundle, r.name+"."+r.Namespace+".svc"
	return config
}

// wantNothingForbidden also catches a refusal that a feature works around.
func (r *helmRelease) wantNothingForbidden() {
	r.t.Helper()
	for _, p := range r.pods {
		metrics, err := p.get("metrics", "/metrics")
		r.Must(errors.Join(err, harness.Contains(metrics, `rest_client_requests_total{code="200"`)))
		if strings.Contains(metrics, `rest_client_requests_total{code="403"`) {
			refusals := slices.DeleteFunc(strings.Split(p.processes[0].Log(), "\n"), func(line string) bool { return !strings.Contains(line, "forbidden") })
			r.t.Errorf("the API server refused %s a request:\n%s", p.Name, strings.Join(refusals[:min(len(refusals), 10)], "\n"))
		}
	}
}
