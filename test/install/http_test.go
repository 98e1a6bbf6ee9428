package install

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestTheProxysValuesShapeItsObjects(t *testing.T) {
	objects := render(t, `
image: {repository: example.com/bellows, tag: "v1@sha256:abc"}
watchNamespaces: [shop]
monitoring: {serviceMonitor: true}
http: {enabled: true, namespace: keda, addOnNames: true, tlsSecrets: [a, b]}`)
	for name, parts := range map[string][]string{
		"Service keda-add-ons-http-interceptor-proxy": {`"namespace":"keda"`, `"port":8080`, `"port":8443`, `"app.kubernetes.io/name":"bellows-http"`},
		"Service keda-add-ons-http-external-scaler":   {`"port":9090`},
		"Deployment bellows-west-http": {
			`"image":"example.com/bellows-http:v1"`, "--scaler-address=keda-add-ons-http-external-scaler.keda:9090",
			"--tls-cert-dirs=/tls/cert-0,/tls/cert-1", "--watch-namespaces=shop", "--metrics-listen=:2223",
		},
		"RoleBinding bellows-west-http":                           {`"namespace":"shop"`},
		"NetworkPolicy bellows-west-http":                         {`"kubernetes.io/metadata.name":"scaling"`},
		"CustomResourceDefinition interceptorroutes.http.keda.sh": {`"helm.sh/resource-policy":"keep"`},
	} {
		if err := harness.Contains(objects[name], parts...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if all := fmt.Sprint(render(t, "{}")); strings.Contains(all, "bellows-http") || strings.Contains(all, "http.keda.sh") {
		t.Error("the proxy is on by default")
	}
}

func TestTheProxyRunsWithTheChartsArgumentsAndRights(t *testing.T) {
	r := newRelease(t, harness.Isolated(t, harness.Options{NoCore: true}).Install)
	r.Object("Namespace", r.Namespace).Patch("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	r.helm("install", releaseName, harness.Path(t, "charts", "bellows"), "--namespace", r.Namespace, "--values", valuesFile(t,
		"{replicas: 0, crds: false, externalMetricsAPI: false, explainAPI: false, webhooks: {enabled: false}, http: {enabled: true, replicas: 1}}"))
	var pods corev1.PodList
	r.Eventually("the proxy's pod is admitted", func() error {
		r.Must(r.Client.List(t.Context(), &pods, client.InNamespace(r.Namespace)))
		return harness.Equal(len(pods.Items), 1)
	})
	p, kubeconfig := &pod{Pod: &pods.Items[0], addresses: map[string]string{}}, filepath.Join(t.TempDir(), "kubeconfig")
	r.WriteLogin(kubeconfig, p.Spec.ServiceAccountName, r.Cluster.Config.Host, r.Cluster.Config.CAData)
	args := strings.Join(p.Spec.Containers[0].Args, " ")
	for _, port := range p.Spec.Containers[0].Ports {
		p.addresses[port.Name] = servers.Loopback(servers.Port(t))
		args = strings.Replace(args, fmt.Sprint("=:", port.ContainerPort), "="+p.addresses[port.Name], 1)
	}
	process := servers.Run(t, servers.Command{Path: harness.Binary(t, "bellows-http"), Args: append(strings.Fields(args), "--kubeconfig", kubeconfig)})
	r.Eventually("the probes pass", p.passesProbes)

	c := r.NewCase(t)
	c.Apply(`
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: http.keda.sh/v1alpha1, kind: HTTPScaledObject, metadata: {name: web}, spec: {hosts: [web.example.com], scaleTargetRef: {name: web, service: web, port: 80}}}`)
	c.Eventually("the HTTPScaledObject is Ready", func() error {
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "http.keda.sh/v1alpha1", "kind": "HTTPScaledObject"}}
		c.Must(c.Get("web", o))
		return harness.Contains(fmt.Sprint(o.Object["status"]), "reason:Reconciled", "targetWorkload:apps/v1/Deployment/web")
	})
	so, err := c.Object("ScaledObject", "web").Read()
	c.Must(err)
	c.Must(harness.Contains(fmt.Sprint(so.Object["spec"]), "scalerAddress:bellows-http-scaler.bellows:9090"))
	if strings.Contains(process.Log(), "forbidden") {
		t.Error("the proxy lacks a right")
	}
}
