package main

import (
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{name: "fleet", about: "that many active ScaledObjects with distinct queries and default settings, created at once", size: 1000, tiny: 5, run: fleet})
	register(scenario{name: "large", about: "that many active ScaledObjects of class direct, then a restart of the core", size: 10000, tiny: 5, run: large})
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
	b.report(figure{Name: "Until all are Ready", Value: c.awaitReady(webs...).Sub(began).Seconds(), Unit: "s"})

	b.wait(30*time.Second, "for each HPA's first verdict")
	c.steadyMinute(source, new(4.2*float64(b.size)), new(163.0))

	var took []time.Duration
	for i := range min(metricReads, b.size) {
		began := time.Now()
		_, err := c.Object("ScaledObject", webs[i]).Metric("s0-prometheus")
		c.Must(err)
		took = append(took, time.Since(began))
	}
	b.report(figure{Name: "A metric read through the API server, median", Value: milliseconds(percentile(took, 0.5)), Unit: "ms"})
	b.report(figure{Name: "A metric read through the API server, p99", Value: milliseconds(percentile(took, 0.99)), Unit: "ms"})
}

func large(b *bench) {
	c := b.crowd(harness.Options{NoPods: true})
	source, webs := harness.NewSource(b), names("web", b.size)
	b.progress("creating the workloads")
	c.deploy(1, webs...)
	c.deploy(0, "urgent")

	began := time.Now()
	created := make(chan error, 1)
	go func() { created <- c.autoscale(active(keda.ClassDirect, source), webs...) }()
	c.awaitReady(webs[:b.size/4]...)
	asked := time.Now()
	c.Must(c.autoscale(active(keda.ClassDirect, source), "urgent"))
	b.report(figure{Name: "Waking a new workload meanwhile", Value: c.awaitReplicas(1, "urgent").Sub(asked).Seconds(), Unit: "s", AtMost: new(5.0)})
	c.Must(<-created)
	b.report(figure{Name: "Until all are Ready", Value: c.awaitReady(webs...).Sub(began).Seconds(), Unit: "s"})

	b.wait(10*time.Second, "for the last Events")
	c.steadyMinute(source, nil, new(400.0))
	b.report(figure{Name: "One object's reaction, median", Value: percentile(c.ramps(source, names("quick", min(5, b.size))), 0.5).Seconds(), Unit: "s", AtMost: new(1.5)})

	c.Core.Stop()
	before, reads := c.writes(), map[string]int{}
	for _, name := range webs {
		reads[name] = source.Query(name).Reads()
	}
	began = time.Now()
	c.Must(c.Core.Start(b.Context()))
	reread := c.await("read again", webs, func(name string) (time.Time, bool) { return time.Now(), source.Query(name).Reads() > reads[name] })
	b.report(figure{Name: "From a restart until all are read again", Value: reread.Sub(began).Seconds(), Unit: "s", AtMost: new(45.0)})
	b.wait(5*time.Second, "for any late write")
	b.report(figure{Name: "Writes after the restart", Value: float64(c.writes() - before), AtMost: new(0.0)})
	b.report(figure{Name: "Resident memory after the restart", Value: residentMiB(c.Case), Unit: "MiB", AtMost: new(400.0)})
}
