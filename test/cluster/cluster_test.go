package cluster_test

import (
	"context"
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestTheStandInNodeRunsPodsAndJobs(t *testing.T) {
	if err := cluster.Fetch(); err != nil {
		servers.Missing(t, err)
	}
	ctx := t.Context()
	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	until := func(what string, done func() bool) {
		t.Helper()
		poll := func(context.Context) (bool, error) { return done(), nil }
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, poll); err != nil {
			t.Fatalf("waiting until %s: %v", what, err)
		}
	}
	labels, containers := map[string]string{"app": "web"}, []corev1.Container{{Name: "main", Image: "none"}}

	deployments := c.Clientset.AppsV1().Deployments("default")
	if _, err := deployments.Create(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: containers, NodeName: "somewhere"},
		},
	}}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	until("the Deployment is ready", func() bool {
		web, err := deployments.Get(ctx, "web", metav1.GetOptions{})
		return err == nil && web.Status.ReadyReplicas == 2
	})
	if err := deployments.Delete(ctx, "web", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	until("its pods are gone", func() bool {
		pods, err := c.Clientset.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
		return err == nil && len(pods.Items) == 0
	})

	jobs := c.Clientset.BatchV1().Jobs("default")
	for _, tc := range []struct {
		name string
		pod  cluster.JobPod
		done func(batchv1.JobStatus) bool
	}{
		{"succeeds", cluster.JobPod{}, func(s batchv1.JobStatus) bool { return s.CompletionTime != nil }},
		{
			"fails", cluster.JobPod{Running: func(context.Context, *corev1.Pod) error { return errors.New("crashed") }},
			func(s batchv1.JobStatus) bool { return s.Failed == 1 },
		},
		{"runs-on", cluster.JobPod{Running: cluster.Forever}, func(s batchv1.JobStatus) bool { return s.Ready != nil && *s.Ready == 1 }},
	} {
		c.Node.RunJobs("default", tc.pod)
		if _, err := jobs.Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: tc.name}, Spec: batchv1.JobSpec{
			BackoffLimit: new(int32),
			Template:     corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: containers, RestartPolicy: corev1.RestartPolicyNever}},
		}}, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		until("the Job "+tc.name, func() bool {
			job, err := jobs.Get(ctx, tc.name, metav1.GetOptions{})
			return err == nil && tc.done(job.Status)
		})
	}

	c.APIServer.Kill()
	if err := c.APIServer.Start(ctx); err != nil {
		t.Fatal(err)
	}
	if _, err := jobs.Get(ctx, "succeeds", metav1.GetOptions{}); err != nil {
		t.Errorf("after a restart of the API server: %v", err)
	}
}
