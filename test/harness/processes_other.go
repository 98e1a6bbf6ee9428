//go:build !linux

package harness

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

func liveProcesses() ([]Process, error) {
	table, err := exec.Command("ps", "-A", "-o", "state=,pid=,ppid=,rss=,time=,comm=").Output()
	if err != nil {
		return nil, err
	}
	var live []Process
	for line := range strings.Lines(string(table)) {
		var (
			p                 Process
			state, name       string
			kibibytes, minute int
			second            float64
		)
		if _, err := fmt.Sscanf(line, "%s %d %d %d %d:%f %s", &state, &p.PID, &p.parent, &kibibytes, &minute, &second, &name); err != nil {
			return nil, fmt.Errorf("ps printed %q: %w", line, err)
		}
		// The name may go on after a space.
		p.Name = strings.TrimSpace(line[strings.Index(line, " "+name):])
		p.ResidentBytes, p.CPU = kibibytes*1024, time.Duration((float64(minute)*60+second)*float64(time.Second))
		if state[0] != 'Z' {
			live = append(live, p)
		}
	}
	return live, nil
}
