package servers

import (
	"net"
	"os/exec"
	"sync"
	"testing"
)

func TestAPortIsFreeWhileOtherGoroutinesFork(t *testing.T) {
	var forks sync.WaitGroup
	t.Cleanup(forks.Wait)
	for range 4 {
		forks.Go(func() {
			for t.Context().Err() == nil {
				_ = exec.Command("true").Run()
			}
		})
	}
	for range 1000 {
		address := Loopback(Port(t))
		listener, err := net.Listen("tcp", address)
		if err == nil {
			_ = listener.Close()
			listener, err = Relisten(address)
		}
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
	}
}
