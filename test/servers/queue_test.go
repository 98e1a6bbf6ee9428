package servers_test

import (
	"errors"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestAQueueKeepsItsMessagesOverARestart(t *testing.T) {
	for name, start := range map[string]func(t *testing.T) (*servers.Process, servers.Queue){
		"RabbitMQ": func(t *testing.T) (*servers.Process, servers.Queue) {
			broker := servers.RabbitMQ(t)
			return broker.Process, broker.VHost(t, "shop").Queue(t, "orders", "classic")
		},
		"Azurite": func(t *testing.T) (*servers.Process, servers.Queue) {
			account := servers.Azurite(t)
			return account.Process, account.Queue(t, "orders")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, queue := start(t)
			queue.Publish(t, 3)
			if err := server.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}
			finish, err := queue.Take(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if err := finish(); err != nil {
				t.Fatal(err)
			}
			if got := queue.Len(t); got != 2 {
				t.Errorf("got %d messages after finishing one of 3", got)
			}
			queue.Drain(t)
			if _, err := queue.Take(t.Context()); !errors.Is(err, servers.ErrEmpty) {
				t.Errorf("taking from a drained queue gave %v", err)
			}
		})
	}
}
