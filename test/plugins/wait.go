package plugins

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// Patience is the ceiling of a wait, generous for a busy machine.
const Patience = time.Minute

// Eventually waits until state returns true.
func Eventually(t servers.T, what string, state func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !state(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// WaitEnded waits until a process is gone, or is a zombie that its new parent has yet to reap.
func WaitEnded(t servers.T, pid int) {
	t.Helper()
	Eventually(t, "process "+strconv.Itoa(pid)+" has ended", func() bool {
		if syscall.Kill(pid, 0) != nil {
			return true
		}
		if stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat"); err == nil {
			return strings.Contains(string(stat), ") Z ")
		}
		return false
	})
}

// A Log collects what a logger writes from any goroutine.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Wait waits until the log holds text.
func (l *Log) Wait(t servers.T, text string) {
	t.Helper()
	Eventually(t, "the log has "+text, func() bool { return strings.Contains(l.String(), text) })
}
