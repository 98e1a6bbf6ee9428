package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestAScheduleTurnsObjectsOffAndLetsJobsFinish(t *testing.T) {
	c := harness.Shared(t)
	c.Cluster.Node.RunJobs(c.Namespace, cluster.JobPod{Running: cluster.Forever})
	query, jobs, sink := harness.NewSource(t).Query("backlog").Set(20), c.RecordJobs(), harness.NewReceiver(t)
	c.Subscribe("sink", sink)
	web, other := c.Deployment("web", 0), c.Deployment("other", 0)
	const selected = "metadata: {labels: {team: shop}}"
	object := c.ScaledObject(web, selected, query.Trigger(10))
	batch := c.ScaledJob("batch", selected, query.Trigger(10))
	c.ScaledObject(other, "", query.Trigger(10))
	web.WaitReplicas(2)
	jobs.Wait(harness.JobTally{Created: 2})

	_, err := c.TryApply("{apiVersion: bellows.dev/v1alpha1, kind: ScalingSchedule, metadata: {name: wrong}, spec: {timeZone: CEST, windows: [{}]}}")
	c.Must(harness.Contains(fmt.Sprint(err), `timeZone "CEST" is not known`))
	c.ApplyExample("schedule.yaml", `days: [Mon, Tue, Wed, Thu, Fri], from: "20:00", to: "06:00", maxReplicaCount: 2`, "maxReplicaCount: 0", "2027-11-26", "2017-11-26", "2027-11-30", "2017-11-30")
	web.WaitReplicas(0)
	batch.WaitEvent("ScheduleWindowStarted", "night")
	// Once the HPA has seen the workload at zero, no step of its own can still land.
	waitHPA(c, "keda-hpa-web", "the HPA has stopped", func(hpa *autoscalingv2.HorizontalPodAutoscaler) error {
		return harness.Contains(fmt.Sprint(hpa.Status.Conditions), "ScalingDisabled")
	})
	query.Set(40)
	other.WaitReplicas(4)
	web.Holds(0, 2*time.Second)
	c.Must(harness.Equal(jobs.Tally(), harness.JobTally{Created: 2}))
	c.Eventually("the status has the window", func() error {
		var schedule bellows.ScalingSchedule
		c.Must(c.Get("shop", &schedule))
		return harness.Equal(schedule.Status.Window, "night")
	})

	c.Object("ScalingSchedule", "shop").Delete()
	web.WaitReplicas(4)
	jobs.Wait(harness.JobTally{Created: 4})
	object.WaitEvent("ScheduleWindowEnded")
	c.Eventually("the sink has heard of both edges", func() error {
		var seen string
		for _, event := range sink.Events() {
			seen += event.Short() + " "
		}
		return harness.Contains(seen, "workload.schedule.started", "workload.schedule.ended")
	})
}

func waitShares(c *harness.Case, status func() bellows.ScalingBudgetStatus, want string) {
	c.T.Helper()
	c.Eventually("the budget's status has the shares", func() error {
		var got string
		for _, m := range status().Members {
			got += fmt.Sprintf("%s %d/%d ", m.Name, m.Granted, m.Wanted)
		}
		return harness.Equal(got, want)
	})
}

func TestABudgetMovesGPUsToProductionAsThePodsThatHadThemGo(t *testing.T) {
	c := harness.Shared(t)
	c.ApplyExample("budget.yaml")
	c.Object("ScalingBudget", "gpus").WaitReady()
	source := harness.NewSource(t)
	prodLoad, batchLoad := source.Query("prod").Set(0), source.Query("batch").Set(100)
	prod, batch := c.Deployment("prod", 0), c.Deployment("batch", 0)
	// The stand-in node leaves a pod with a scheduling gate alone, so one with a finalizer lingers as if it were draining.
	const gpus = "spec: {template: {metadata: {finalizers: [%s]}, spec: {schedulingGates: [{name: example.com/test}], containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: %d}}}]}}}"
	prod.Patch(gpus, "", 2)
	batch.Patch(gpus, "example.com/draining", 1)
	c.ScaledObject(prod, "metadata: {labels: {tier: prod}}", prodLoad.Trigger(10))
	loser := c.ScaledObject(batch, "metadata: {labels: {tier: batch}}", batchLoad.Trigger(10))
	batch.WaitReplicas(8)
	var pods corev1.PodList
	c.Eventually("all eight pods exist", func() error {
		c.Must(c.Client.List(t.Context(), &pods, client.InNamespace(c.Namespace)))
		return harness.Equal(len(pods.Items), 8)
	})
	loser.WaitEvent("BudgetLimited", "10 wanted; the ScalingBudget gpus grants 8")

	prodLoad.Set(30)
	batch.WaitReplicas(2)
	waitShares(c, func() bellows.ScalingBudgetStatus {
		var budget bellows.ScalingBudget
		c.Must(c.Get("gpus", &budget))
		return budget.Status
	}, "batch 2/10 prod 3/3 ")
	prod.Holds(0, 3*time.Second)

	// A step that the HPA began under its old maximum may still land, and the pods that it adds must drain too.
	c.Eventually("prod has the GPUs of the drained pods", func() error {
		c.Must(c.Client.List(t.Context(), &pods, client.InNamespace(c.Namespace)))
		for i := range pods.Items {
			c.Must(client.IgnoreNotFound(c.Client.Patch(t.Context(), &pods.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))))
		}
		replicas, err := prod.Replicas()
		c.Must(err)
		return harness.Equal(replicas, 3)
	})
	prodLoad.Set(0)
	batch.WaitReplicas(8)
}

func TestAClusterBudgetGoesByNamespaceAndNeverEndsAJob(t *testing.T) {
	prod := harness.Isolated(t, harness.Options{})
	tenant := prod.NewCase(t)
	prod.Apply(`
apiVersion: bellows.dev/v1alpha1
kind: ClusterScalingBudget
metadata: {name: shared}
spec:
  capacity: 8
  members:
    - {selector: {matchLabels: {tier: prod}}, namespaceSelector: {matchLabels: {trusted: "yes"}}, priority: 100}
    - {}`)
	source, jobs := harness.NewSource(t), tenant.RecordJobs()
	tenant.Cluster.Node.RunJobs(tenant.Namespace, cluster.JobPod{Running: cluster.Forever})
	queue := source.Query("jobs").Set(30)
	const claimsProd = "metadata: {labels: {tier: prod}, annotations: {bellows.dev/autoscaler-class: direct}}"
	tenant.ScaledJob("train", "metadata: {labels: {tier: prod}}", queue.Trigger(10))
	jobs.Wait(harness.JobTally{Created: 3})
	greedy, web := tenant.Deployment("greedy", 0), prod.Deployment("web", 0)
	object := tenant.ScaledObject(greedy, claimsProd, source.Query("greedy").Set(100).Trigger(10))
	greedy.WaitReplicas(5)

	prod.ScaledObject(web, claimsProd, source.Query("web").Set(100).Trigger(10))
	web.WaitReplicas(4)
	greedy.WaitReplicas(1)
	prod.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {trusted: "yes"}}}`)
	web.WaitReplicas(5)
	greedy.WaitReplicas(0)

	queue.Set(100)
	history := web.Record()
	prod.Core.Kill()
	prod.StartCore()
	waitShares(prod, func() bellows.ScalingBudgetStatus {
		var budget bellows.ClusterScalingBudget
		prod.Must(prod.Client.Get(t.Context(), client.ObjectKey{Name: "shared"}, &budget))
		slices.SortFunc(budget.Status.Members, func(a, b bellows.BudgetShare) int { return strings.Compare(a.Name, b.Name) })
		return budget.Status
	}, "greedy 0/10 train 3/10 web 5/10 ")
	jobs.Settle(harness.JobTally{Created: 3}, 3*time.Second)
	history.Is(5)
	explanation, err := object.Explain()
	if prod.Must(err); explanation.State != "OverBudget" || strings.Contains(fmt.Sprintf("%+v %+v", explanation, explanation.Budget), prod.Namespace+" ") {
		t.Errorf("the tenant is told: %+v", explanation)
	}
}
