package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"

	explain "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

type cliResult struct {
	out, notes string
	code       int
}

func runCLI(c *harness.Case, binary string, args ...string) cliResult {
	c.T.Helper()
	var out, notes bytes.Buffer
	cmd := exec.CommandContext(c.T.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Cluster.Kubeconfig)
	cmd.Stdout, cmd.Stderr = &out, &notes
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.Must(err)
	}
	return cliResult{out.String(), notes.String(), cmd.ProcessState.ExitCode()}
}

// bellowsCLI runs a command in the case's namespace, as the administrator unless args say otherwise.
func bellowsCLI(c *harness.Case, args ...string) cliResult {
	c.T.Helper()
	return runCLI(c, harness.Binary(c.T, "bellows"), append(args, "-n", c.Namespace)...)
}

// waitSays waits until the command succeeds with every part, from live state.
func waitSays(c *harness.Case, command string, parts ...string) (out string) {
	c.T.Helper()
	c.Eventually("bellows "+command, func() error {
		r := bellowsCLI(c, strings.Fields(command)...)
		if out = r.out; r.code != 0 || r.notes != "" {
			return fmt.Errorf("exit code %d: %s", r.code, r.notes)
		}
		return harness.Contains(r.out, parts...)
	})
	return out
}

func TestExplainNamesTheRuleThatHolds(t *testing.T) {
	const window = "spec: {maxReplicaCount: 20, advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 600}}}}}"
	for _, class := range []string{"hpa", "direct"} {
		t.Run(class, func(t *testing.T) {
			c := harness.Shared(t)
			_, so, query := busy(c, ofClass(class, window))
			waitSays(c, "explain web", "Deployment/web, under class "+class, "OnTarget", "ceil(30 / 10 per replica) = 3", "Recent changes", "-> 3", "s0-prometheus", "█")
			// The HPA's tolerance goes by the pods that exist.
			c.Eventually("the pods have followed", func() error {
				var deployment appsv1.Deployment
				c.Must(c.Get("web", &deployment))
				return harness.Equal(deployment.Status.Replicas, 3)
			})
			query.Set(32)
			waitSays(c, "explain web", "WithinTolerance", "ceil(32 / 10 per replica) = 4")
			query.Set(5)
			waitSays(c, "explain so/web", "Stabilising", "Until:", ", in 9m")
			query.Set(500)
			so.Patch("spec: {maxReplicaCount: 4}")
			waitSays(c, "explain web", "AtMaximum", "the maximum cuts that to 4")
			if out := waitSays(c, "status", "scaledobject/web", "Deployment/web", "prometheus 500/10", "AtMaximum"); strings.Count(out, "\n") != 2 || strings.Contains(out, "\x1b") {
				t.Errorf("want a heading and one line, with no colour: %q", out)
			}
			so.Patch("%s", annotated("autoscaling.keda.sh/paused", "true"))
			waitSays(c, "explain web", "Paused", "Replicas:  4", "·")
		})
	}
}

func TestExplainCooldownAndSleep(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog").Set(8)
	trigger := query.Trigger(10)
	trigger.Metadata["activationThreshold"] = "5"
	web := c.Deployment("web", 0)
	so := c.ScaledObject(web, "spec: {cooldownPeriod: 600}", trigger)
	web.WaitReplicas(1)
	query.Set(4)
	waitSays(c, "explain web", "CoolingDown", ", in 9m")
	so.Patch("spec: {cooldownPeriod: 0}")
	web.WaitReplicas(0)
	query.Set(3)
	waitSays(c, "explain web", "Idle", "ceil(3 / 10 per replica) = 1", "activation threshold", "1 -> 0")
	waitSays(c, "status", "prometheus 3/10")
}

func TestExplainFailures(t *testing.T) {
	c := harness.Shared(t)
	_, so, query := busy(c, "")
	waitSays(c, "status --exit-code", "OnTarget")
	query.Answer(harness.Reply(401, "text/plain", "who \x1b[31mare you"))
	if out := waitSays(c, "explain web", "LoginRefused", "Trigger 0 has failed for", "401"); strings.Contains(out, "\x1b") {
		t.Errorf("a source drives the terminal: %q", out)
	}
	waitSays(c, "status", "LoginRefused", "401 Unauthorized")
	c.Must(harness.Equal(bellowsCLI(c, "status", "--exit-code").code, 2))
	so.WaitEvent("ScaledObjectAuthenticationFailed")
	if log := c.CoreLog(); strings.Count(log, "KEDAScalerFailed") != 1 || strings.Contains(log, "TriggerError") || strings.Contains(log, "AuthenticationFailed") {
		t.Errorf("want one warning for one failure:\n%s", log)
	}
	so.Patch("spec: {fallback: {failureThreshold: 1, replicas: 2}}")
	waitSays(c, "explain web", "Fallback", "the fallback asks for 2")

	for args, want := range map[string]string{
		"explain absent": `"absent" was not found in the namespace ` + c.Namespace,
		"explain sj/web": "not found",
		"explain":        "name one",
		"explain pod/x":  "neither scaledobject",
		"explain so/../": "not a valid name",
		"status -o xml":  "wide, json and yaml",
		"status -l ((":   "--selector",
		"status web -A":  "not with -A",

		"explain deploy/absent":    "that scales deployment/absent was not found",
		"explain sts/web":          "that scales statefulset/web was not found",
		"status --state Broken":    `no state "Broken"`,
		"status --context nowhere": `"nowhere" does not exist`,
	} {
		if r := bellowsCLI(c, strings.Fields(args)...); r.code != 1 || r.out != "" || !strings.Contains(r.notes, want) {
			t.Errorf("%s: got %+v, want code 1 and %q", args, r, want)
		}
	}
}

func TestExplainPrintsAStanzaThatWorks(t *testing.T) {
	c := harness.Shared(t)
	web := c.Deployment("web", 1)
	source := harness.NewSource(t)
	c.ScaledObject(web, ofClass("external", `spec: {advanced: {scalingModifiers: {formula: "a + b", target: "10"}}}`),
		calledBy("a", source.Query("a").Set(15).Trigger(1)), calledBy("b", source.Query("b").Set(25).Trigger(1)))
	_, stanza, _ := strings.Cut(waitSays(c, "explain web", "External", "a + b = 40", "Paste this"), "(autoscaling/v2)\n")
	above, _, _ := strings.Cut(hpaOnOurMetric, "  metrics:")
	c.Apply(above + stanza)
	web.WaitReplicas(4)
}

const explainedJob = `
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: web, labels: {team: video}}
spec:
  pollingInterval: 1
  maxReplicaCount: 2
  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: worker}]}}}
  triggers: [{type: prometheus, metadata: {serverAddress: $URL, query: jobs, threshold: "1"}}]
`

func TestExplainAScaledJob(t *testing.T) {
	c := harness.Shared(t)
	source := harness.NewSource(t)
	source.Query("jobs").Set(5)
	c.Apply(explainedJob, "$URL", source.URL)
	waitSays(c, "explain web", "ScaledJob", "AtMaximum", "5 / 1 per Job = 5", "0 -> 2")
	busy(c, "")
	c.Must(harness.Contains(bellowsCLI(c, "explain", "web").notes, "say scaledobject/web or scaledjob/web"))
	waitSays(c, "status -o wide", "CLASS", "WANTED", "\n\n2 objects: 0 in trouble")
	waitSays(c, "explain deploy/web", "ScaledObject "+c.Namespace+"/web scales Deployment/web", "History")
	waitSays(c, "status -A", "NAMESPACE", c.Namespace, "scaledjob/web", "scaledobject/web")

	var list explain.ExplanationList
	c.Must(json.Unmarshal([]byte(waitSays(c, "status -l team=video -o json")), &list))
	if len(list.Items) != 1 || list.Items[0].Kind != explain.KindScaledJob || *list.Items[0].Triggers[0].Value != 5 {
		t.Errorf("got %+v, want the ScaledJob with its value", list.Items)
	}

	table, err := c.Cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", explain.GroupVersion.String(), "namespaces", c.Namespace, explain.ResourceScaledObject).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json").DoRaw(t.Context())
	c.Must(err)
	c.Must(harness.Contains(string(table), `"kind":"Table"`, `"cells":["web","Deployment/web","hpa","3"`))

	plugin := filepath.Join(t.TempDir(), "kubectl-bellows")
	completer := filepath.Join(t.TempDir(), "kubectl_complete-bellows")
	c.Must(os.Symlink(harness.Binary(t, "bellows"), plugin))
	c.Must(os.Symlink(harness.Binary(t, "bellows"), completer))
	c.Must(harness.Contains(runCLI(c, plugin, "status", "--help").out, "kubectl bellows status"))
	c.Must(harness.Contains(runCLI(c, completer, "explain", "-n", c.Namespace, "sj/").out, "sj/web\n"))
}

func TestStatusWatch(t *testing.T) {
	c := harness.Shared(t)
	_, so, query := busy(c, "")
	log, err := os.Create(filepath.Join(t.TempDir(), "watch"))
	c.Must(err)
	defer log.Close()
	watch := exec.CommandContext(t.Context(), harness.Binary(t, "bellows"), "status", "-w", "-n", c.Namespace, "--kubeconfig", c.Cluster.Kubeconfig)
	watch.Stdout = log
	c.Must(watch.Start())
	shows := func(part string) {
		c.Eventually("the watch shows "+part, func() error {
			text, err := os.ReadFile(log.Name())
			c.Must(err)
			return harness.Contains(string(text), part)
		})
	}
	shows("30/10")
	query.Set(29)
	shows("29/10")
	so.Delete()
	shows("Deleted")
	c.Must(watch.Process.Signal(os.Interrupt))
	c.Must(watch.Wait())
}

const explainRoles = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: $USER}
rules: [{apiGroups: [$GROUP], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: $USER}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: $USER}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: $USER}]
`

// contextsFor writes a kubeconfig with a context for each user, in the case's namespace.
func contextsFor(c *harness.Case, users ...string) string {
	config, err := clientcmd.LoadFromFile(c.Cluster.Kubeconfig)
	c.Must(err)
	c.Must(clientcmd.ResolveLocalPaths(config))
	admin := config.Contexts[config.CurrentContext]
	for _, user := range users {
		login, context := config.AuthInfos[admin.AuthInfo].DeepCopy(), admin.DeepCopy()
		login.Impersonate, context.AuthInfo, context.Namespace = user, user, c.Namespace
		config.AuthInfos[user], config.Contexts[user] = login, context
	}
	path := filepath.Join(c.T.TempDir(), "kubeconfig")
	c.Must(clientcmd.WriteToFile(*config, path))
	return path
}

func TestExplainFollowsTheUsersRBAC(t *testing.T) {
	c := harness.Shared(t)
	busy(c, "")
	neighbour := c.NewCase(t)
	neighbour.ScaledObject(neighbour.Deployment("private", 0), "", harness.NewSource(t).Query("backlog").Trigger(10)).WaitReady()
	c.Apply(explainRoles, "$USER", "live", "$GROUP", "explain.bellows.dev")
	c.Apply(explainRoles, "$USER", "stored", "$GROUP", "keda.sh")
	kubeconfig := contextsFor(c, "live", "stored", "stranger")
	for _, tc := range []struct {
		user, args string
		want       cliResult
	}{
		{"live", "explain web", cliResult{out: "ceil(30 / 10"}},
		{"live", "status", cliResult{out: "prometheus 30/10"}},
		{"live", "explain absent", cliResult{notes: "not found", code: 1}},
		{"live", "explain private -n " + neighbour.Namespace, cliResult{notes: "forbidden", code: 1}},
		{"live", "status -A", cliResult{notes: "forbidden", code: 1}},
		{"stored", "status", cliResult{out: "prometheus active/10", notes: "you may not read explain.bellows.dev"}},
		{"stranger", "explain web", cliResult{notes: "forbidden", code: 1}},
	} {
		c.Eventually(tc.user+" runs "+tc.args, func() error {
			got := runCLI(c, harness.Binary(t, "bellows"), append(strings.Fields(tc.args), "--kubeconfig", kubeconfig, "--context", tc.user)...)
			if got.code != tc.want.code || !strings.Contains(got.out, tc.want.out) || !strings.Contains(got.notes, tc.want.notes) || strings.Contains(got.out, "private") {
				return fmt.Errorf("got %+v, want %+v", got, tc.want)
			}
			return nil
		})
	}
}
