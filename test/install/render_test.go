package install

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func helmTemplate(t *testing.T, values string) (string, error) {
	return templateWith(t, servers.Helm, harness.Path(t, "charts", "bellows"), values)
}

func templateWith(t *testing.T, helm *servers.Program, chart, values string) (string, error) {
	cmd := exec.CommandContext(t.Context(), servers.Require(t, helm), "template", "west", chart, "--kube-version=1.30.0",
		"--namespace=scaling", "--set=crds=false", "--values", valuesFile(t, values))
	cmd.Env = append(os.Environ(), harness.HelmEnv(t, filepath.Join(t.TempDir(), "none"))...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// render returns the chart's objects as JSON, by kind and name.
func render(t *testing.T, values string) map[string]string {
	return renderWith(t, servers.Helm, harness.Path(t, "charts", "bellows"), values)
}

func renderWith(t *testing.T, helm *servers.Program, chart, values string) map[string]string {
	text, err := templateWith(t, helm, chart, values)
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	objects := map[string]string{}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object.Object == nil {
			continue
		}
		encoded, err := object.MarshalJSON()
		must(t, err)
		objects[object.GetKind()+" "+object.GetName()] = string(encoded)
	}
}

func TestValuesShapeTheObjects(t *testing.T) {
	const injected = `"cert-manager.io/inject-ca-from":"scaling/bellows-west"`
	for name, tc := range map[string]struct {
		values string
		has    map[string][]string
		lacks  []string
	}{
		"by default the core is confined and guarded": {
			has: map[string][]string{
				"Deployment bellows-west":          {`"readOnlyRootFilesystem":true`, "--leader-election-id=bellows-west", `"--metrics-bind-address="`},
				"ClusterRole bellows-west":         {`"resourceNames":["keda-admission"]`},
				"PodDisruptionBudget bellows-west": {`"maxUnavailable":1`},
			},
			lacks: []string{"cert-manager", "ServiceMonitor", "CustomResourceDefinition", "--own-identity", "serviceaccounts/token", "8080", "--keda-namespaces", "aggregate-to-edit", "LOOPBACK", "NetworkPolicy"},
		},
		"beside KEDA, the external metrics API stays KEDA's": {
			values: "{besideKEDA: true, watchNamespaces: [shop]}",
			has:    map[string][]string{"Deployment bellows-west": {"--beside-keda", "--watch-namespaces=shop"}},
			lacks:  []string{"--default-autoscaler-class", `"group":"external.metrics.k8s.io"`},
		},
		"one replica does not block a drain": {values: "replicas: 1", lacks: []string{"PodDisruptionBudget"}},
		"cert-manager takes the core's place and its rights": {
			values: "certManager: {enabled: true}",
			has: map[string][]string{
				"Certificate bellows-west":                    {`"dnsNames":["bellows-west.scaling.svc"]`, `"secretName":"bellows-west-issued"`, `"issuerRef":{"name":"bellows-west-ca"}`},
				"Issuer bellows-west-ca":                      {`"secretName":"bellows-west-ca"`},
				"Certificate bellows-west-ca":                 {`"secretName":"bellows-west-ca"`, `"isCA":true`},
				"Deployment bellows-west":                     {"--cert-dir=/certs", "--webhook-configuration=bellows-west", `"mountPath":"/certs"`, `"secretName":"bellows-west-issued"`},
				"APIService " + metricsAPI:                    {injected},
				"APIService " + explainAPI:                    {injected},
				"ValidatingWebhookConfiguration bellows-west": {injected},
			},
			lacks: []string{"--cert-service", "bellows-west-tls", `"resources":["apiservices"],"verbs":["update"]`, `"resources":["apiservices"],"verbs":["get","watch"]`},
		},
		"an issuer of the user's needs no CA": {
			values: "certManager: {enabled: true, issuerRef: {name: corp, kind: ClusterIssuer}}",
			has:    map[string][]string{"Certificate bellows-west": {`"issuerRef":{"kind":"ClusterIssuer","name":"corp"}`}},
			lacks:  []string{`"kind":"Issuer"`},
		},
		"a second install claims nothing that a cluster has one of": {
			values: "{externalMetricsAPI: false, explainAPI: false, watchSelector: {matchLabels: {shard: b}, matchExpressions: [{key: old, operator: DoesNotExist}]}}",
			has: map[string][]string{
				"Deployment bellows-west":                              {"--external-metrics=false", "--watch-selector=shard=b,!old", "--install-name=bellows-west"},
				"APIService v1alpha1-bellows-west.explain.bellows.dev": {`"group":"explain.bellows.dev"`, `"version":"v1alpha1-bellows-west"`},
				"ClusterRole bellows-west":                             {`"resourceNames":["v1alpha1-bellows-west.explain.bellows.dev"],"resources":["apiservices"],"verbs":["update"]`, "scaledobjectexplanations"},
			},
			lacks: []string{`"name":"` + metricsAPI, `"name":"` + explainAPI, "horizontal-pod-autoscaler"},
		},
		"monitoring carries the shipped files": {
			values: "monitoring: {serviceMonitor: true, alerts: true, dashboard: true, labels: {release: metrics}}",
			has: map[string][]string{
				"ServiceMonitor bellows-west":      {`"honorLabels":true`, `"release":"metrics"`},
				"Service bellows-west":             {`"port":8080`},
				"PrometheusRule bellows-west":      {`"spec":{"groups":[`, `"alert":`},
				"ConfigMap bellows-west-dashboard": {`"grafana_dashboard":"1"`, "panels"},
			},
		},
		"a sidecar keeps its own settings": {
			values: "sidecars: [{name: tickets, image: t, args: [--fast], securityContext: {runAsUser: 7, readOnlyRootFilesystem: false}}]",
			has: map[string][]string{"Deployment bellows-west": {
				`["--fast","--listen","unix:///run/sidecars/tickets.sock"]`, `"drop":["ALL"]},"readOnlyRootFilesystem":false,"runAsUser":7`,
			}},
		},
		"logins are granted by name": {
			values: "{ownIdentity: {namespaces: ['*-prod', a], vaults: ['https://v:8200']}, tokenServiceAccounts: [reader], secretRefreshInterval: 1m}",
			has: map[string][]string{
				"Deployment bellows-west":            {"--own-identity-namespaces=*-prod,a", "--own-identity-vaults=https://v:8200", "--secret-refresh-interval=1m"},
				"ClusterRole bellows-west-workloads": {`"resourceNames":["reader"],"resources":["serviceaccounts/token"]`, "endpointslices"},
			},
		},
		"the metrics port opens on request": {
			values: "monitoring: {metrics: true}",
			has:    map[string][]string{"Deployment bellows-west": {"--metrics-bind-address=:8080", `"containerPort":8080`}, "Service bellows-west": {`"port":8080`}},
			lacks:  []string{"ServiceMonitor"},
		},
		"a scrape annotation opens it too": {
			values: `podAnnotations: {prometheus.io/scrape: "true"}`,
			has:    map[string][]string{"Deployment bellows-west": {"--metrics-bind-address=:8080"}},
		},
		"KEDA's namespaces can be listed": {
			values: "kedaNamespaces: [a, b]",
			has:    map[string][]string{"Deployment bellows-west": {`"--keda-namespaces=a,b"`}},
			lacks:  []string{"keda-admission"},
		},
		"KEDA's namespaces can be none": {values: "kedaNamespaces: []", has: map[string][]string{"Deployment bellows-west": {`"--keda-namespaces="`}}},
		"an install for some namespaces keeps the rights that it needs outside them": {
			values: `{watchNamespaces: [shop], tokenServiceAccounts: [reader], extraRules: [{apiGroups: [""], resources: [pods, serviceaccounts/token], resourceNames: [other], verbs: [create]}]}`,
			has: map[string][]string{
				"ClusterRole bellows-west": {"scaledobjectexplanations"},
				"Role bellows-west":        {`["reader"],"resources":["serviceaccounts/token"]`, `["other"],"resources":["serviceaccounts/token"]`},
			},
		},
		"a platform team's values reach their objects": {
			values: platformValues(t),
			has: map[string][]string{
				"Deployment bellows": {
					`"serviceAccountName":"keda-operator"`, `"image":"mirror.example.com/team/bellows:dev","imagePullPolicy":"Always"`,
					`{"fsGroup":2000,"runAsNonRoot":true,`, `"readOnlyRootFilesystem":true,"runAsUser":1000`, `"port":"health"},"initialDelaySeconds":25`,
					`"app.kubernetes.io/instance":"west","app.kubernetes.io/name":"autoscaler"}},"maxSkew":2,"topologyKey":"rack"`,
					`"strategy":{"rollingUpdate":{"maxSurge":2}}`, `"revisionHistoryLimit":0`, "ndots", "broker.example.com", "--cluster-name=west", "--log-format=json",
				},
				"ServiceAccount keda-operator":           {"role/keda"},
				"RoleBinding bellows":                    {`"name":"keda-operator"`},
				"ClusterRole bellows-workloads":          {`"resourceNames":["login"],"resources":["secrets"],"verbs":["get"]`},
				"PodDisruptionBudget bellows":            {`"spec":{"minAvailable":"50%"`},
				"Service bellows":                        {"example.com/tier"},
				"ValidatingWebhookConfiguration bellows": {`"timeoutSeconds":5`, `"failurePolicy":"Fail"`},
				"NetworkPolicy bellows":                  {"192.0.2.0/28", `"monitoring"}}}],"ports":[{"port":8080`, `["Ingress","Egress"]`, `"port":53`, `"port":443`},
				"ConfigMap west-extra":                   {"ConfigMap"},
				"ConfigMap as-text":                      {"ConfigMap"},
			},
			lacks: []string{`"ignored"`, "kubernetes.io/hostname"},
		},
		"the account and its rights can be one's own": {
			values: "{serviceAccount: {create: false, name: mine}, rbac: {create: false, aggregateToDefaultRoles: true}}",
			has:    map[string][]string{"Deployment bellows-west": {`"serviceAccountName":"mine"`}},
			lacks:  []string{`"kind":"ServiceAccount"`, "rbac.authorization.k8s.io"},
		},
		"the first release's name for the account's annotations still works": {
			values: "{serviceAccountAnnotations: {old: a}, serviceAccount: {annotations: {new: b}}}",
			has:    map[string][]string{"ServiceAccount bellows-west": {`{"new":"b","old":"a"}`}},
		},
		"tenants may read routes but not claim hosts": {
			values: "{rbac: {aggregateToDefaultRoles: true}, http: {enabled: true, crds: false}}",
			has:    map[string][]string{"ClusterRole bellows-west-view": {"interceptorroutes"}, "ClusterRole bellows-west-edit": {"scalingbudgets"}},
			lacks:  []string{`"httpscaledobjects"],"verbs":["create"`},
		},
		"parts can be turned off": {
			values: "{webhooks: {enabled: false}, podDisruptionBudget: {enabled: false}, topologySpreadConstraints: [], podSecurityContext: {seccompProfile: null}}",
			has:    map[string][]string{"Deployment bellows-west": {"--webhook-bind-address=:6443"}},
			lacks:  []string{`"kind":"ValidatingWebhookConfiguration"`, "9443", "PodDisruptionBudget", "topologyKey", "seccompProfile"},
		},
		"a NetworkPolicy closes every other port, and leaves egress open": {
			values: "networkPolicy: {enabled: true}",
			has: map[string][]string{"NetworkPolicy bellows-west": {
				`"spec":{"ingress":[{"ports":[{"port":6443,"protocol":"TCP"},{"port":9443,"protocol":"TCP"}]}],`, `"policyTypes":["Ingress"]`,
			}},
		},
		"one port serves the API server, past Istio's proxy": {
			values: "{ports: {api: 10250, webhooks: 10250}, podAnnotations: {traffic.sidecar.istio.io/excludeInboundPorts: '8080'}}",
			has: map[string][]string{
				"Deployment bellows-west":                     {"--api-bind-address=:10250", "--webhook-bind-address=:10250", `excludeInboundPorts":"8080,10250"`},
				"Service bellows-west":                        {`"ports":[{"name":"api","port":10250,"protocol":"TCP","targetPort":"api"}]`},
				"ValidatingWebhookConfiguration bellows-west": {`"port":10250`},
			},
		},
		"under hostNetwork an old pod goes first, and loopback is blocked": {
			values: "{hostNetwork: true, sidecars: [{name: tickets, image: t}]}",
			has: map[string][]string{"Deployment bellows-west": {
				`{"maxSurge":0,"maxUnavailable":1}`, "ClusterFirstWithHostNet",
				`{"name":"BELLOWS_BLOCK_LOOPBACK","value":"true"}],"image":"localhost/bellows`, `{"name":"BELLOWS_BLOCK_LOOPBACK","value":"true"}],"image":"t"`,
			}},
		},
		"containers, relabelings and a collector are added": {
			values: `{extraInitContainers: [{name: first}], extraContainers: [{name: beside}], global: {image: {registry: all.example.com}}, image: {repository: team/core},
				monitoring: {serviceMonitor: true, interval: 20s, relabelings: [{targetLabel: a}], metricRelabelings: [{targetLabel: b}]}, opentelemetry: {collector: {uri: "http://c:4318"}}}`,
			has: map[string][]string{
				"Deployment bellows-west":     {`"initContainers":[{"name":"first"}]`, `{"name":"beside"}]`, "all.example.com/team/core:dev", `OTLP_ENDPOINT","value":"http://c:4318"`},
				"ServiceMonitor bellows-west": {`"interval":"20s","metricRelabelings":[{"targetLabel":"b"}]`, `"relabelings":[{"targetLabel":"a"}]`},
			},
		},
		"the pod can be placed": {
			values: "{hostNetwork: true, priorityClassName: high, nodeSelector: {pool: a}, tolerations: [{operator: Exists}], podLabels: {team: x}}",
			has: map[string][]string{"Deployment bellows-west": {
				`"hostNetwork":true`, `"priorityClassName":"high"`, `"pool":"a"`, `"tolerations":[{"operator":"Exists"}]`, `"team":"x"`,
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects := render(t, tc.values)
			for object, parts := range tc.has {
				if err := harness.Contains(objects[object], parts...); err != nil {
					t.Errorf("%s: %v", object, err)
				}
			}
			for object, text := range objects {
				for _, part := range tc.lacks {
					if strings.Contains(text, part) {
						t.Errorf("%s has %s", object, part)
					}
				}
			}
		})
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		"replicaCount: 3":                                               "replicaCount",
		`watchNamespaces: ["a,b"]`:                                      "watchNamespaces",
		"watchSelector: shard=b":                                        "watchSelector",
		"sidecars: [{name: tickets}]":                                   "image",
		"besideKEDA: true":                                              "set watchNamespaces or watchSelector",
		"securityContext: {operator: {runAsUser: 1}}":                   "put the settings directly under securityContext",
		"{hostNetwork: true, ports: {api: 10250}}":                      "the node's kubelet listens on",
		"ports: {health: 6443}":                                         "ports.health is 6443, which ports.api listens on",
		"webhooks: {timeoutSeconds: 31}":                                "timeoutSeconds",
		"podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}":     "set one of them",
		"{networkPolicy: {enabled: true}, monitoring: {metrics: true}}": "networkPolicy.metricsFrom",
		"ports: {api: 443}":                                             "ports/api",
		"sidecars: [{name: tickets, image: t, volumeMounts: [{name: token, mountPath: /t}]}]": `may not mount the core's volume "token"`,
	} {
		if output, err := helmTemplate(t, values); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v and %.300q, want a refusal that names %s", values, err, output, want)
		}
	}
}

func TestHelm3RendersTheSameObjects(t *testing.T) {
	chart := harness.Path(t, "charts", "bellows")
	for _, values := range []string{"", platformValues(t), "{hostNetwork: true, certManager: {enabled: true}, podSecurityContext: {seccompProfile: null}}"} {
		if diff := cmp.Diff(render(t, values), renderWith(t, servers.Helm3, chart, values)); diff != "" {
			t.Errorf("(-Helm 4 +Helm 3):\n%s", diff)
		}
	}
}

// `helm upgrade --reuse-values` puts the installed chart's defaults in place of the new one's.
func TestTheFirstReleasesDefaultsGiveTodaysObjects(t *testing.T) {
	chart := t.TempDir()
	must(t, os.CopyFS(chart, os.DirFS(harness.Path(t, "charts", "bellows"))))
	old, err := os.ReadFile(harness.Path(t, "test", "compat", "testdata", "values.yaml"))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(chart, "values.yaml"), old, 0o600)))
	if diff := cmp.Diff(render(t, ""), renderWith(t, servers.Helm, chart, "")); diff != "" {
		t.Errorf("(-today's defaults +the first release's):\n%s", diff)
	}
}

func TestEveryObjectGetsTheAdditionalLabelsAndAnnotations(t *testing.T) {
	for name, text := range render(t, `{additionalLabels: {team: a}, additionalAnnotations: {owner: b}, rbac: {aggregateToDefaultRoles: true},
		certManager: {enabled: true}, monitoring: {serviceMonitor: true, alerts: true, dashboard: true}}`) {
		var object unstructured.Unstructured
		must(t, object.UnmarshalJSON([]byte(text)))
		if object.GetLabels()["team"] != "a" || object.GetAnnotations()["owner"] != "b" {
			t.Errorf("%s has the labels %v and the annotations %v", name, object.GetLabels(), object.GetAnnotations())
		}
	}
}
