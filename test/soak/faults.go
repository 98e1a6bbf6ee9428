package main

import (
	"math/rand/v2"
	"net/http"
	"syscall"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
)

const (
	plugin = "bellows-scaler-prometheus"
	// apiServerRest is the time after which Kubernetes' informers forget their backoff.
	apiServerRest  = 2 * time.Minute
	everyFaultFrom = time.Minute

	faultsStream = 101
)

// A fault returns once it is over.
type fault struct {
	name   string
	inject func(*soak, *rand.Rand)
	// endsCore faults are kept out of the last third, since a new core has no leak.
	endsCore bool
	// long faults are left out of a soak that is shorter than everyFaultFrom.
	long bool
	// rest is the least time between two of them.
	rest time.Duration
}

var faults = []fault{
	{name: "killing the leader's plugin", inject: func(s *soak, _ *rand.Rand) {
		leader, _ := s.roles()
		s.signalPlugin(leader, syscall.SIGKILL)
	}},
	{name: "freezing a replica's plugin", inject: func(s *soak, random *rand.Rand) { s.signalPlugin(pick(random, s.replicas...), syscall.SIGSTOP) }},
	{name: "stopping the leader", endsCore: true, inject: (*soak).stopLeader},
	{name: "killing the leader", endsCore: true, long: true, inject: untilFailover(kill)},
	{name: "freezing the leader until it is replaced", inject: untilFailover(freeze)},
	{name: "freezing the leader briefly", long: true, inject: briefly(freeze)},
	{name: "cutting the leader off until it is replaced", long: true, inject: untilFailover(cutOff)},
	{name: "cutting the leader off briefly", long: true, inject: briefly(cutOff)},
	{name: "killing the standby", endsCore: true, long: true, inject: onStandby(kill)},
	{name: "freezing the standby", long: true, inject: onStandby(freeze)},
	{name: "cutting the standby off", inject: onStandby(cutOff)},
	{name: "killing the API server", rest: apiServerRest, inject: (*soak).restartAPIServer},
	{name: "stopping a source", inject: func(s *soak, random *rand.Rand) {
		source := pick(random, s.sources...)
		source.Stop()
		s.pause(s.randomDelay(random))
		source.Start()
	}},
	{name: "stopping the sink", inject: func(s *soak, random *rand.Rand) {
		s.sink.Stop()
		s.pause(s.randomDelay(random))
		s.sink.Start()
	}},
}

// injectFaults goes through the faults in shuffled rounds. The first round is
// finished however short the soak is.
func (s *soak) injectFaults() {
	random, began := s.newRand(faultsStream), time.Now()
	lastAt := make([]time.Time, len(faults))
	for {
		for _, i := range random.Perm(len(faults)) {
			f, again, elapsed := faults[i], !lastAt[i].IsZero(), time.Since(began)
			switch {
			case f.long && s.duration < everyFaultFrom:
				continue
			case again && elapsed > s.duration:
				return
			case again && (time.Since(lastAt[i]) < f.rest || (f.endsCore && elapsed > s.duration*2/3)):
				continue
			}
			s.pause(s.randomDelay(random))
			s.progress("%s", f.name)
			f.inject(s, random)
			lastAt[i] = time.Now()
		}
	}
}

// randomDelay is up to a twelfth of a short soak, and up to 12 s of a long one.
func (s *soak) randomDelay(random *rand.Rand) time.Duration {
	longest := min(s.duration/12, 12*time.Second)
	return time.Duration(float64(longest) * (1 + 2*random.Float64()) / 3)
}

// breakSink has the sink hang, refuse or work until the next call.
func (s *soak) breakSink(random *rand.Rand) error {
	hang := func(r *http.Request, _ *event.Event) int {
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	}
	refuse := func(*http.Request, *event.Event) int { return http.StatusServiceUnavailable }
	s.sink.Gate(pick(random, hang, refuse, nil, nil, nil))
	return nil
}
