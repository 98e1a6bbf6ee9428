package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// eventLine is an event in brief: its type, and the counts that it has.
func eventLine(e harness.Received) string {
	var data payload.MaxReplicas
	line := e.Short()
	if e.DataAs(&data) == nil && data.Triggers != nil && !strings.Contains(line, "fallback") {
		line += fmt.Sprintf(" %d>%d", data.FromReplicas, data.ToReplicas)
	}
	if data.WantedReplicas > 0 {
		line += fmt.Sprintf(" of %d", data.WantedReplicas)
	}
	return line
}

// waitHeard waits until the events of one subject, whose type has any of the parts in only, are exactly these.
func waitHeard(c *harness.Case, r *harness.Receiver, subject, only string, want ...string) {
	c.T.Helper()
	c.Eventually("the receiver has the events of "+subject, func() error {
		var got []string
		for _, e := range r.Events() {
			wanted := only == "" || slices.ContainsFunc(strings.Fields(only), func(part string) bool { return strings.Contains(e.Type(), part) })
			if wanted && strings.HasSuffix(e.Subject(), "/"+subject) {
				got = append(got, eventLine(e))
			}
		}
		return harness.Equal(strings.Join(got, ", "), strings.Join(want, ", "))
	})
}

// newReceiver also holds each event against the published schema of its type, when the test ends.
func newReceiver(t *testing.T) *harness.Receiver {
	t.Helper()
	files, _ := filepath.Glob(harness.Path(t, "docs", "events", "*.schema.json"))
	schemas := map[any]*jsonschema.Resolved{}
	for _, file := range files {
		var schema jsonschema.Schema
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &schema)
		}
		resolved, resolveErr := schema.Resolve(nil)
		if err != nil || resolveErr != nil {
			t.Fatal(file, err, resolveErr)
		}
		for _, eventType := range schema.Extra["x-cloudevent-types"].([]any) {
			schemas[eventType] = resolved
		}
	}
	r := harness.NewReceiver(t)
	t.Cleanup(func() {
		for _, e := range r.Events() {
			var data any
			if err := e.DataAs(&data); err != nil || schemas[e.Type()] == nil {
				t.Errorf("%s has no schema, or no JSON: %v", e.Type(), err)
			} else if err := schemas[e.Type()].Validate(data); err != nil {
				t.Errorf("%s breaks its schema: %v\n%s", e.Type(), err, e.Data())
			}
		}
	})
	return r
}

// A story takes a workload with a target of 10 from 0 to 1, 4, its maximum of 6, 2, 1 and 0.
type story struct {
	c       *harness.Case
	query   *harness.Query
	web     *harness.Workload
	history *harness.History
	so      *harness.Object
	// events are those that should have been sent so far.
	events []string
}

func newStory(t *testing.T, c *harness.Case) *story {
	s := &story{c: c, query: harness.NewSource(t).Query("backlog"), web: c.Deployment("web", 0), events: []string{"scaledobject.created", "scaledobject.ready"}}
	s.history = s.web.Record()
	s.so = c.ScaledObject(s.web, "spec: {maxReplicaCount: 6, cooldownPeriod: 3600}", s.query.Trigger(10))
	s.so.WaitReady()
	return s
}

func (s *story) heard(r *harness.Receiver, events ...string) {
	s.c.T.Helper()
	s.events = append(s.events, events...)
	waitHeard(s.c, r, "web", "", s.events...)
}

func (s *story) rise(r *harness.Receiver) {
	s.query.Set(5)
	s.heard(r, "workload.scalefromzero 0>1")
	s.query.Set(40)
	s.heard(r, "workload.scaling.scaleout 1>4")
	s.query.Set(90)
	s.heard(r, "workload.scaling.scaleout 4>6", "workload.scaling.maxreplicas 6>6 of 9")
	s.history.Is(0, 1, 4, 6)
}

func (s *story) fall(r *harness.Receiver) {
	s.query.Set(20)
	s.heard(r, "workload.scaling.scalein 6>2")
	s.query.Set(0)
	s.heard(r, "workload.scaling.scalein 2>1")
	// The cooldown ends only once the HPA is at its minimum. A step of the HPA's
	// that is under way when the workload goes to sleep would wake it for a moment.
	s.so.Patch("spec: {cooldownPeriod: 2}")
	s.heard(r, "scaledobject.updated", "workload.scaletozero 1>0")
	s.history.Is(0, 1, 4, 6, 2, 1, 0)
}

func TestAReceiverGetsTheWholeStoryInOrder(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	s := newStory(t, c)
	s.rise(r)
	s.fall(r)

	values := []float64{5, 40, 90, 90, 20, 0, 0}
	steps := slices.DeleteFunc(slices.Clone(r.Events()), func(e harness.Received) bool { return !strings.HasPrefix(e.Short(), "workload.") })
	c.Must(harness.Equal(len(steps), len(values)))
	for i, e := range steps {
		var data payload.Scaling
		c.Must(e.DataAs(&data))
		c.Must(harness.Equal(e.Source()+" "+e.Subject(), "/kubernetes-default/bellows/keda /kubernetes-default/"+c.Namespace+"/scaledobject/web"))
		c.Must(harness.Equal(data.Target, payload.Target{APIVersion: "apps/v1", Kind: "Deployment", Namespace: c.Namespace, Name: "web"}))
		if got := data.Triggers[0]; got.Value == nil || *got.Value != values[i] || *got.Target != 10 {
			t.Errorf("%s has %s, want the value %v against 10", e.Type(), e.Data(), values[i])
		}
		s.so.WaitEvent(data.Reason, data.Message)
	}
	s.so.Delete()
	s.heard(r, "scaledobject.removed")
}

func TestClassDirectReportsOneStepFromZeroAndEachEpisodeAtTheMaximum(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	query, web := harness.NewSource(t).Query("backlog").Set(90), c.Deployment("web", 0)
	c.ScaledObject(web, "{metadata: {annotations: {bellows.dev/autoscaler-class: direct}}, spec: {maxReplicaCount: 6}}", query.Trigger(10))
	want := []string{"workload.scalefromzero 0>6", "workload.scaling.maxreplicas 6>6 of 9"}
	waitHeard(c, r, "web", "workload", want...)

	// Neither more demand nor an outage ends the episode.
	so := c.Object("ScaledObject", "web")
	query.Answer(harness.Reply(http.StatusInternalServerError, "text/plain", "down"))
	so.WaitCondition("Ready", "False")
	query.Set(200)
	so.WaitReady()
	query.Set(30)
	web.WaitReplicas(3)
	query.Set(70)
	waitHeard(c, r, "web", "workload", append(want, "workload.scaling.scalein 6>3", "workload.scaling.scaleout 3>6", "workload.scaling.maxreplicas 6>6 of 7")...)
}

func scaleByHand(c *harness.Case, name string, replicas int32, options metav1.UpdateOptions) error {
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: c.Namespace}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	_, err := c.Cluster.Clientset.AppsV1().Deployments(c.Namespace).UpdateScale(c.T.Context(), name, scale, options)
	return err
}

func TestAManualScaleIsNotTheAutoscalers(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	query, web := harness.NewSource(t).Query("backlog").Set(30), c.Deployment("web", 3)
	// The HPA must not undo the manual step before the core has seen it.
	so := c.ScaledObject(web, "spec: {advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {selectPolicy: Disabled}}}}}", query.Trigger(10))
	so.WaitCondition("HPAActive", "True")
	c.Must(scaleByHand(c, "web", 5, metav1.UpdateOptions{FieldManager: "kubectl"}))
	c.Eventually("the core has seen the count", func() error {
		var stored keda.ScaledObject
		if err := c.Get("web", &stored); err != nil || stored.Status.Reported.HPAReplicas == nil {
			return fmt.Errorf("no count: %w", err)
		}
		return harness.Equal(*stored.Status.Reported.HPAReplicas, 5)
	})
	query.Set(80)
	waitHeard(c, r, "web", "workload", "workload.scaling.scaleout 5>8")
}

// denyByPolicy has the API server refuse the requests of one rule in the namespace, unless the expression holds.
func denyByPolicy(c *harness.Case, rule, expression string) {
	c.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen-$NAMESPACE}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NAMESPACE}}
    resourceRules: [$RULE]
  validations: [{expression: "$EXPRESSION", message: change freeze}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen-$NAMESPACE}
spec: {policyName: frozen-$NAMESPACE, validationActions: [Deny]}`, "$RULE", rule, "$EXPRESSION", expression)
}

// refuseScaling has the API server refuse every write to /scale in the namespace, until the result is called.
func refuseScaling(c *harness.Case, workload string) (allow func()) {
	denyByPolicy(c, "{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments/scale]}", "false")
	c.Eventually("the policy is in force", func() error {
		return harness.Contains(fmt.Sprint(scaleByHand(c, workload, 9, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})), "change freeze")
	})
	return c.Object("ValidatingAdmissionPolicyBinding", "frozen-"+c.Namespace).Delete
}

func TestARefusedWriteIsReportedOnceWhetherOursOrTheHPAs(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	query, asleep, awake := harness.NewSource(t).Query("backlog").Set(30), c.Deployment("asleep", 0), c.Deployment("awake", 1)
	allow := refuseScaling(c, "awake")
	c.ScaledObject(asleep, "spec: {maxReplicaCount: 3}", query.Trigger(30))
	c.ScaledObject(awake, "", query.Trigger(10))
	waitHeard(c, r, "asleep", "workload", "workload.scaling.failed 0>1")
	waitHeard(c, r, "awake", "workload", "workload.scaling.failed 1>3")
	asleep.Holds(0, 5*time.Second) // long enough for several attempts

	allow()
	waitHeard(c, r, "asleep", "workload", "workload.scaling.failed 0>1", "workload.scalefromzero 0>1")
	waitHeard(c, r, "awake", "workload", "workload.scaling.failed 1>3", "workload.scaling.scaleout 1>3")
}

func bearerAuthentication(c *harness.Case, name, token string) {
	c.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: $NAME}
stringData: {token: $TOKEN}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: $NAME}
spec: {secretTargetRef: [{parameter: bearerToken, name: $NAME, key: token}]}`, "$NAME", name, "$TOKEN", token)
}

func TestCredentialsFallbackEditsAndPausesAreReported(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	query := harness.NewSource(t).Query("backlog").Answer(func(w http.ResponseWriter, request *http.Request) {
		if token := request.Header.Get("Authorization"); token != "Bearer right-token" {
			harness.Reply(http.StatusUnauthorized, "text/plain", "who is "+token)(w, request)
			return
		}
		harness.Value(10)(w, request)
	})
	trigger := query.Trigger(10)
	trigger.Metadata["authModes"], trigger.AuthenticationRef = "bearer", &keda.AuthenticationRef{Name: "login"}
	so := c.ScaledObject(c.Deployment("web", 1), "spec: {minReplicaCount: 1, fallback: {failureThreshold: 1, replicas: 1}}", trigger)
	var want []string
	then := func(events ...string) {
		t.Helper()
		for _, e := range events {
			want = append(want, "scaledobject."+e)
		}
		waitHeard(c, r, "web", "", want...)
	}
	then("created", "authentication.referenced", "failed", "fallback.started")
	bearerAuthentication(c, "login", "wrong-token")
	then("authentication.failed")
	bearerAuthentication(c, "login", "right-token")
	then("ready", "fallback.ended")
	so.Patch("spec: {maxReplicaCount: 7}")
	then("updated")
	so.Patch(`metadata: {annotations: {autoscaling.keda.sh/paused: "true"}}`)
	then("paused")
	so.Patch(`metadata: {annotations: {autoscaling.keda.sh/paused: null}}`)
	then("unpaused")

	c.Object("TriggerAuthentication", "login").Delete()
	waitHeard(c, r, c.Namespace+"/triggerauthentication/login", "", "authentication.triggerauthentication.created", "authentication.triggerauthentication.removed")
	for _, e := range r.Events() {
		if strings.Contains(string(e.Data()), "-token") {
			t.Errorf("%s holds a secret: %s", e.Type(), e.Data())
		}
	}
}

func TestAScaledJobReportsTheJobsThatWereReallyCreated(t *testing.T) {
	c := harness.Shared(t)
	r := newReceiver(t)
	c.Subscribe("all", r)
	allowJobs(c, "3")
	applyEventsJob(c, harness.NewSource(t).Query("backlog").Set(8))
	waitHeard(c, r, "batch", "jobs.created scaling.failed", "scaledjob.jobs.created 0>3", "workload.scaling.failed 0>5")
	allowJobs(c, "9")
	waitHeard(c, r, "batch", "jobs.created scaling.failed", "scaledjob.jobs.created 0>3", "workload.scaling.failed 0>5", "scaledjob.jobs.created 3>5")
	waitHeard(c, r, "batch", "maxreplicas", "workload.scaling.maxreplicas 0>5 of 8")
	c.Object("ScaledJob", "batch").Patch("spec: {successfulJobsHistoryLimit: 1}")
	waitHeard(c, r, "batch", "scaledjob.created scaledjob.updated", "scaledjob.created", "scaledjob.updated")
}

func allowJobs(c *harness.Case, count string) { allowObjects(c, "jobs", "count/jobs.batch", count) }

func allowObjects(c *harness.Case, quota, resource, count string) {
	c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: %s}, spec: {hard: {%s: %q}}}`, quota, resource, count))
	c.Eventually("the quota is in force", func() error {
		object, err := c.Object("ResourceQuota", quota).Read()
		c.Must(err)
		return harness.Contains(fmt.Sprint(object.Object["status"]), "hard:map["+resource+":"+count+"]", "used:")
	})
}

// applyEventsJob makes the ScaledJob "batch", whose Jobs never finish: one for each item, and five at most.
func applyEventsJob(c *harness.Case, query *harness.Query) {
	c.Cluster.Node.RunJobs(c.Namespace, cluster.JobPod{Running: cluster.Forever})
	trigger, err := json.Marshal(query.Trigger(1))
	c.Must(err)
	c.Apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: batch}
spec:
  pollingInterval: 1
  maxReplicaCount: 5
  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/main}]}}}
  triggers: [` + string(trigger) + `]`)
}

func TestTheGuidesReceiverReactsToTheMaximum(t *testing.T) {
	c := harness.Shared(t)
	address := servers.Loopback(servers.Port(t))
	burst := servers.Run(t, servers.Command{Path: harness.Build(t, "./docs/examples/burst"), Args: []string{"-listen", address}, Ready: servers.Listening(address)})
	c.ApplyExample("events-burst.yaml", "localhost:8080", address)
	query := harness.NewSource(t).Query("backlog").Set(90)
	c.ScaledObject(c.Deployment("web", 0), "spec: {maxReplicaCount: 2}", query.Trigger(10))
	c.Eventually("it asks for capacity", func() error { return harness.Contains(burst.Log(), "/web: run 7 replicas") })
	query.Set(0)
	c.Eventually("it gives that back", func() error { return harness.Contains(burst.Log(), "/web: run 0 replicas") })
}
