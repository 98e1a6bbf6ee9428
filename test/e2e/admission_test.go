package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

// admitted is a valid ScaledObject. It is paused, so that nothing reads its source.
const admitted = `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: new
  annotations: {autoscaling.keda.sh/paused: "true"}
spec:
  scaleTargetRef: {name: web}
  maxReplicaCount: 9
  triggers:
  - {type: prometheus, name: a, metadata: {serverAddress: "$SOURCE", query: up, threshold: "1"}}
`

const (
	admittedCPU = "triggers:\n  - {type: cpu, metricType: Utilization, metadata: {value: \"60\"}}"
	usersHPA    = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: mine}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
`
)

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("admitted, want a refusal with %q", parts)
	}
	if err := harness.Contains(err.Error(), parts...); err != nil {
		t.Fatal(err)
	}
}

// admit applies the manifest admitted, with edits.
func admit(c *harness.Case, source *harness.Source, oldNew ...string) (warnings []string, err error) {
	c.T.Helper()
	return c.TryApply(strings.ReplaceAll(admitted, "$SOURCE", source.URL), oldNew...)
}

func TestAdmissionRefusesEachKind(t *testing.T) {
	c := harness.Shared(t)
	c.Deployment("web", 1)
	object := func(apiVersion, kind, name, spec string) string {
		return fmt.Sprintf("{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: %s}, spec: %s}", apiVersion, kind, name, spec)
	}
	scaled := func(spec string) string { return object("keda.sh", "ScaledObject", "new", spec) }
	const (
		cron        = "{type: cron, name: a, metadata: {}}"
		cpu         = "{type: cpu, metricType: Utilization, metadata: {value: '60'}}"
		bothFilters = "{destination: {}, eventSubscription: {includedEventTypes: [keda.workload.scaletozero.v1], excludedEventTypes: [keda.scaledjob.ready.v1]}}"
	)
	for name, tc := range map[string]struct {
		manifest string
		want     []string
	}{
		"every problem at once": {
			scaled("{scaleTargetRef: {name: web}, idleReplicaCount: 0, triggers: [" + cron + ", " + cron + "], advanced: {scalingModifiers: {formula: a +, target: '0'}}}"),
			[]string{"4 problems", "idleReplicaCount", "duplicate name", "does not compile", "must be above 0"},
		},
		"min above the default max": {scaled("{scaleTargetRef: {name: web}, minReplicaCount: 101, triggers: [" + cron + "]}"), []string{"minReplicaCount must be less"}},
		"an unknown kind":           {scaled("{scaleTargetRef: {name: web, kind: Deploymint}, triggers: [" + cron + "]}"), []string{`no kind "Deploymint"`}},
		"cpu with no request":       {scaled("{scaleTargetRef: {name: web}, minReplicaCount: 1, triggers: [" + cpu + "]}"), []string{`container "main"`, "no cpu request"}},
		"cpu with no target":        {scaled("{scaleTargetRef: {name: absent}, minReplicaCount: 1, triggers: [" + cpu + "]}"), []string{`"absent" was not found`}},
		"a quantity that would not decode": {
			scaled("{scaleTargetRef: {name: web}, triggers: [" + cron + "], advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleUp: {tolerance: '1e1.5'}}}}}"),
			[]string{"tolerance", "should match"},
		},
		"a ScaledJob's long name": {object("keda.sh", "ScaledJob", strings.Repeat("j", 64), "{jobTargetRef: {template: {}}, triggers: ["+cron+"]}"), []string{"too long"}},
		"a tenant's filePath":     {object("keda.sh", "TriggerAuthentication", "new", "{filePath: login.json}"), []string{"only a ClusterTriggerAuthentication"}},
		"oauth2 beside a pod identity": {
			object("keda.sh", "ClusterTriggerAuthentication", c.Namespace, "{podIdentity: {provider: none}, oauth2: {clientId: me, tokenUrl: nowhere}}"),
			[]string{"oauth2.tokenUrl"},
		},
		"both filters":                            {object("eventing.keda.sh", "CloudEventSource", "new", bothFilters), []string{"keep one"}},
		"both filters, cluster-wide":              {object("eventing.keda.sh", "ClusterCloudEventSource", c.Namespace, bothFilters), []string{"keep one"}},
		"an unknown event type":                   {object("eventing.keda.sh", "CloudEventSource", "new", "{destination: {}, eventSubscription: {includedEventTypes: [keda.nap.v1]}}"), []string{"keda.nap.v1"}},
		"a plugin with neither TLS nor plaintext": {object("bellows.dev", "ScalerPlugin", c.Namespace, "{address: x}"), []string{"either tls or plaintext"}},
		"a plugin with both":                      {object("bellows.dev", "ScalerPlugin", c.Namespace, "{address: x, tls: {}, plaintext: true}"), []string{"either tls or plaintext"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.TryApply(tc.manifest)
			wantRefusal(t, err, tc.want...)
		})
	}
}

func TestAdmissionWarnsOfParametersWithoutReadingTheSource(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	revision := 10
	// A plugin that is slow to start is not waited for, so the manifest is applied until one answers.
	warns := func(old, edited string, parts ...string) {
		t.Helper()
		c.Eventually("a warning", func() error {
			revision++
			warnings, err := admit(c, source, old, edited, "maxReplicaCount: 9", fmt.Sprint("maxReplicaCount: ", revision))
			c.Must(err)
			return harness.Contains(strings.Join(warnings, "\n"), parts...)
		})
	}
	warns("query: up", "query: up, unsafeSsl: maybe", "triggers[0] (prometheus)", "unsafeSsl")
	warns("query: up", "query: up, namespase: x", "namespase", "namespace")
	warns("query: up, ", "", "query", "required")
	warns("type: prometheus", "type: no-such-type", "no-such-type")
	warns("  triggers:", "  minReplicaCount: 1\n  cooldownPeriod: 5\n  triggers:", "cooldownPeriod has no effect")

	warnings, err := admit(c, source, "name: a, metadata: {", "authenticationRef: {name: later}, metadata: {authModes: bearer, ")
	c.Must(err)
	if len(warnings) > 0 || source.Reads() > 0 {
		t.Errorf("got warnings %q and %d reads, want neither for a token that an authenticationRef may supply", warnings, source.Reads())
	}
}

func TestAdmissionKeepsOneAutoscalerToATarget(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	annotated := func(annotation string) []string {
		return []string{"annotations: {", "annotations: {" + annotation + ", "}
	}
	try := func(oldNew ...string) error {
		_, err := admit(c, source, oldNew...)
		return err
	}

	c.Apply(usersHPA)
	wantRefusal(t, try(), `HPA "mine"`, "transfer-hpa-ownership")
	wantRefusal(t, try(annotated("bellows.dev/autoscaler-class: direct")...), `HPA "mine"`, "class direct")
	wantRefusal(t, try(annotated("bellows.dev/autoscaler-class: keda")...), "hpa, direct, external and none")
	c.Must(try(annotated("bellows.dev/autoscaler-class: external")...))
	wantRefusal(t, try(), `HPA "mine"`)
	c.Object("HorizontalPodAutoscaler", "mine").Delete()

	wantRefusal(t, try("name: new", "name: second"), `ScaledObject "new"`)
	c.Must(try(append(annotated("bellows.dev/autoscaler-class: none"), "name: new", "name: dry")...))

	t.Log("an older object cannot be moved onto a younger one's target")
	c.Must(try("name: new", "name: younger", "name: web", "name: api"))
	wantRefusal(t, try("name: web", "name: api"), `ScaledObject "younger"`)
}

func TestAdmissionNeverTrapsAnInvalidObject(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	_, err := admit(c, source, `autoscaling.keda.sh/paused: "true"`, "")
	c.Must(err)
	c.Apply(usersHPA)
	so := c.Object("ScaledObject", "new")
	so.WaitCondition("Ready", "False")
	edits := 10
	c.Eventually("the HPA makes the object invalid", func() error {
		edits++
		_, err := admit(c, source, "maxReplicaCount: 9", fmt.Sprint("maxReplicaCount: ", edits), `autoscaling.keda.sh/paused: "true"`, "")
		return harness.Contains(fmt.Sprint(err), `HPA "mine"`)
	})
	so.Patch(`metadata: {labels: {team: a}}`)
	so.Patch(`metadata: {annotations: {autoscaling.keda.sh/paused: "true"}}`)
	so.Delete()
}

func TestAdmissionDryRunNeedsNoWorkloadAndLeavesNothing(t *testing.T) {
	c := harness.Shared(t)
	so := &unstructured.Unstructured{}
	c.Must(yaml.Unmarshal([]byte(strings.NewReplacer("$SOURCE", harness.NewSource(t).URL, "triggers:", admittedCPU).Replace(admitted)), so))
	so.SetNamespace(c.Namespace)
	c.Must(c.Client.Create(t.Context(), so.DeepCopy(), client.DryRunAll))
	wantRefusal(t, c.Client.Create(t.Context(), so), `"web" was not found`)
	events, err := c.Object("ScaledObject", "new").Events()
	c.Must(err)
	c.Must(harness.Equal(len(events), 0))
}

func TestSchemaKeepsWhatManifestsHoldAndStoresOnlyKEDAsDefaults(t *testing.T) {
	c := harness.Shared(t)
	_, err := admit(c, harness.NewSource(t), "maxReplicaCount: 9", "fallback: {failureThreshold: 3, replicas: 2}")
	c.Must(err)
	c.Apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: job, annotations: {autoscaling.keda.sh/paused: "true"}}
spec:
  rollout: {strategy: default}
  triggers: [{type: cron, metadata: {}}]
  jobTargetRef:
    template:
      metadata: {creationTimestamp: null, labels: {team: a}, annotations: {note: b}}
      spec: {containers: [{name: main, image: worker, ports: [{containerPort: 80}], resources: {requests: {cpu: 500m, memory: 1.5Gi}}}]}
`)
	for _, tc := range []struct{ kind, name, field, want string }{
		{"ScaledObject", "new", "spec.fallback.behavior", "static"},
		{"ScaledObject", "new", "spec.maxReplicaCount", "<nil>"},
		{"ScaledJob", "job", "spec.jobTargetRef.template.metadata.labels.team", "a"},
		{"ScaledJob", "job", "spec.jobTargetRef.template.metadata.annotations.note", "b"},
	} {
		stored, err := c.Object(tc.kind, tc.name).Read()
		c.Must(err)
		got, _, err := unstructured.NestedFieldNoCopy(stored.Object, strings.Split(tc.field, ".")...)
		if err != nil || fmt.Sprint(got) != tc.want {
			t.Errorf("%s: got %v, %v, want %s", tc.field, got, err, tc.want)
		}
	}
}
