package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

// A scenario measures one situation. Each has a file of its own, which calls register.
type scenario struct {
	name string
	// about is one line that says what is set up, and what the size counts.
	about string
	// size is the default, and tiny is the size at which the tests run it.
	size, tiny int
	run        func(*bench)
}

var scenarios []scenario

func register(s scenario) {
	scenarios = append(scenarios, s)
	slices.SortFunc(scenarios, func(a, b scenario) int { return cmp.Compare(a.name, b.name) })
}

// choose returns the scenarios in a comma-separated list, or all of them.
func choose(names string) ([]scenario, error) {
	if names == "" {
		return scenarios, nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == strings.TrimSpace(name) })
		if i < 0 {
			var known strings.Builder
			for _, s := range scenarios {
				fmt.Fprintf(&known, "\n  %-12s %s", s.name, s.about)
			}
			return nil, fmt.Errorf("there is no scenario %q; choose from:%s", name, &known)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

// A bench is one run of a scenario.
type bench struct {
	*harness.Script
	size int
	// rehearsal says that only the scenario's code is being tested, so waits are cut short.
	rehearsal bool

	started time.Time
	figures []figure
}

func (s scenario) measure(ctx context.Context, size int, rehearsal bool) result {
	b := &bench{size: size, rehearsal: rehearsal, started: time.Now()}
	err := harness.RunScript(ctx, s.name, func(script *harness.Script) {
		b.Script = script
		b.progress("%s; size %d", s.about, size)
		s.run(b)
	})
	r := result{Scenario: s.name, Size: size, Figures: b.figures}
	if err != nil {
		r.Error = err.Error()
	}
	return r
}

// start runs an install of the scenario's own, with Kubernetes' default HPA period.
func (b *bench) start(options harness.Options) *harness.Case {
	if !b.rehearsal {
		options.HPAPeriod = cmp.Or(options.HPAPeriod, 15*time.Second)
	}
	b.progress("starting the control plane")
	return harness.Start(b, options).NewCase(b)
}

// wait lets time pass that is part of the scenario's method.
func (b *bench) wait(duration time.Duration, why string) {
	if b.rehearsal {
		duration = min(duration, time.Second)
	}
	b.progress("waiting %s %s", duration, why)
	select {
	case <-time.After(duration):
	case <-b.Context().Done():
		b.Fatalf("%v", b.Context().Err())
	}
}

func (b *bench) progress(format string, args ...any) {
	b.Logf("[%s %3.0fs] %s", b.Name(), time.Since(b.started).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) report(f figure) { b.figures = append(b.figures, f) }

// residentMiB is the memory of the core and its children together.
func residentMiB(c *harness.Case) float64 {
	total := 0
	for _, process := range c.Processes() {
		total += process.ResidentBytes
	}
	return float64(total) / (1 << 20)
}
