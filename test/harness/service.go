package harness

import (
	"io"
	"net"
	"sync"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Service stands in for the routing of one port of a Kubernetes Service.
type Service struct {
	Port int

	// routed maps each caller's connection to the address of its endpoint.
	routed sync.Map
}

// NewService hands each connection to the next of the addresses that endpoints then returns, until t ends.
func NewService(t servers.T, endpoints func() []string) *Service {
	t.Helper()
	s := &Service{Port: servers.Port(t)}
	listener, err := net.Listen("tcp", servers.Loopback(s.Port))
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			if addresses := endpoints(); len(addresses) > 0 {
				go s.relay(caller, addresses[turn%len(addresses)])
			} else {
				_ = caller.Close()
			}
		}
	}()
	return s
}

func (s *Service) relay(caller net.Conn, address string) {
	defer caller.Close()
	s.routed.Store(caller, address)
	defer s.routed.Delete(caller)
	backend, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer backend.Close()
		_, _ = io.Copy(backend, caller)
	}()
	_, _ = io.Copy(caller, backend)
}

// Disconnect ends the connections that lead to an address.
func (s *Service) Disconnect(address string) {
	for caller, endpoint := range s.routed.Range {
		if endpoint == address {
			_ = caller.(net.Conn).Close()
		}
	}
}
