package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	// waitLimit is how long a state that is overdue is still waited for, so that late is told from never.
	waitLimit = 2 * time.Minute
	// steadyFor is how long every count must stay right before it is taken to have settled.
	steadyFor = 3 * time.Second
	// hpaReadsPerSecond sets the HPA controller's period, so that the control plane fits two cores.
	hpaReadsPerSecond = 25
)

type options struct {
	duration time.Duration
	seed     uint64
	size     int
	// part is core or http, or empty for both.
	part string
	// lag and settleWithin are the observer's.
	lag, settleWithin time.Duration
}

// A soak is one run. Only the goroutine that runs it may call the methods of c.
type soak struct {
	*harness.Script
	options
	// neighbour is a second namespace, with the other members of the cluster's budget.
	c, neighbour *harness.Case
	sources      []*harness.Source
	sink         *harness.Receiver
	replicas     []*replica
	// service leads to the replicas' metrics API.
	service *harness.Service
	scripts []script

	// mu guards the history, and what the sources answer.
	mu      sync.Mutex
	history observer.History
	objects map[string]*observer.Object
	// counted are the followers, the pools, and the objects under a schedule or a budget. They are never edited.
	counted map[string]*observer.Object
	pools   []*pool
	queries []*query
	// tokens are what the sources accept, by login.
	tokens  [logins]string
	running map[string]*job
	// disturbed is set while the load and the faults go on.
	disturbed bool
}

func newSoak(script *harness.Script, o options) *soak {
	s := &soak{
		Script: script, options: o,
		history: observer.History{Lag: o.lag, SettleWithin: o.settleWithin},
		objects: map[string]*observer.Object{}, running: map[string]*job{}, counted: map[string]*observer.Object{},
	}
	s.progress("seed %d, %d objects, %s of faults; starting the control plane", o.seed, o.size, o.duration)
	s.c = harness.Start(script, harness.Options{
		NoPods:      true,
		ReplicaSets: true,
		HPAPeriod:   max(pollingInterval, time.Duration(o.size)*time.Second/2/hpaReadsPerSecond),
		NoCore:      true,
	}).NewCase(script)
	s.neighbour = s.c.NewCase(script)
	s.installChart()
	s.sources, s.sink = []*harness.Source{harness.NewSource(script), harness.NewSource(script)}, harness.NewReceiver(script)
	s.subscribe()
	s.createLogins()
	return s
}

func (s *soak) run() *observer.History {
	h := &s.history
	s.warmUp()

	watching, stopWatching := context.WithCancel(s.Context())
	defer stopWatching()
	var watches sync.WaitGroup
	s.progress("creating the objects")
	// A status that the watch missed would make its event look invented.
	s.watch(watching, &watches)
	watches.Go(func() { s.noteSlowness(watching) })
	objects := s.createObjects("app", s.size)
	s.locked(func() { h.Objects = objects })
	s.createFollowers()
	s.createPools()
	s.createLimited()
	s.createScripts()
	watches.Go(func() { s.finishJobs(watching) })
	s.waitSettled()
	reading, stopReading := context.WithCancel(watching)
	defer stopReading()
	var readers sync.WaitGroup
	s.readMetrics(reading, &readers)

	// The tenant stays until the counts have settled again, so any harm that it does breaks a rule.
	removeTenant := s.addCarelessTenant()
	s.locked(func() { s.disturbed = true })
	removeSchedule := s.addSchedule()
	waitScripts := s.disturb()
	removeSchedule()
	s.progress("the last fault is over")
	s.locked(func() { s.disturbed, h.Calm = false, time.Now() })
	s.waitSettled()
	s.c.Must(waitScripts())
	stopReading()
	readers.Wait()
	s.locked(func() { h.Deleting = time.Now() })

	s.progress("deleting the objects")
	removeTenant()
	s.deleteObjects()
	stopWatching()
	watches.Wait()
	var final observer.History
	s.waitUntil(func() bool {
		// The replicas' proxies go on recording.
		s.locked(func() { final = *h })
		s.collectEvents(&final)
		final.After, final.StandbyAfter = s.resources()
		return len(observer.Events(&final)) == 0 && len(observer.Leaks(&final)) == 0
	})
	return &final
}

// warmUp takes the starting level once the replicas have set up all that they set up on first use.
// Each leads once, because a replica keeps the watches that it started as the leader.
func (s *soak) warmUp() {
	s.progress("warming up")
	s.warmUpLeader("first")
	leader, _ := s.roles()
	resume := freeze(s, leader, nil)
	s.waitSuccessor(leader, time.Now())
	resume()
	s.warmUpLeader("second")
	s.history.Before, s.history.StandbyBefore = s.resources()
}

// warmUpLeader creates an object of each class, with names that begin with prefix, and deletes them again.
func (s *soak) warmUpLeader(prefix string) {
	// The first namespaceSelector starts the watch on namespaces.
	s.c.Apply(fmt.Sprintf(budgetManifest, "ClusterScalingBudget", budgetCapacity, "namespaceSelector: {matchLabels: {budget: $NAME}}"), "$NAME", prefix)
	s.c.Object("ClusterScalingBudget", prefix).WaitReady()
	for _, o := range s.createObjects(prefix, len(classes)) {
		s.handle(o).WaitReady()
	}
	s.deleteObjects()
	for _, r := range s.replicas {
		s.c.Eventually(r.name+" has no child", func() error { return harness.Equal(len(s.on(r).Processes()), 1) })
	}
	s.locked(func() { s.objects, s.queries = map[string]*observer.Object{}, nil })
}

// disturb has the load, the edits and the faults go on side by side, each with its own random numbers.
// The scripts may still be finishing their rounds when it returns.
func (s *soak) disturb() (waitScripts func() error) {
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	var background errgroup.Group
	// Each object's load changes about once in this time, at no more than ten a second in all.
	turn := max(10*time.Second, time.Duration(s.size)*time.Second/10) / time.Duration(s.size)
	for i, routine := range []struct {
		every time.Duration
		do    func(*rand.Rand) error
	}{
		{turn, s.changeLoad},
		{4 * turn, s.breakQuery},
		{4 * turn, s.edit},
		{15 * time.Second, s.rotateSecret},
		{8 * time.Second, s.breakSink},
		{4 * time.Second / time.Duration(s.extras()), s.disturbPool},
	} {
		random := s.newRand(uint64(i))
		background.Go(func() error {
			for sleep(ctx, routine.every/2+time.Duration(random.Int64N(int64(routine.every)))) {
				if err := routine.do(random); err != nil {
					return err
				}
			}
			return nil
		})
	}
	waitScripts = s.runScripts(ctx)
	s.injectFaults()
	stop()
	s.c.Must(background.Wait())
	s.sink.Gate(nil)
	s.locked(func() {
		for _, q := range s.queries {
			q.brokenUntil = time.Time{}
		}
	})
	return waitScripts
}

func (s *soak) newRand(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(s.seed, stream)) }

func (s *soak) waitSettled() {
	unsettledAt := time.Now()
	s.waitUntil(func() bool {
		s.locked(func() {
			if !observer.Settled(&s.history) {
				unsettledAt = time.Now()
			}
		})
		return time.Since(unsettledAt) > steadyFor
	})
}

// waitUntil gives up in silence: it is for the observer to say what is wrong.
func (s *soak) waitUntil(done func() bool) {
	for began := time.Now(); !done() && time.Since(began) < waitLimit; {
		s.pause(500 * time.Millisecond)
	}
}

func (s *soak) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *soak) pause(d time.Duration) {
	if !sleep(s.Context(), d) {
		s.Fatalf("%v", s.Context().Err())
	}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *soak) progress(format string, args ...any) {
	s.Logf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }
