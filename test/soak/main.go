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
	"path/filepath"
	"time"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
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
	flag.StringVar(&o.part, "part", "", "run only this part: core or http")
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
	if o.part != "" && o.part != "core" && o.part != "http" {
		return fmt.Errorf("there is no part %q; choose core or http", o.part)
	}
	var coreErr, httpErr error
	if o.part != "http" {
		coreErr = harness.RunScript(ctx, "soak", func(script *harness.Script) {
			s := newSoak(script, o)
			h := s.run()
			if err := judge(out, h); err != nil {
				script.Fatalf("%v", errors.Join(err, save(out, h, s.replicas...)))
			}
		})
	}
	if o.part != "core" && ctx.Err() == nil {
		httpErr = harness.RunScript(ctx, "soak of HTTP", func(script *harness.Script) {
			traffic := newHTTPSoak(script, o).run()
			if err := judgeTraffic(out, traffic); err != nil {
				script.Fatalf("%v", errors.Join(err, save(out, traffic)))
			}
		})
	}
	return errors.Join(coreErr, httpErr)
}

// save keeps a history and the replicas' logs for whoever has to find the cause.
func save(out io.Writer, h any, replicas ...*replica) error {
	dir, err := os.MkdirTemp("", "bellows-soak-")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nAll that was recorded is in %s\n", dir)
	history, err := json.Marshal(h)
	errs := []error{err, os.WriteFile(filepath.Join(dir, "history.json"), history, 0o600)}
	for _, r := range replicas {
		for suffix, text := range map[string][]byte{".log": []byte(r.Log()), "-goroutines-before.txt": r.firstGoroutines, "-goroutines-after.txt": r.goroutines} {
			errs = append(errs, os.WriteFile(filepath.Join(dir, r.name+suffix), text, 0o600))
		}
	}
	return errors.Join(errs...)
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
	fmt.Fprintf(out, "\nSeen: %d steps, %d changes of Jobs, %d outages, %d events. Settled after %s.\nBefore: %+v\nAfter:  %+v\nStandby before: %+v\nStandby after:  %+v\n\n",
		steps, jobs, outages, events, observer.SettledAfter(h).Round(100*time.Millisecond), h.Before, h.After, h.StandbyBefore, h.StandbyAfter)

	var followed, removed, budgeted int
	for _, f := range h.Followers {
		followed += len(f.Counts) - 1
	}
	for _, p := range h.Pools {
		removed += len(p.Removed)
	}
	for _, b := range h.Budgets {
		for _, member := range b.Members {
			budgeted += len(member.Counts) - 1
		}
	}
	fmt.Fprintf(out, "Followers took %d steps and members of budgets %d. Pools lost %d pods, and %d windows began.\n", followed, budgeted, removed, len(h.Windows))
	printElections(out, h)

	broken := 0
	for _, rule := range observer.Rules {
		broken += printRule(out, rule.Name, rule.Check(h))
	}
	switch {
	case broken > 0:
		return fmt.Errorf("%d of %d rules were broken", broken, len(observer.Rules))
	case min(steps, jobs, outages, events, followed, removed, budgeted, len(h.Windows), len(h.Writes), h.Reads) == 0:
		return errors.New("too little happened for the rules to say anything")
	}
	return nil
}

func printElections(out io.Writer, h *observer.History) {
	terms := map[int]bool{}
	for _, r := range h.Renewals {
		terms[r.Term] = true
	}
	var stalled, slow time.Duration
	for _, s := range h.Stalls {
		if s.Slow {
			slow += s.To.Sub(s.From)
		} else {
			stalled += s.To.Sub(s.From)
		}
	}
	fmt.Fprintf(out, "The replicas made %d writes in %d terms. Of %d metric reads, %d failed, which only an outage may cause. The sink got %d of %d types of event.\n",
		len(h.Writes), len(terms), h.Reads, len(h.FailedReads), len(h.Heard), len(eventing.EventTypes()))
	fmt.Fprintf(out, "Left out of the rules' times: %s in which nobody could lead, and %s in which the machine was too busy.\n\n", stalled.Round(time.Second), slow.Round(time.Second))
}

// printRule returns 1 if the rule was broken, and else 0.
func printRule(out io.Writer, name string, found []string) int {
	if len(found) == 0 {
		fmt.Fprintf(out, "held    %s\n", name)
		return 0
	}
	fmt.Fprintf(out, "BROKEN  %s (%d times)\n", name, len(found))
	for _, line := range found[:min(len(found), shownFindings)] {
		fmt.Fprintf(out, "          %s\n", line)
	}
	return 1
}

func judgeTraffic(out io.Writer, t *observer.Traffic) error {
	var held, cut, sleeps, broken int
	for _, r := range t.Requests {
		if r.Held {
			held++
		}
		if !r.Answered() {
			cut++
		}
	}
	for _, times := range t.Sleeps {
		sleeps += len(times)
	}
	fmt.Fprintf(out, "\nSeen: %d requests, of which %d were held and %d cut off; %d sleeps, %d kills.\n\n", len(t.Requests), held, cut, sleeps, len(t.Kills))
	for _, rule := range observer.TrafficRules {
		broken += printRule(out, rule.Name, rule.Check(t))
	}
	switch {
	case broken > 0:
		return fmt.Errorf("%d of %d rules for HTTP were broken", broken, len(observer.TrafficRules))
	case min(held, sleeps, len(t.Kills)) == 0:
		return errors.New("too little happened for the rules for HTTP to say anything")
	}
	return nil
}
