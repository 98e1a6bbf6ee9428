package sqlcases

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Relay stands before a server. It counts connections, and can lose all that is sent, as a broken network does.
type Relay struct {
	Address string
	Silent  atomic.Bool
	// Accepted counts all connections, and Open those that have not ended.
	Accepted, Open atomic.Int32
}

// NewRelay listens on loopback until t ends.
func NewRelay(t *testing.T, server string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.Accepted.Add(1)
			r.Open.Add(1)
			serving.Go(func() {
				defer r.Open.Add(-1)
				r.serve(t.Context(), client, server)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return r
}

func (r *Relay) serve(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { r.pass(client, server) })
	both.Go(func() { r.pass(server, client) })
	both.Wait()
}

func (r *Relay) pass(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err == nil && !r.Silent.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
