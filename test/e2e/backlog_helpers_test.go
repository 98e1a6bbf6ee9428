package e2e

import "github.com/bellows-autoscaler/bellows/test/harness"

// A backlog is the source behind an example that runs one "worker" for every 10 items.
type backlog struct {
	add   func(count int)
	clear func()
}

// drives applies the example, with each old, new pair replaced, and takes its workload from zero and back.
func (b backlog) drives(c *harness.Case, example string, oldNew ...string) {
	c.T.Helper()
	worker := c.Deployment("worker", 0)
	history := worker.Record()
	c.ApplyExample(example, append(oldNew, "pollingInterval: 5", "pollingInterval: 1", "cooldownPeriod: 60", "cooldownPeriod: 2")...)
	c.Object("ScaledObject", "worker").WaitReady()
	history.Is(0)

	b.add(5)
	worker.WaitReplicas(1)
	b.add(25)
	worker.WaitReplicas(3)
	b.clear()
	worker.WaitReplicas(0)
}
