package servers

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Signal signals a process. After SIGSTOP it waits until the process is frozen:
// its threads run on, and answer requests, until one of them has taken the signal.
func Signal(pid int, signal syscall.Signal) error {
	if err := syscall.Kill(pid, signal); err != nil || signal != syscall.SIGSTOP {
		return err
	}
	for deadline := time.Now().Add(time.Minute); !frozen(pid); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d does not freeze", pid)
		}
	}
	return nil
}

// frozen is true where there is no /proc to ask.
func frozen(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		// The state follows the thread's name, which is in brackets and may hold anything.
		if state := bytes.LastIndexByte(stat, ')') + 2; state < len(stat) && !bytes.ContainsAny(stat[state:state+1], "TZX") {
			return false
		}
	}
	return true
}
