package e2e

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

const (
	newImage = `spec: {jobTargetRef: {template: {spec: {containers: [{name: worker, image: "worker:2"}]}}}}`
	// noImage passes the ScaledJob's schema, and fails a Job's validation.
	noImage = `spec: {jobTargetRef: {template: {spec: {containers: [{name: worker}]}}}}`
)

// haveImages fails unless the existing Jobs run these images, each that many times.
func haveImages(c *harness.Case, jobs *harness.Jobs, want map[string]int) {
	c.T.Helper()
	got := map[string]int{}
	for _, job := range jobs.Existing() {
		got[job.Spec.Template.Spec.Containers[0].Image]++
	}
	c.Must(harness.Equal(fmt.Sprint(got), fmt.Sprint(want)))
}

func TestANewImageLeavesRunningJobsInPlace(t *testing.T) {
	t.Parallel()
	for name, rollout := range map[string]string{
		"with no strategy":           "",
		"under gradual":              "spec: {rollout: {strategy: gradual}}",
		"when the old spelling wins": "spec: {rolloutStrategy: gradual, rollout: {strategy: immediate}}",
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			jobs, query := endlessJobs(t, c, 2)
			sj := c.ScaledJob("orders", rollout, query.Trigger(1))
			jobs.Wait(tally{Created: 2})
			sj.Patch(newImage)
			jobs.Settle(tally{Created: 2}, severalPolls)
			query.Set(3)
			jobs.Wait(tally{Created: 3})
			haveImages(c, jobs, map[string]int{"worker:1": 2, "worker:2": 1})
		})
	}
}

func TestImmediateReplacesJobsOnlyForANewTemplate(t *testing.T) {
	t.Parallel()
	for name, rollout := range map[string]string{
		"in the background": "{strategy: immediate}",
		"in the foreground": "{strategy: default, propagationPolicy: foreground}",
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			jobs, query := endlessJobs(t, c, 10)
			sj := c.ScaledJob("orders", "spec: {pollingInterval: 3600, maxReplicaCount: 2, rollout: "+rollout+"}", query.Trigger(1))
			jobs.Wait(tally{Created: 2})
			sj.Patch("spec: {maxReplicaCount: 3}")
			jobs.Settle(tally{Created: 3}, severalPolls)

			sj.Patch(newImage)
			jobs.Wait(tally{Created: 6, Killed: 3})
			haveImages(c, jobs, map[string]int{"worker:2": 3})
			c.Must(harness.Equal(jobs.Peak(), 3))
			sj.WaitEvent("ScaledJobRolloutCleanupStarted", "3 jobs")
			sj.WaitEvent("ScaledJobRolloutCleanupCompleted", "3 jobs")
		})
	}
}

func TestImmediateWaitsUntilTheNewSpecIsKnownToWork(t *testing.T) {
	c := harness.Shared(t)
	jobs, query := endlessJobs(t, c, 2)
	sj := c.ScaledJob("orders", "spec: {rollout: {strategy: immediate}}", query.Trigger(1))
	jobs.Wait(tally{Created: 2})

	sj.Patch(noImage)
	sj.WaitCondition("Ready", "False", "the old Jobs are kept", "image: Required value")
	sj.WaitEvent("ScaledJobRolloutCleanupFailed")
	jobs.Settle(tally{Created: 2}, severalPolls)

	query.Answer(harness.Hang)
	sj.WaitCondition("Ready", "False", "TriggerError")
	sj.Patch(newImage)
	jobs.Settle(tally{Created: 2}, severalPolls)

	query.Set(2)
	jobs.Wait(tally{Created: 4, Killed: 2})
	sj.WaitReady()
}

// jobOfKEDA creates a running Job as KEDA leaves it.
func jobOfKEDA(c *harness.Case, sj *keda.ScaledJob, generation string) {
	c.T.Helper()
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: sj.Name + "-", Namespace: c.Namespace,
			Labels:          map[string]string{keda.LabelScaledJobName: sj.Name, "app.kubernetes.io/managed-by": "keda-operator"},
			Annotations:     map[string]string{keda.AnnotationScaledJobGeneration: generation},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(sj, keda.GroupVersion.WithKind(keda.KindScaledJob))},
		},
		Spec: *sj.Spec.JobTargetRef.DeepCopy(),
	}
	job.Spec.Template.Labels = map[string]string{keda.LabelScaledJobName: sj.Name}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	c.Must(c.Client.Create(c.T.Context(), job))
}

func TestJobsOfKEDAAreAdoptedAndCounted(t *testing.T) {
	c := harness.Isolated(t, harness.Options{NoCore: true})
	jobs, query := endlessJobs(t, c, 3)
	sj := c.ScaledJob("orders", "metadata: {finalizers: [finalizer.keda.sh]}\nspec: {rollout: {strategy: immediate}}", query.Trigger(1))
	sj.Patch("spec: {maxReplicaCount: 7}")
	var stored keda.ScaledJob
	c.Must(c.Get("orders", &stored))
	jobOfKEDA(c, &stored, "1")
	jobOfKEDA(c, &stored, "2")

	c.StartCore()
	jobs.Settle(tally{Created: 3}, severalPolls)
	sj.Patch("spec: {maxReplicaCount: 8}")
	jobs.Settle(tally{Created: 3}, severalPolls)

	// What template they stand for outlasts the process that adopted them.
	c.Core.Kill()
	sj.Patch(newImage)
	c.Must(c.Core.Start(t.Context()))
	jobs.Wait(tally{Created: 6, Killed: 3})
	haveImages(c, jobs, map[string]int{"worker:2": 3})
}
