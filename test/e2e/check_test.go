package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

// checkReport returns each finding of `bellows check` as "severity name field".
func checkReport(c *harness.Case, args ...string) (findings []string, result cliResult) {
	c.T.Helper()
	result = bellowsCLI(c, append([]string{"check", "-o", "json"}, args...)...)
	var report struct {
		APIVersion string
		Findings   []struct{ Severity, Name, Field string }
	}
	if err := json.Unmarshal([]byte(result.out), &report); err != nil || report.APIVersion != "check.bellows.dev/v1" {
		c.T.Fatalf("%v: %+v", err, result)
	}
	for _, f := range report.Findings {
		findings = append(findings, fmt.Sprint(f.Severity, " ", f.Name, " ", f.Field))
	}
	return findings, result
}

// The cluster is as under KEDA: no Bellows runs, and there is no kind ScalerPlugin.
func TestCheckSaysWhetherAClusterCanSwitch(t *testing.T) {
	c := harness.Isolated(t, harness.Options{NoCore: true, NoPods: true})
	c.Must(c.Client.Delete(t.Context(), &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "scalerplugins.bellows.dev"}}))
	source := harness.NewSource(t)
	c.ScaledObject(c.Deployment("web", 1), "", source.Query("backlog").Trigger(10))
	if findings, result := checkReport(c); result.code != 0 || len(findings) > 0 {
		t.Fatalf("a good object: %+v", result)
	}

	c.Apply(`
{apiVersion: v1, kind: Secret, metadata: {name: broker}, stringData: {host: hunter2hunter2}}
---
{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {name: broker}, spec: {secretTargetRef: [{parameter: host, name: broker, key: host}]}}
---
{apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, metadata: {name: role}, spec: {podIdentity: {provider: aws, externalID: e}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: web}
  triggers:
    - {type: no-such-type, metadata: {}}
    - {type: rabbitmq, metadata: {queueName: q, mode: QueueLength, value: "1"}, authenticationRef: {name: broker}}
    - {type: external, metadata: {scalerAddress: "localhost:1"}, authenticationRef: {name: absent}}
`)
	inNamespace := []string{
		"error worker spec.scaleTargetRef.name", "error worker spec.triggers[0].type",
		"error worker spec.triggers[1].metadata.host", "error worker spec.triggers[2].authenticationRef.name",
	}
	for flag, want := range map[string][]string{"-A=false": inNamespace, "-A": append([]string{"error role spec.podIdentity.externalID"}, inNamespace...)} {
		got, result := checkReport(c, flag)
		if diff := cmp.Diff(want, got); diff != "" || result.code != 1 || strings.Contains(result.out, "hunter2") {
			t.Errorf("%s: %s%+v", flag, diff, result)
		}
	}
	limited := kubeconfigThatListsOnlyKEDA(c)
	c.Eventually("a user who may not read Secrets is told so, and gets the rest", func() error {
		result := bellowsCLI(c, "check", "--kubeconfig", limited)
		return harness.Contains(result.out, "warning: you may not read objects of the kind Secret", "no-such-type", "3 errors")
	})
	if source.Reads() > 0 {
		t.Error("the source was read")
	}
	agreesWithTheAPIServer(t, c)
}

func kubeconfigThatListsOnlyKEDA(c *harness.Case) string {
	c.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: checker}
rules: [{apiGroups: [keda.sh, eventing.keda.sh], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: checker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: checker}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: checker}]
`)
	config, err := clientcmd.LoadFromFile(c.Cluster.Kubeconfig)
	c.Must(err)
	c.Must(clientcmd.ResolveLocalPaths(config))
	for _, user := range config.AuthInfos {
		user.Impersonate = "checker"
	}
	path := filepath.Join(harness.ScratchDir(c.T), "kubeconfig")
	c.Must(clientcmd.WriteToFile(*config, path))
	return path
}

// agreesWithTheAPIServer holds the check of files to the verdict on a strict dry run.
func agreesWithTheAPIServer(t *testing.T, c *harness.Case) {
	const good = `apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: trial, labels: {a: b}}
spec:
  scaleTargetRef: {name: trial}
  maxReplicaCount: 5
  triggers: [{type: external, useCachedMetrics: true, metadata: {scalerAddress: "localhost:1", k: v}}]
`
	file := filepath.Join(harness.ScratchDir(c.T), "trial.yaml")
	for old, replacements := range map[string][]string{
		"k: v":     {"k: 5", "k: on", "k: null", "k: 2024-01-02", "k: 1:30", "<<: {k: v}"},
		"Count: 5": {"Count: 5.0", "Count: 5.5", `Count: "5"`, "Count: ~", "Count: 0", "Count: 0x10", "Cuont: 5", "Cuont: null"},
		"true":     {"yes", `"true"`},
		"a: b":     {"a: 1", "a: null", "a: b c"},
		"labels":   {"label"},
		"}}]":      {"}}, null]"},
	} {
		for _, replacement := range replacements {
			text := []byte(strings.Replace(good, old, replacement, 1))
			c.Must(os.WriteFile(file, text, 0o600))
			asJSON, err := yaml.YAMLToJSON(text)
			c.Must(err)
			var object unstructured.Unstructured
			c.Must(object.UnmarshalJSON(asJSON))
			object.SetNamespace(c.Namespace)
			refusal := c.Client.Create(c.T.Context(), &object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
			if _, result := checkReport(c, "-f", file); (refusal == nil) != (result.code == 0) {
				t.Errorf("%s: the API server says %v, but the check says %s", replacement, refusal, result.out)
			}
		}
	}
}
