package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const jobsRunFor = 10 * time.Second

// A job is an unfinished Job. soak.mu guards it.
type job struct {
	owner     *observer.Object
	namespace string
	since     time.Time
	// ending says that the soak has begun to mark it complete.
	ending bool
}

func (s *soak) seeJob(seen *batchv1.Job, deleted bool) {
	owner := metav1.GetControllerOf(seen)
	if owner == nil || s.recorded(owner.Name) == nil || !s.history.Deleting.IsZero() {
		return
	}
	switch known := s.running[seen.Name] != nil; {
	case seen.Status.CompletionTime != nil:
		s.endJob(seen.Name, observer.Finished)
	case deleted:
		s.endJob(seen.Name, observer.Killed)
	case !known:
		o := s.recorded(owner.Name)
		s.running[seen.Name] = &job{owner: o, namespace: seen.Namespace, since: time.Now()}
		changeJob(o, seen.Name, observer.Created)
	}
}

func (s *soak) endJob(name string, how observer.Change) {
	if j := s.running[name]; j != nil {
		delete(s.running, name)
		changeJob(j.owner, name, how)
	}
}

func changeJob(o *observer.Object, name string, change observer.Change) {
	o.Jobs = append(o.Jobs, observer.JobChange{At: time.Now(), Name: name, Change: change})
	o.Counts = append(o.Counts, observer.Count{At: time.Now(), Replicas: o.Unfinished()})
}

// catchUpWithJobs records the ends that a broken watch missed, ahead of the Jobs that took their places.
func (s *soak) catchUpWithJobs(existing []batchv1.Job) {
	for name, j := range s.running {
		switch i := slices.IndexFunc(existing, func(e batchv1.Job) bool { return e.Name == name }); {
		case i >= 0:
			s.seeJob(&existing[i], false)
		case j.ending:
			s.endJob(name, observer.Finished)
		default:
			s.endJob(name, observer.Killed)
		}
	}
}

const completion = `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1, "conditions": [
	{"type": "SuccessCriteriaMet", "status": "True", "lastTransitionTime": %[1]q},
	{"type": "Complete", "status": "True", "lastTransitionTime": %[1]q}]}}`

// finishJobs stands in for the Job controller, so that no pods are needed.
func (s *soak) finishJobs(ctx context.Context) {
	for sleep(ctx, 500*time.Millisecond) {
		for _, due := range s.dueJobs() {
			jobs := s.c.Cluster.Clientset.BatchV1().Jobs(due.Namespace)
			// A Job that this fails for is still due the next time.
			_, _ = jobs.Patch(ctx, due.Name, types.MergePatchType, fmt.Appendf(nil, completion, time.Now().UTC().Format(time.RFC3339)), metav1.PatchOptions{}, "status")
		}
	}
}

// dueJobs are those that have run their time. While the counts are to settle,
// they are those that the load no longer asks for.
func (s *soak) dueJobs() (due []types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[*observer.Object]int{}
	for name, j := range s.running {
		switch {
		case j.ending:
		case s.disturbed:
			j.ending = time.Since(j.since) > jobsRunFor
		default:
			kept[j.owner]++
			j.ending = kept[j.owner] > j.owner.Want()
		}
		if j.ending {
			due = append(due, types.NamespacedName{Namespace: j.namespace, Name: name})
		}
	}
	return due
}
