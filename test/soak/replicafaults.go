package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	// The docs say that scaling resumes this soon after the leader is stopped, after it is lost, and after an outage.
	handOverWithin, failOverWithin, resumeWithin = 3 * time.Second, 20 * time.Second, 15 * time.Second
	// A fault of up to shortFault ends before the Lease can expire. The longest let the leader's right to write lapse.
	shortFault = 11 * time.Second
	// preStop is the chart's pause between a pod's removal from the endpoints and its SIGTERM.
	preStop = 5 * time.Second
)

// A disruption begins to disturb a replica, and returns what ends that.
type disruption func(*soak, *replica, *rand.Rand) (end func())

func kill(s *soak, r *replica, _ *rand.Rand) func() {
	processes := s.on(r).Processes()
	s.beginOutage(r, false)
	r.Kill()
	s.locked(func() { // a kubelet sees that at once
		r.ready, r.ending = false, true
		s.endOutage(r)
	})
	return func() { s.restart(r, processes) }
}

func freeze(s *soak, r *replica, _ *rand.Rand) func() {
	s.beginOutage(r, true)
	r.Signal(syscall.SIGSTOP)
	return func() {
		r.Signal(syscall.SIGCONT)
		s.locked(func() { s.endOutage(r) })
		s.c.Eventually(r.name+" is ready again", func() (err error) {
			s.locked(func() { err = harness.Equal(r.ready, true) })
			return err
		})
	}
}

func cutOff(_ *soak, r *replica, random *rand.Rand) func() {
	r.proxy.cut(pick(random, true, true, false))
	return r.proxy.restore
}

// restart puts the replica among the endpoints at its first good probe, which is the earliest that a kubelet could.
func (s *soak) restart(r *replica, old []harness.Process) {
	s.c.WaitEnded(old...)
	s.c.Must(r.Start(s.Context()))
	s.locked(func() { r.ready, r.ending = true, false })
}

// untilFailover disturbs the leader until the standby has taken over, and has worked for a while.
func untilFailover(disturb disruption) func(*soak, *rand.Rand) {
	return func(s *soak, random *rand.Rand) {
		leader, _ := s.roles()
		from := time.Now()
		end := disturb(s, leader, random)
		s.stalled(observer.Stall{From: from, Due: from.Add(failOverWithin)}, s.waitSuccessor(leader, from))
		s.pause(s.randomDelay(random) / 3)
		end()
	}
}

// briefly disturbs the leader for less time than its Lease lasts. On a busy machine it may lose the Lease all the same.
func briefly(disturb disruption) func(*soak, *rand.Rand) {
	return func(s *soak, random *rand.Rand) {
		leader, _ := s.roles()
		stall := observer.Stall{From: time.Now()}
		end := disturb(s, leader, random)
		s.pause(time.Second + time.Duration(random.Int64N(int64(shortFault-time.Second))))
		ended := time.Now()
		end()
		stall.Due = ended.Add(resumeWithin)
		s.stalled(stall, s.waitRenewal(ended))
	}
}

// onStandby stalls nothing, so every rule holds throughout.
func onStandby(disturb disruption) func(*soak, *rand.Rand) {
	return func(s *soak, random *rand.Rand) {
		_, standby := s.roles()
		end := disturb(s, standby, random)
		s.pause(2 * s.randomDelay(random))
		end()
	}
}

// stopLeader ends the leader as a rollout does.
func (s *soak) stopLeader(*rand.Rand) {
	leader, _ := s.roles()
	processes := s.on(leader).Processes()
	s.locked(func() { leader.ready, leader.ending = false, true })
	s.pause(preStop)
	from := time.Now()
	leader.Stop()
	s.stalled(observer.Stall{From: from, Due: from.Add(handOverWithin)}, s.waitSuccessor(leader, from))
	s.restart(leader, processes)
}

func (s *soak) restartAPIServer(*rand.Rand) {
	stall := observer.Stall{From: time.Now(), APIServer: true}
	s.c.Cluster.APIServer.Kill()
	// A busy API server serves for minutes before it calls itself ready, and the rules apply from when it serves.
	starting, stopWaiting := context.WithCancel(s.Context())
	defer stopWaiting()
	go func() { _ = s.c.Cluster.APIServer.Start(starting) }()
	s.c.Eventually("the API server serves again", func() error { return s.c.Get(witness, &keda.ScaledObject{}) })
	stall.Due = time.Now().Add(resumeWithin)
	s.stalled(stall, s.waitRenewal(time.Now()))
}

// signalPlugin leaves it to the replica to end a frozen child, and to start the next.
func (s *soak) signalPlugin(r *replica, signal syscall.Signal) {
	child := s.on(r).Child(plugin)
	s.beginOutage(r, true)
	s.c.Signal(child, signal)
	s.c.WaitEnded(child)
	s.locked(func() { s.endOutage(r) })
}

func (s *soak) waitSuccessor(old *replica, after time.Time) observer.Renewal {
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); {
		// A renewal may have been on its way.
		next := s.waitRenewal(after)
		if next.Replica != old.name {
			return next
		}
		after = next.Began
	}
	s.Fatalf("%s still renews the Lease", old.name)
	return observer.Renewal{}
}

// stalled records a stall that lasted until a replica wrote the Lease again.
func (s *soak) stalled(stall observer.Stall, until observer.Renewal) {
	stall.To = until.Answered
	s.locked(func() {
		before := slices.IndexFunc(s.history.Renewals, func(r observer.Renewal) bool { return r.Began.After(stall.From) }) - 1
		if s.history.Renewals[before].Term < until.Term {
			stall.CoreEnded = stall.From
		}
		s.history.AddStall(stall)
	})
}
