package servers

import (
	"context"
	"errors"
)

// ErrEmpty is what [Queue.Take] returns when no message waits.
var ErrEmpty = errors.New("no message waits in the queue")

// A Queue is a real queue, for tests that hold for any broker. It is safe for concurrent use.
type Queue interface {
	// Publish adds messages, and returns once the broker has them.
	Publish(t T, count int)
	// Take receives one message, which is in flight until finish is called.
	Take(ctx context.Context) (finish func() error, err error)
	// Drain removes the messages that wait.
	Drain(t T)
	// Len is 0 once every message is finished. Brokers differ in whether it counts those in flight.
	Len(t T) int
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
