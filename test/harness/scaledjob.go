package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

const quickScaledJob = `
spec:
  pollingInterval: 1
  jobTargetRef:
    template:
      spec:
        containers: [{name: worker, image: "worker:1"}]
`

// ScaledJob creates one that polls every second and runs the image worker:1.
// overlay is YAML laid over that, such as `spec: {maxReplicaCount: 4}`.
func (c *Case) ScaledJob(name, overlay string, triggers ...keda.ScaleTrigger) *Object {
	c.T.Helper()
	object := &keda.ScaledJob{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}, Spec: keda.ScaledJobSpec{Triggers: triggers}}
	for _, layer := range []string{quickScaledJob, overlay} {
		c.Must(yaml.UnmarshalStrict([]byte(layer), object))
	}
	c.Must(c.Client.Create(c.T.Context(), object, client.FieldOwner("test")))
	return &Object{Name: name, c: c, kind: keda.GroupVersion.WithKind(keda.KindScaledJob)}
}

// A JobTally counts the Jobs of a namespace.
type JobTally struct {
	// Created and Finished count all that there ever were.
	Created, Finished int
	// Killed counts those that were deleted before they finished.
	Killed int
}

// Jobs follows every Job of a namespace. It comes from a watch, so it misses none.
type Jobs struct {
	c *Case

	mu       sync.Mutex
	existing map[types.UID]*batchv1.Job
	tally    JobTally
	peak     int
}

// RecordJobs starts to follow the namespace's Jobs.
func (c *Case) RecordJobs() *Jobs {
	c.T.Helper()
	api := c.Cluster.Clientset.BatchV1().Jobs(c.Namespace)
	first, err := api.List(c.T.Context(), metav1.ListOptions{})
	c.Must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(c.T.Context(), first.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, options)
		},
	})
	c.Must(err)
	j := &Jobs{c: c, existing: map[types.UID]*batchv1.Job{}}
	for i := range first.Items {
		j.see(watch.Added, &first.Items[i])
	}
	go func() {
		for event := range watcher.ResultChan() {
			if job, ok := event.Object.(*batchv1.Job); ok {
				j.see(event.Type, job)
			}
		}
	}()
	return j
}

func (j *Jobs) see(change watch.EventType, job *batchv1.Job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.existing[job.UID]
	j.existing[job.UID] = job
	if before == nil {
		j.tally.Created++
	}
	if finished(job) && (before == nil || !finished(before)) {
		j.tally.Finished++
	}
	if change == watch.Deleted {
		delete(j.existing, job.UID)
		if !finished(job) {
			j.tally.Killed++
		}
	}
	j.peak = max(j.peak, j.tally.Created-j.tally.Finished-j.tally.Killed)
}

func finished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
}

// Tally returns the counts up to now.
func (j *Jobs) Tally() JobTally {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tally
}

// Peak is the most Jobs that were ever unfinished together.
func (j *Jobs) Peak() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.peak
}

// Existing returns the Jobs that exist now, in no order.
func (j *Jobs) Existing() []*batchv1.Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(maps.Values(j.existing))
}

// Wait waits for exactly that tally. Its counts only rise, so it fails at once if one is passed.
func (j *Jobs) Wait(want JobTally) {
	j.c.T.Helper()
	j.c.Eventually(fmt.Sprintf("the Jobs come to %+v", want), func() error {
		got := j.Tally()
		if got.Created > want.Created || got.Finished > want.Finished || got.Killed > want.Killed {
			j.c.fatalf("the Jobs came to %+v, want %+v", got, want)
		}
		return Equal(got, want)
	})
}

// Settle waits for that tally, which must then hold for the duration.
func (j *Jobs) Settle(want JobTally, duration time.Duration) {
	j.c.T.Helper()
	j.Wait(want)
	j.c.Consistently(fmt.Sprintf("the Jobs come to %+v", want), duration, func() error { return Equal(j.Tally(), want) })
}
