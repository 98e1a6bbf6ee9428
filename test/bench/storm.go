package main

import (
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{name: "storm", about: "that many sleeping workloads on one query, polled every 5 s, then work", size: 1000, tiny: 5, run: storm, peered: true})
	register(scenario{name: "hung", about: "that many running workloads whose queries stop answering, then a new one that needs 4 replicas", size: 50, tiny: 2, run: hung, peered: true})
}

func storm(b *bench) {
	c := b.crowd(harness.Options{NoPods: true})
	source, webs := harness.NewSource(b), names("web", b.size)
	query := source.Query("backlog")
	c.deploy(0, webs...)
	c.Must(c.autoscale(scaling{interval: 5, trigger: func(string) keda.ScaleTrigger { return query.Trigger(10) }}, webs...))
	c.awaitReady(webs...)
	b.wait(15*time.Second, "for each HPA's first verdict")

	began, reads := time.Now(), query.Reads()
	b.wait(time.Minute, "asleep")
	b.report(figure{Name: "Source queries while asleep", Value: float64(query.Reads()-reads) / time.Since(began).Minutes(), Unit: "a minute", AtMost: new(15.0)})

	writes := c.requests(ourWrites)
	// The work arrives halfway between two polls, which is the mean wait for one.
	c.awaitRead(query)
	time.Sleep(2500 * time.Millisecond)
	began = time.Now()
	query.Set(5)
	b.report(figure{Name: "Until all are awake", Value: c.awaitReplicas(1, webs...).Sub(began).Seconds(), Unit: "s", RatioAtMost: new(0.6)})
	stored := c.await("Active", webs, func(name string) (time.Time, bool) { return time.Now(), c.active[name] })
	b.report(figure{Name: "Until every status says so", Value: stored.Sub(began).Seconds(), Unit: "s"})
	b.report(figure{Name: "Writes for each wake, without Events", Value: float64(c.requests(ourWrites)-writes) / float64(b.size)})
}

func hung(b *bench) {
	c := b.crowd(harness.Options{NoPods: true})
	source, webs := harness.NewSource(b), names("web", b.size)
	c.deploy(1, webs...)
	c.deploy(0, "healthy")
	c.Must(c.autoscale(active("", source), webs...))
	c.awaitReady(webs...)
	for _, name := range webs {
		source.Query(name).Answer(harness.Hang)
	}
	b.wait(45*time.Second, "while the queries hang")

	began := time.Now()
	c.Must(c.autoscale(scaling{trigger: func(name string) keda.ScaleTrigger { return source.Query(name).Set(40).Trigger(10) }}, "healthy"))
	b.report(figure{Name: "Until the healthy one has its replicas", Value: c.awaitReplicas(4, "healthy").Sub(began).Seconds(), Unit: "s", AtMost: new(20.0)})
}
