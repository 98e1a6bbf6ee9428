package servers

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A watchdog is a shell that runs a script once its standard input closes,
// which the kernel sees to even when this process is killed. Pdeathsig would
// reach no grandchildren, and macOS lacks it. The shell leads a process group
// of its own, so Ctrl-C passes it by, and the group's id cannot be reused.
type watchdog struct {
	cmd   *exec.Cmd
	stdin io.Closer
	once  sync.Once
}

// watchdogs keeps the garbage collector from closing the pipe of a forgotten one.
var watchdogs sync.Map

func startWatchdog(script string, args ...string) (*watchdog, error) {
	cmd := exec.Command("sh", append([]string{"-c", "trap '' HUP; read -r line; " + script, "watchdog"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &watchdog{cmd: cmd, stdin: stdin}
	watchdogs.Store(w, nil)
	return w, nil
}

func (w *watchdog) id() int { return w.cmd.Process.Pid }

func (w *watchdog) fire() {
	w.once.Do(func() {
		_ = w.stdin.Close()
		_ = w.cmd.Wait()
		watchdogs.Delete(w)
	})
}

// ScratchDir makes a folder that goes when remove is called or this process
// ends. Its path is short enough to hold Unix sockets, which a test's TempDir may not be.
func ScratchDir() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp("/tmp", "bellows-")
	if err != nil {
		return "", nil, err
	}
	// The first try can race with servers that are still writing there.
	w, err := startWatchdog(`rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, w.fire, nil
}
