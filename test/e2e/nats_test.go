package e2e

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestAJetStreamConsumerWakesGrowsAndRestsItsWorkers(t *testing.T) {
	c := harness.Shared(t)
	node := servers.NATS(t)
	conn, err := nats.Connect(node.URL, nats.Timeout(time.Minute))
	c.Must(err)
	defer conn.Close()
	js, err := conn.JetStream(nats.MaxWait(time.Minute))
	c.Must(err)
	_, err = js.AddStream(&nats.StreamConfig{Name: "orders"})
	c.Must(err)
	_, err = js.AddConsumer("orders", &nats.ConsumerConfig{Durable: "workers", AckPolicy: nats.AckExplicitPolicy})
	c.Must(err)

	backlog{
		add: func(count int) {
			for range count {
				_, err := js.Publish("orders", nil)
				c.Must(err)
			}
		},
		clear: func() { c.Must(js.PurgeStream("orders")) },
	}.drives(c, "nats-jetstream.yaml", "nats-headless.queues.svc:8222", node.Monitor)
}
