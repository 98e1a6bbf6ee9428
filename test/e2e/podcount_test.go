package e2e

import (
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestAnotherWorkloadsPodsDriveWorkers(t *testing.T) {
	c := harness.Shared(t)
	c.NewCase(t).Deployment("frontend", 2) // another tenant's, which must not count
	frontend, worker := c.Deployment("frontend", 5), c.Deployment("worker", 0)
	c.ApplyExample("kubernetes-workload.yaml", "pollingInterval: 5", "pollingInterval: 1", "cooldownPeriod: 60", "cooldownPeriod: 2")
	c.Object("ScaledObject", "worker").WaitMetric("s0-workload-"+c.Namespace, 5)
	worker.WaitReplicas(3)
	frontend.Patch(`{"spec": {"replicas": 0}}`)
	worker.WaitReplicas(0)
}
