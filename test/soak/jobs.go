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
	owner *observer.Object
	since time.Time
	// ending says that the soak has begun to mark it complete.
	ending bool
}

func (s *soak) seeJob(seen *batchv1.Job, deleted bool) {
	owner := metav1.GetControllerOf(seen)
	if owner == nil || s.objects[owner.Name] == nil {
		return
	}
	switch known := s.running[seen.Name] != nil; {
	case seen.Status.CompletionTime != nil:
		s.endJob(seen.Name, observer.Finished)
	case deleted:
		s.endJob(seen.Name, observer.Killed)
	case !known:
		o := s.objects[owner.Name]
		s.running[seen.Name] = &job{owner: o, since: time.Now()}
		o.Jobs = append(o.Jobs, observer.JobChange{At: time.Now(), Name: seen.Name, Change: observer.Created})
	}
}

func (s *soak) endJob(name string, how observer.Change) {
	if j := s.running[name]; j != nil {
		delete(s.running, name)
		j.owner.Jobs = append(j.owner.Jobs, observer.JobChange{At: time.Now(), Name: name, Change: how})
	}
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
	jobs := s.c.Cluster.Clientset.BatchV1().Jobs(s.c.Namespace)
	for sleep(ctx, 500*time.Millisecond) {
		for _, name := range s.dueJobs() {
			// A Job that this fails for is still due the next time.
			_, _ = jobs.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, completion, time.Now().UTC().Format(time.RFC3339)), metav1.PatchOptions{}, "status")
		}
	}
}

// dueJobs are those that have run their time. While the counts are to settle,
// they are those that the load no longer asks for.
func (s *soak) dueJobs() (due []string) {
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
			due = append(due, name)
		}
	}
	return due
}
