package main

import (
	"time"

	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{
		name: "jobs", about: "a backlog worth that many Jobs, and one message for another ScaledJob while they are created",
		size: 500, tiny: 5, run: jobs,
	})
}

func jobs(b *bench) {
	c := b.start(harness.Options{})
	neighbour := c.NewCase(b)
	// Triggers that push, so that the times hold no wait for a poll.
	backlog, message := harness.NewKEDAScaler(b), harness.NewKEDAScaler(b)
	c.Cluster.Node.RunJobs(c.Namespace, cluster.JobPod{Running: cluster.Forever})
	c.Cluster.Node.RunJobs(neighbour.Namespace, cluster.JobPod{Running: cluster.Forever})
	c.ScaledJob("large", "spec: {pollingInterval: null, maxReplicaCount: 1000000}", backlog.Trigger("external-push", 1)).WaitReady()
	neighbour.ScaledJob("small", "spec: {pollingInterval: null}", message.Trigger("external-push", 1)).WaitReady()
	c.Eventually("both streams are open", func() error { return harness.Equal(backlog.Streams()+message.Streams(), 2) })
	large, small := c.RecordJobs(), neighbour.RecordJobs()

	began := time.Now()
	backlog.Set(float64(b.size))
	c.Eventually("the batch has begun", func() error { return harness.Equal(large.Tally().Created > 0, true) })
	sent := time.Now()
	message.Set(1)
	small.Wait(harness.JobTally{Created: 1})
	b.report(figure{Name: "Another ScaledJob's first Job meanwhile", Value: time.Since(sent).Seconds(), Unit: "s"})
	large.Wait(harness.JobTally{Created: b.size})
	b.report(figure{Name: "Time until all Jobs exist", Value: time.Since(began).Seconds(), Unit: "s", AtMost: new(10.0)})
}
