package e2e

import (
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// applySQSExample points an example at a queue behind endpoint.
func applySQSExample(c *harness.Case, file string, queue *servers.SQSQueue, endpoint string, oldNew ...string) {
	c.T.Helper()
	c.ApplyExample(file, append(oldNew,
		"https://sqs.eu-west-1.amazonaws.com/123456789012/orders", queue.URL+"\n        awsEndpoint: "+endpoint,
		"pollingInterval: 5", "pollingInterval: 1", "cooldownPeriod: 120", "cooldownPeriod: 2")...)
}

func TestAnSQSQueueKeepsAWorkerForAMessageInFlight(t *testing.T) {
	c := harness.Shared(t)
	aws := servers.SharedMoto(t)
	queue, worker := aws.Queue(t, "orders"), c.Deployment("worker", 0)
	applySQSExample(c, "aws-sqs-queue.yaml", queue, aws.Endpoint)
	so := c.Object("ScaledObject", "worker")
	so.WaitReady()

	queue.Publish(t, 1)
	_, err := queue.Take(t.Context())
	c.Must(err)
	so.WaitMetric("s0-aws-sqs-"+queue.Name, 1)
	worker.WaitReplicas(1)
	queue.Publish(t, 29)
	worker.WaitReplicas(3)
	queue.Drain(t)
	worker.WaitReplicas(0)
}
