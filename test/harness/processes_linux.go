package harness

import (
	"time"

	"github.com/prometheus/procfs"
)

// liveProcesses leaves out zombies, which in a container may have nobody to reap them.
func liveProcesses() ([]Process, error) {
	all, err := procfs.AllProcs()
	var live []Process
	for _, proc := range all {
		stat, statErr := proc.Stat()
		// The name in stat is cut to 15 bytes.
		command, _ := proc.CmdLine()
		if statErr == nil && stat.State != "Z" && len(command) > 0 {
			live = append(live, Process{
				PID: proc.PID, parent: stat.PPID, Name: command[0],
				ResidentBytes: stat.ResidentMemory(), CPU: time.Duration(stat.CPUTime() * float64(time.Second)),
			})
		}
	}
	return live, err
}
