package main

import (
	"errors"
	"fmt"
	"time"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{name: "fleet", about: "that many active ScaledObjects with distinct queries and default settings, created at once", size: 1000, tiny: 5, run: fleet, peered: true})
	register(scenario{name: "large", about: "that many active ScaledObjects of class direct, then a restart of the core", size: 10000, tiny: 5, run: large, grown: true})
}

// metricReads is how many reads of a metric are timed.
const metricReads = 200

// active gives each workload a query of its own that asks for one replica.
func active(class keda.AutoscalerClass, source *harness.Source) scaling {
	return scaling{class: class, trigger: func(name string) keda.ScaleTrigger { return source.Query(name).Set(5).Trigger(10) }}
}

func fleet(b *bench) {
	c := b.crowd(harness.Options{NoPods: true})
	source, webs := harness.NewSource(b), names("web", b.size)
	c.deploy(1, webs...)
	began := time.Now()
	c.Must(c.autoscale(active("", source), webs...))
	b.report(figure{Name: "Until all are created", Value: time.Since(began).Seconds(), Unit: "s"})
	b.report(figure{Name: "Until all are Ready", Value: c.awaitReady(webs...).Sub(began).Seconds(), Unit: "s", RatioAtMost: new(0.25)})

	b.wait(15*time.Second, "for each HPA's first verdict")
	c.steadyMinute(source, steadyTargets{queries: figure{RatioAtMost: new(0.7)}, cpu: figure{RatioAtMost: new(0.3)}, memory: figure{RatioAtMost: new(0.4)}})

	var took []time.Duration
	for i := range min(metricReads, b.size) {
		began := time.Now()
		_, err := c.Object("ScaledObject", webs[i]).Metric("s0-prometheus")
		c.Must(err)
		took = append(took, time.Since(began))
	}
	b.report(figure{Name: "A metric read through the API server, median", Value: milliseconds(percentile(took, 0.5)), Unit: "ms", RatioAtMost: new(0.7)})
	b.report(figure{Name: "A metric read through the API server, p99", Value: milliseconds(percentile(took, 0.99)), Unit: "ms"})
}

func large(b *bench) {
	c := b.crowd(harness.Options{NoPods: true})
	source, webs := harness.NewSource(b), names("web", b.size)
	b.progress("creating the workloads")
	c.deploy(1, webs...)
	c.deploy(0, "urgent", "sleeper")
	sleeper := source.Query("sleeper")
	c.Must(c.autoscale(scaling{class: keda.ClassDirect, interval: 1, trigger: func(string) keda.ScaleTrigger { return sleeper.Trigger(10) }}, "sleeper"))
	c.awaitReady("sleeper")

	began := time.Now()
	created := make(chan error, 1)
	go func() { created <- c.autoscale(active(keda.ClassDirect, source), webs...) }()
	c.awaitCreated(webs[:b.size/2]...)
	asked := time.Now()
	sleeper.Set(5)
	c.Must(c.autoscale(active(keda.ClassDirect, source), "urgent"))
	b.report(figure{Name: "Waking a new workload meanwhile", Value: c.awaitReplicas(1, "urgent").Sub(asked).Seconds(), Unit: "s", AtMost: new(5.0)})
	b.report(figure{Name: "Waking a sleeping workload meanwhile", Value: c.awaitReplicas(1, "sleeper").Sub(asked).Seconds(), Unit: "s", AtMost: new(5.0)})
	c.Must(<-created)
	b.report(figure{Name: "Until all are Ready", Value: c.awaitReady(webs...).Sub(began).Seconds(), Unit: "s", RatioAtMost: new(12.0)})

	b.report(figure{Name: "Writes for each new object, with its creation and without Events", Value: float64(c.requests(ourWrites)) / float64(b.size+2)})
	stored, err := c.Cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", keda.GroupVersion.String(), "namespaces", c.Namespace, "scaledobjects", webs[0]).DoRaw(c.Context())
	c.Must(err)
	b.report(figure{Name: "One stored ScaledObject", Value: float64(len(stored)), Unit: "bytes"})

	c.steadyMinute(source, steadyTargets{cpu: figure{RatioAtMost: new(12.0)}, memory: figure{AtMost: new(400.0), RatioAtMost: new(12.0)}})
	ramps := c.ramps(source, scaling{class: keda.ClassDirect}, names("quick", min(5, b.size)))
	b.report(figure{Name: "One object's reaction, median", Value: length(ramps[len(ramps)/2]), Unit: "s", AtMost: new(1.5)})

	began = time.Now()
	dashboard, stopDashboard := c.StartDashboard()
	page, err := harness.GetPage(b.Context(), dashboard)
	b.report(figure{Name: "From starting the dashboard to its first page", Value: time.Since(began).Seconds(), Unit: "s", AtMost: new(2.0)})
	c.Must(errors.Join(err, harness.Contains(page, fmt.Sprintf("<b>%d</b>", b.size+2+len(ramps)))))
	stopDashboard()

	c.Core.Stop()
	before, reads := c.requests(ourWrites), map[string]int{}
	for _, name := range webs {
		reads[name] = source.Query(name).Reads()
	}
	began = time.Now()
	c.Must(c.Core.Start(b.Context()))
	reread := c.await("read again", webs, func(name string) (time.Time, bool) { return time.Now(), source.Query(name).Reads() > reads[name] })
	b.report(figure{Name: "From a restart until all are read again", Value: reread.Sub(began).Seconds(), Unit: "s", AtMost: new(45.0)})
	b.wait(5*time.Second, "for any late write")
	b.report(figure{Name: "Writes after the restart", Value: float64(c.requests(ourWrites) - before), AtMost: new(0.0)})
	b.report(figure{Name: "Resident memory after the restart", Value: residentMiB(c.Case), Unit: "MiB", AtMost: new(400.0)})

	c.Apply(fullBudget, "$CAPACITY", fmt.Sprint(2*b.size+500))
	c.Apply("{apiVersion: bellows.dev/v1alpha1, kind: ScalingSchedule, metadata: {name: all}, spec: {windows: [{maxReplicaCount: 60}]}}")
	c.Eventually("the budget has counted its members", func() error {
		var all bellows.ScalingBudget
		c.Must(c.Get("all", &all))
		return harness.Equal(int(all.Status.MemberCount) > b.size, true)
	})
	b.wait(time.Minute, "for the schedule's events")
	c.steadyMinute(source, steadyTargets{suffix: ", under a schedule and a budget", cpu: figure{RatioAtMost: new(12.0)}, memory: figure{AtMost: new(400.0), RatioAtMost: new(12.0)}})
}
