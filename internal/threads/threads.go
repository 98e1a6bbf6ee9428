// Package threads keeps a lightly loaded process on one CPU. With more, Go wakes a
// second thread for each small request, which costs about as much as serving it.
package threads

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

const (
	lookEvery = time.Second
	// Loads are in CPUs. The gap between the two is wider than what more threads add.
	widenAbove, narrowBelow = 0.6, 0.3
	// narrowAfter is how many quiet looks in a row end a busy time.
	narrowAfter = 5
)

// Follow sets GOMAXPROCS by the load for the rest of the process's life, unless the environment sets it.
func Follow() {
	if os.Getenv("GOMAXPROCS") != "" {
		return
	}
	runtime.GOMAXPROCS(1)
	go func() {
		var now width
		spent, at := cpuTime(), time.Now()
		for range time.Tick(lookEvery) {
			spentBefore, atBefore, before := spent, at, now
			spent, at = cpuTime(), time.Now()
			switch now = now.next(float64(spent-spentBefore) / float64(at.Sub(atBefore))); {
			case now.wide == before.wide:
			case now.wide:
				runtime.SetDefaultGOMAXPROCS()
			default:
				runtime.GOMAXPROCS(1)
			}
		}
	}()
}

type width struct {
	wide       bool
	quietLooks int
}

func (w width) next(load float64) width {
	switch {
	case load > widenAbove, w.wide && load >= narrowBelow:
		return width{wide: true}
	case w.wide && w.quietLooks+1 < narrowAfter:
		return width{wide: true, quietLooks: w.quietLooks + 1}
	}
	return width{}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // only a bad argument fails
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
