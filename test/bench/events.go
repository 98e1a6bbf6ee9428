package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{name: "events", about: "that many events, each about an object of its own, wait for one sink that then returns", size: 3000, tiny: 20, run: eventRate})
	register(scenario{name: "event-delay", about: "that many steps of class direct, each timed from the write to its event", size: 30, tiny: 2, run: eventDelay})
}

// eventRate empties a backlog, since the API server cannot cause events as fast as they are sent.
func eventRate(b *bench) {
	c := b.start(harness.Options{NoPods: true})
	sink, witness := harness.NewReceiver(b), harness.NewReceiver(b)
	sink.Gate(func(*http.Request, *event.Event) int { return http.StatusServiceUnavailable })
	c.Subscribe("sink", sink)
	c.Subscribe("witness", witness)

	b.progress("causing the events")
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range b.size {
		creating.Go(func() error {
			return c.Client.Create(b.Context(), &keda.TriggerAuthentication{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: fmt.Sprint("login-", i)}})
		})
	}
	c.Must(creating.Wait())
	c.Eventually("every event has happened", func() error { return harness.Equal(len(witness.Events()), b.size) })
	b.wait(2*time.Second, "until the last are stored")

	sink.Gate(nil)
	back := time.Now()
	c.Eventually("the sink has every event", func() error { return harness.Equal(len(sink.Events()), b.size) })
	events := sink.Events()
	b.report(figure{Name: "Delivery resumes after", Value: events[0].At.Sub(back).Seconds(), Unit: "s", AtMost: new(15.0)})
	b.report(figure{Name: "Events delivered", Value: float64(b.size-1) / max(events[b.size-1].At.Sub(events[0].At), time.Microsecond).Seconds(), Unit: "a second", AtLeast: new(1000.0)})
}

// eventDelay starts its clock when a watch shows the write or the write returns, whichever is first.
func eventDelay(b *bench) {
	c := b.start(harness.Options{NoPods: true})
	sink := harness.NewReceiver(b)
	c.Subscribe("sink", sink)
	query, web := harness.NewSource(b).Query("backlog").Set(10), c.Deployment("web", 1)
	c.ScaledObject(web, "metadata: {annotations: {bellows.dev/autoscaler-class: direct}}", query.Trigger(10)).WaitReady()

	first, err := web.Read()
	c.Must(err)
	watcher, err := c.Client.Watch(b.Context(), &appsv1.DeploymentList{},
		&client.ListOptions{Namespace: c.Namespace, Raw: &metav1.ListOptions{ResourceVersion: first.GetResourceVersion()}})
	c.Must(err)
	defer watcher.Stop()
	var writes sync.Map
	go func() {
		for change := range watcher.ResultChan() {
			if d, ok := change.Object.(*appsv1.Deployment); ok {
				writes.LoadOrStore(d.Generation, time.Now())
			}
		}
	}()

	var delays []float64
	for step := range b.size {
		query.Set([]float64{30, 10}[step%2])
		c.Eventually("the step and its event are seen", func() error {
			steps := slices.DeleteFunc(sink.Events(), func(e harness.Received) bool { return !strings.HasPrefix(e.Short(), "workload.") })
			written, seen := writes.Load(first.GetGeneration() + int64(step) + 1)
			if !seen || len(steps) <= step {
				return fmt.Errorf("write seen: %v; events: %d", seen, len(steps))
			}
			// The event's own time is when the write returned to the core.
			delays = append(delays, 1000*max(steps[step].At.Sub(written.(time.Time)), steps[step].At.Sub(steps[step].Time())).Seconds())
			return nil
		})
	}
	slices.Sort(delays)
	b.report(figure{Name: "From a write to its event, median", Value: delays[len(delays)/2], Unit: "ms", AtMost: new(100.0)})
	b.report(figure{Name: "From a write to its event, longest", Value: slices.Max(delays), Unit: "ms", AtMost: new(100.0)})
}
