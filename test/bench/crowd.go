package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

const (
	// connections is how many objects a crowd creates at once.
	connections = 16
	// crowdPatience bounds a wait for a whole crowd.
	crowdPatience = 20 * time.Minute
)

// A crowd is many workloads and their ScaledObjects. It follows them by watch,
// so that measuring costs the control plane next to nothing.
type crowd struct {
	*bench
	*harness.Case

	mu sync.Mutex
	// ready is when each ScaledObject was first seen Ready, or zero, and counts is each count that a workload has had.
	ready  map[string]time.Time
	counts map[string][]sighting
	// active says which ScaledObjects have Active stored as True.
	active map[string]bool
}

type sighting struct {
	replicas int32
	since    time.Time
}

func (b *bench) crowd(options harness.Options) *crowd {
	c := &crowd{bench: b, Case: b.start(options), ready: map[string]time.Time{}, counts: map[string][]sighting{}, active: map[string]bool{}}
	c.follow(&keda.ScaledObjectList{}, func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return c.Client.Watch(ctx, &keda.ScaledObjectList{}, &client.ListOptions{Raw: &options}, client.InNamespace(c.Namespace))
	})
	c.follow(&appsv1.DeploymentList{}, c.Cluster.Clientset.AppsV1().Deployments(c.Namespace).Watch)
	return c
}

func (c *crowd) follow(empty client.ObjectList, start cache.WatchFuncWithContext) {
	c.Must(c.Client.List(c.Context(), empty, client.InNamespace(c.Namespace)))
	watcher, err := watchtools.NewRetryWatcherWithContext(c.Context(), empty.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: start})
	c.Must(err)
	go func() {
		for event := range watcher.ResultChan() {
			c.mu.Lock()
			switch object := event.Object.(type) {
			case *keda.ScaledObject:
				since := c.ready[object.Name]
				if since.IsZero() && object.Status.Conditions.Get(keda.ConditionReady).IsTrue() {
					since = time.Now()
				}
				c.ready[object.Name] = since
				c.active[object.Name] = object.Status.Conditions.Get(keda.ConditionActive).IsTrue()
			case *appsv1.Deployment:
				if seen := c.counts[object.Name]; len(seen) == 0 || seen[len(seen)-1].replicas != *object.Spec.Replicas {
					c.counts[object.Name] = append(seen, sighting{*object.Spec.Replicas, time.Now()})
				}
			}
			c.mu.Unlock()
		}
	}()
}

func names(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return all
}

func (c *crowd) each(names []string, do func(name string) error) error {
	var group errgroup.Group
	group.SetLimit(connections)
	for _, name := range names {
		group.Go(func() error { return do(name) })
	}
	return group.Wait()
}

func (c *crowd) deploy(replicas int32, names ...string) {
	c.Must(c.each(names, func(name string) error {
		labels := map[string]string{"app": name}
		_, err := c.Cluster.Clientset.AppsV1().Deployments(c.Namespace).Create(c.Context(), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/main", Resources: corev1.ResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")},
				}}}},
			}},
		}, metav1.CreateOptions{})
		return err
	}))
}

// scaling is what the ScaledObjects of a crowd state. All else is left to its default.
type scaling struct {
	class keda.AutoscalerClass
	// interval is the pollingInterval, or 0 for the default.
	interval int32
	trigger  func(name string) keda.ScaleTrigger
	// also are further triggers, and labels are the objects' own.
	also   []keda.ScaleTrigger
	labels map[string]string
}

func (c *crowd) autoscale(s scaling, names ...string) error {
	return c.each(names, func(name string) error {
		object := &keda.ScaledObject{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name, Labels: s.labels},
			Spec:       keda.ScaledObjectSpec{ScaleTargetRef: keda.ScaleTarget{Name: name}, Triggers: append([]keda.ScaleTrigger{s.trigger(name)}, s.also...)},
		}
		if s.class != "" {
			object.Annotations = map[string]string{keda.AnnotationAutoscalerClass: string(s.class)}
		}
		if s.interval > 0 {
			object.Spec.PollingInterval = &s.interval
		}
		return c.Client.Create(c.Context(), object)
	})
}

// await waits until each name has a time, and returns the latest.
func (c *crowd) await(what string, names []string, at func(name string) (time.Time, bool)) (last time.Time) {
	waiting := slices.Clone(names)
	deadline, told := time.Now().Add(crowdPatience), time.Now()
	for {
		c.mu.Lock()
		waiting = slices.DeleteFunc(waiting, func(name string) bool {
			when, done := at(name)
			if done && when.After(last) {
				last = when
			}
			return done
		})
		c.mu.Unlock()
		switch {
		case len(waiting) == 0:
			return last
		case time.Now().After(deadline) || c.Context().Err() != nil:
			c.Fatalf("%d of %d are not %s", len(waiting), len(names), what)
		case time.Since(told) > 10*time.Second:
			told = time.Now()
			c.progress("%d of %d are %s", len(names)-len(waiting), len(names), what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (c *crowd) awaitReady(names ...string) time.Time {
	return c.await("Ready", names, func(name string) (time.Time, bool) { return c.ready[name], !c.ready[name].IsZero() })
}

func (c *crowd) awaitCreated(names ...string) {
	c.await("created", names, func(name string) (time.Time, bool) {
		when, seen := c.ready[name]
		return when, seen
	})
}

func (c *crowd) awaitReplicas(replicas int32, names ...string) time.Time {
	return c.await(fmt.Sprint("at ", replicas, " replicas"), names, func(name string) (time.Time, bool) {
		seen := c.counts[name]
		if len(seen) == 0 {
			return time.Time{}, false
		}
		return seen[len(seen)-1].since, seen[len(seen)-1].replicas == replicas
	})
}

// awaitRead returns just after the query's next read.
func (c *crowd) awaitRead(query *harness.Query) {
	for reads := query.Reads(); query.Reads() == reads && c.Context().Err() == nil; {
		time.Sleep(time.Millisecond)
	}
}

// percentile returns the value below which that share of the durations lies.
func percentile(durations []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(durations))[int(share*float64(len(durations)-1)+0.5)]
}

func milliseconds(d time.Duration) float64 { return 1000 * d.Seconds() }
