// Command soak runs the built binaries under load and faults, and fails if an
// observer finds a promise broken.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// shownFindings bounds the lines that are printed for one rule.
const shownFindings = 15

func main() {
	o := options{lag: 5 * time.Second, settleWithin: 30*time.Second + cooldown}
	flag.DurationVar(&o.duration, "duration", 10*time.Minute, "how long the faults go on")
	flag.Uint64Var(&o.seed, "seed", 0, "seed of the load, edits and faults (default a random one)")
	flag.IntVar(&o.size, "size", 300, "number of objects")
	flag.Parse()
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e6)
	}
	if err := harness.RunProgram(func(ctx context.Context) error { return run(ctx, o, os.Stdout) }); err != nil {
		fmt.Fprintf(os.Stderr, "soak: %v\nTo repeat it: make soak DURATION=%s SEED=%d SIZE=%d\n", err, o.duration, o.seed, o.size)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	if o.size < len(classes) {
		return fmt.Errorf("the size must be at least %d, for one object of each class", len(classes))
	}
	return harness.RunScript(ctx, "soak", func(script *harness.Script) {
		h := newSoak(script, o).run()
		if err := judge(out, h); err != nil {
			script.Fatalf("%v", errors.Join(err, save(out, h)))
		}
	})
}

// save keeps a history for whoever has to find the cause.
func save(out io.Writer, h *observer.History) error {
	file, err := os.CreateTemp("", "bellows-soak-*.json")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe whole history is in %s\n", file.Name())
	return errors.Join(json.NewEncoder(file).Encode(h), file.Close())
}

func judge(out io.Writer, h *observer.History) error {
	var steps, jobs, events, outages int
	for _, o := range h.Objects {
		steps, jobs, events = steps+max(len(o.Counts)-1, 0), jobs+len(o.Jobs), events+len(o.Events)
		for i, status := range o.Statuses {
			if i > 0 && status.Ready == "False" && o.Statuses[i-1].Ready != "False" {
				outages++
			}
		}
	}
	fmt.Fprintf(out, "\nSeen: %d steps, %d changes of Jobs, %d outages, %d events. Settled after %s.\nBefore: %+v\nAfter:  %+v\n\n",
		steps, jobs, outages, events, observer.SettledAfter(h).Round(100*time.Millisecond), h.Before, h.After)

	broken := 0
	for _, rule := range observer.Rules {
		found := rule.Check(h)
		if len(found) == 0 {
			fmt.Fprintf(out, "held    %s\n", rule.Name)
			continue
		}
		broken++
		fmt.Fprintf(out, "BROKEN  %s (%d times)\n", rule.Name, len(found))
		for _, line := range found[:min(len(found), shownFindings)] {
			fmt.Fprintf(out, "          %s\n", line)
		}
	}
	switch {
	case broken > 0:
		return fmt.Errorf("%d of %d rules were broken", broken, len(observer.Rules))
	case min(steps, jobs, outages, events) == 0:
		return errors.New("too little happened for the rules to say anything")
	}
	return nil
}
