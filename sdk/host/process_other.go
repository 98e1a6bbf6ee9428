//go:build unix && !linux

package host

import "syscall"

// There is no death signal here, so a child watches its end of a pipe. One that
// is stopped cannot, but the kernel hangs up on a stopped group that is orphaned.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
