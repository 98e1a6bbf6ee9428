package servers

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Ports come from below the kernel's ephemeral range, so no outgoing connection
// can take one while its server starts or is down for a restart.
const firstPort, portCount = 15000, 15000

var ports struct {
	sync.Mutex
	file  *os.File
	given map[int]bool
}

// FreePort returns a loopback port that nothing listens on, and that no other
// caller gets, in this process or another, until this process ends.
func FreePort() (int, error) {
	ports.Lock()
	defer ports.Unlock()
	if ports.file == nil {
		file, err := openLockFile("ports")
		if err != nil {
			return 0, err
		}
		ports.file, ports.given = file, map[int]bool{}
	}
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		// A port is claimed by locking the byte at its offset in a shared file.
		claim := syscall.Flock_t{Type: syscall.F_WRLCK, Start: int64(port), Len: 1}
		if ports.given[port] || syscall.FcntlFlock(ports.file.Fd(), syscall.F_SETLK, &claim) != nil {
			continue
		}
		ports.given[port] = true
		if unused(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free loopback port")
}

// unused holds off forks, since a child has a copy of every socket until it execs, which would keep the port taken.
func unused(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(socket)
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

// Relisten listens on an address that this process may just have closed. It outwaits a child that still has a copy of that socket.
func Relisten(address string) (net.Listener, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		listener, err := net.Listen("tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}

// Port is [FreePort] for a test.
func Port(t T) int {
	t.Helper()
	port, err := FreePort()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return port
}

// Loopback returns the address 127.0.0.1:port.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
