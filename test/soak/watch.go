package main

import (
	"cmp"
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// rewatchEvery is far shorter than an informer's backoff, so that little goes unseen.
const rewatchEvery = 200 * time.Millisecond

// watch records what the API server says, until ctx ends.
func (s *soak) watch(ctx context.Context, watches *sync.WaitGroup) {
	for _, kind := range []client.ObjectList{&appsv1.DeploymentList{}, &appsv1.ReplicaSetList{}, &batchv1.JobList{}, &autoscalingv2.HorizontalPodAutoscalerList{}, &keda.ScaledObjectList{}, &keda.ScaledJobList{}} {
		watches.Go(func() {
			for ok := true; ok; ok = sleep(ctx, rewatchEvery) {
				s.follow(ctx, kind.DeepCopyObject().(client.ObjectList))
			}
		})
	}
}

// follow lists a kind and watches it in all namespaces, until either fails.
func (s *soak) follow(ctx context.Context, list client.ObjectList) {
	if s.c.Client.List(ctx, list) != nil {
		return
	}
	s.locked(func() {
		if jobs, ok := list.(*batchv1.JobList); ok {
			s.catchUpWithJobs(jobs.Items)
		}
		_ = meta.EachListItem(list, func(object runtime.Object) error {
			s.see(object, false, true)
			return nil
		})
	})
	watcher, err := s.c.Client.Watch(ctx, list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return
		}
		s.locked(func() { s.see(event.Object, event.Type == watch.Deleted, false) })
	}
}

func (s *soak) see(object runtime.Object, deleted, afterGap bool) {
	switch object := object.(type) {
	case *appsv1.Deployment:
		s.seeCount(object.Name, int(*object.Spec.Replicas), afterGap)
	case *appsv1.ReplicaSet:
		s.seeCount(object.Name, int(*object.Spec.Replicas), afterGap)
	case *keda.ScaledObject:
		s.seeStatus(object.Name, object.Status.Conditions, object.Status.Reported, int(ptr.Deref(object.Status.DesiredReplicas, -1)))
	case *keda.ScaledJob:
		s.seeStatus(object.Name, object.Status.Conditions, object.Status.Reported, -1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		s.seeHPA(object)
	case *batchv1.Job:
		s.seeJob(object, deleted)
	}
}

func (s *soak) recorded(name string) *observer.Object {
	return cmp.Or(s.objects[name], s.counted[name])
}

func (s *soak) seeCount(name string, replicas int, afterGap bool) {
	if o := s.recorded(name); o != nil && s.history.Deleting.IsZero() && o.Counts[len(o.Counts)-1].Replicas != replicas {
		o.Counts = append(o.Counts, observer.Count{At: time.Now(), Replicas: replicas, AfterGap: afterGap})
	}
}

func (s *soak) seeHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) {
	o := s.recorded(hpa.Spec.ScaleTargetRef.Name)
	if o == nil {
		return
	}
	next := observer.HPAStatus{At: time.Now(), Desired: int(hpa.Status.DesiredReplicas), ScaledAt: ptr.Deref(hpa.Status.LastScaleTime, metav1.Time{}).Time}
	if n := len(o.HPAStatuses); n == 0 || o.HPAStatuses[n-1].Desired != next.Desired || !o.HPAStatuses[n-1].ScaledAt.Equal(next.ScaledAt) {
		o.HPAStatuses = append(o.HPAStatuses, next)
	}
}

func (s *soak) seeStatus(name string, conditions keda.Conditions, reported keda.Reported, desired int) {
	if o := s.recorded(name); o != nil {
		o.Statuses = append(o.Statuses, observer.Status{
			At: time.Now(), Ready: string(conditions.Get(keda.ConditionReady).Status), Desired: desired, Episodes: reported.Episodes,
			Paused: conditions.Get(keda.ConditionPaused).IsTrue(), Fallback: conditions.Get(keda.ConditionFallback).IsTrue(),
		})
	}
}
