package main

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/bellows-autoscaler/bellows/core/api/crds"
	httpcrds "github.com/bellows-autoscaler/bellows/http/api/crds"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const proxyReplicas = 3

type proxyReplica struct {
	*harness.HTTPProxy
	name  string
	ready bool
}

func httpCRDs(script *harness.Script) []*apiextensionsv1.CustomResourceDefinition {
	definitions, err := crds.Read(httpcrds.Files)
	if err != nil {
		script.Fatalf("%v", err)
	}
	return definitions
}

// startProxies returns an address that leads to the scaler of a ready replica, as a Service would.
func (s *httpSoak) startProxies() string {
	scaler := servers.Loopback(harness.NewService(s, s.readyScalers).Port)
	for i := range proxyReplicas {
		p := &proxyReplica{name: fmt.Sprint("proxy-", i)}
		p.HTTPProxy = s.c.StartHTTP("--replica-service", s.c.Namespace+"/proxies", "--scaler-address", scaler, "--shutdown-delay", s.lag.String())
		s.mu.Lock()
		s.proxies = append(s.proxies, p)
		s.mu.Unlock()
		s.setReady(p, true)
	}
	return scaler
}

func (s *httpSoak) readyScalers() (addresses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.proxies {
		if p.ready {
			addresses = append(addresses, p.Scaler)
		}
	}
	return addresses
}

// readyProxy returns the first that is ready, counting from a turn. Only one is down at a time.
func (s *httpSoak) readyProxy(turn int) *proxyReplica {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.proxies[turn%len(s.proxies)].ready {
		turn++
	}
	return s.proxies[turn%len(s.proxies)]
}

func (s *httpSoak) setReady(p *proxyReplica, ready bool) {
	s.c.Apply(harness.EndpointSlice(p.name, "proxies", "admin", p.Admin, ready))
	s.mu.Lock()
	defer s.mu.Unlock()
	p.ready = ready
}

var httpFaults = []struct {
	name   string
	inject func(*httpSoak, *rand.Rand)
}{
	{"killing a proxy", func(s *httpSoak, random *rand.Rand) {
		p := pick(random, s.proxies...)
		s.kill(p.name, p.Kill)
		sleep(s.Context(), time.Second) // until a kubelet would notice
		s.restart(p)
	}},
	{"restarting each proxy in turn", func(s *httpSoak, _ *rand.Rand) {
		for _, p := range s.proxies {
			p.Signal(syscall.SIGTERM)
			s.restart(p)
		}
	}},
	{"freezing a proxy", func(s *httpSoak, random *rand.Rand) {
		p := pick(random, s.proxies...)
		p.Signal(syscall.SIGSTOP)
		defer p.Signal(syscall.SIGCONT)
		// A request that it takes now cannot be counted, so this ends within the lag.
		sleep(s.Context(), 4*time.Second)
	}},
	{"killing pods", func(s *httpSoak, random *rand.Rand) {
		for range 1 + len(s.services)/2 {
			service := pick(random, s.services...)
			s.kill(service, func() { s.pods.Kill(service) })
		}
	}},
	{"killing the core", func(s *httpSoak, _ *rand.Rand) {
		s.c.Core.Kill()
		s.c.Must(s.c.Core.Start(s.Context()))
	}},
}

func (s *httpSoak) kill(victim string, kill func()) {
	from := time.Now()
	kill()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.traffic.Kills = append(s.traffic.Kills, observer.Kill{Victim: victim, From: from, To: time.Now()})
}

// restart starts a proxy again once it has ended.
func (s *httpSoak) restart(p *proxyReplica) {
	s.setReady(p, false)
	s.c.Eventually(p.name+" has ended", func() error { return harness.Equal(p.Running(), false) })
	s.c.Must(p.Start(s.Context()))
	s.setReady(p, true)
}

// injectFaults goes through the faults in shuffled rounds, and finishes the first however short the soak is.
func (s *httpSoak) injectFaults() {
	random, began := rand.New(rand.NewPCG(s.seed, faultsStream)), time.Now()
	for round := 0; ; round++ {
		for _, i := range random.Perm(len(httpFaults)) {
			if s.c.Must(s.Context().Err()); round > 0 && time.Since(began) > s.duration {
				return
			}
			sleep(s.Context(), 2*time.Second+time.Duration(random.Int64N(int64(4*time.Second))))
			s.progress("%s", httpFaults[i].name)
			httpFaults[i].inject(s, random)
		}
	}
}
