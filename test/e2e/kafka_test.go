package e2e

import (
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestKafkaLagWakesGrowsAndRestsItsWorkers(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"kafka.yaml", "apache-kafka.yaml"} {
		t.Run(example, func(t *testing.T) {
			c := harness.Shared(t)
			kafka := servers.MockKafka(t)
			kafka.CreateTopic(t, "orders")
			kafka.CreateTopic(t, "refunds")
			backlog{
				add:   func(count int) { kafka.Produce(t, "orders", 0, count) },
				clear: func() { kafka.Consume(t, "workers", "orders") },
			}.drives(c, example, "kafka.queues.svc:9092", kafka.Servers)
		})
	}
}
