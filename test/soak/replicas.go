package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const release = "bellows"

// A replica is one pod of the chart's Deployment, run as a process.
type replica struct {
	*servers.Process
	name  string
	proxy *apiProxy
	// These are its addresses.
	api, webhooks, health, metrics, profiles string
	// These are its goroutine profiles after the warm-up and at the end, which show what leaked.
	firstGoroutines, goroutines []byte
	// ready says that it is among the Service's endpoints, and ending that no probe may put it back. soak.mu guards them.
	ready, ending bool
}

// installChart installs the chart, and stands in for the kubelet and for the Service's routing.
func (s *soak) installChart() {
	system := s.c.CaseIn(s, harness.CoreNamespace)
	s.service = harness.NewService(s, func() []string { return s.endpoints(func(r *replica) string { return r.api }) })
	webhooks := harness.NewService(s, func() []string { return s.endpoints(func(r *replica) string { return r.webhooks }) })
	system.Helm(servers.Helm, "install", release, harness.Path(s, "charts", "bellows"), "--namespace", system.Namespace,
		"--set", fmt.Sprintf("crds=false,ports.api=%d,ports.webhooks=%d", s.service.Port, webhooks.Port))
	// No cluster IP routes here.
	system.Object("Service", release).Patch("spec: {type: ExternalName, externalName: localhost}")

	var deployment appsv1.Deployment
	s.c.Must(system.Get(release, &deployment))
	pod := deployment.Spec.Template.Spec
	for _, name := range []string{"replica-a", "replica-b"} {
		address := func() string { return servers.Loopback(servers.Port(s)) }
		r := &replica{name: name, proxy: s.newAPIProxy(name), api: address(), webhooks: address(), health: address(), metrics: address(), profiles: address()}
		dir, probe := harness.ScratchDir(s), pod.Containers[0].ReadinessProbe
		kubeconfig, ready := filepath.Join(dir, "kubeconfig"), servers.Serving("http://"+r.health+probe.HTTPGet.Path)
		system.WriteLogin(kubeconfig, pod.ServiceAccountName, r.proxy.url, r.proxy.authority)
		r.Process = servers.Run(s, servers.Command{
			Path: harness.Binary(s, "bellows"),
			Args: slices.Concat(pod.Containers[0].Args, []string{
				"--kubeconfig", kubeconfig, "--plugin-dir", harness.Binary(s, ""), "--api-bind-address", r.api, "--webhook-bind-address", r.webhooks,
				"--health-probe-bind-address", r.health, "--metrics-bind-address", r.metrics, "--profiling-bind-address", r.profiles,
			}),
			Env: []string{"TMPDIR=" + dir, "POD_IP=127.0.0.1"}, Dir: dir, Ready: ready,
		})
		s.locked(func() { r.ready, s.replicas = true, append(s.replicas, r) })
		go s.probe(r, probe, ready)
	}
	s.c.Eventually("the API server reaches the replicas", func() error { return s.c.ServesMetrics(s.Context()) })
}

func (s *soak) endpoints(address func(*replica) string) (addresses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.replicas {
		if r.ready {
			addresses = append(addresses, address(r))
		}
	}
	return addresses
}

// probe keeps a replica among the endpoints for as long as a kubelet would, with the chart's readiness probe.
func (s *soak) probe(r *replica, probe *corev1.Probe, ready func(context.Context) error) {
	ticker := time.NewTicker(time.Duration(probe.PeriodSeconds) * time.Second)
	defer ticker.Stop()
	for failures := int32(0); s.Context().Err() == nil; <-ticker.C {
		ctx, cancel := context.WithTimeout(s.Context(), time.Duration(probe.TimeoutSeconds)*time.Second)
		err := ready(ctx)
		cancel()
		s.locked(func() {
			switch failures++; {
			case r.ending:
				failures = 0
			case err == nil:
				failures, r.ready = 0, true
			case failures >= probe.FailureThreshold && r.ready:
				r.ready = false
				// An API server that routes by endpoints sends nothing more on these.
				s.service.Disconnect(r.api)
				s.endOutage(r)
			}
		})
	}
}

// beginOutage notes that a replica cannot answer, though the Service takes it to be ready.
func (s *soak) beginOutage(r *replica, backoff bool) {
	s.locked(func() {
		s.history.Outages = append(s.history.Outages, observer.Outage{Replica: r.name, From: time.Now(), Backoff: backoff})
	})
}

// endOutage ends the replica's outage, if it has one. The caller holds soak.mu.
func (s *soak) endOutage(r *replica) {
	for i, o := range s.history.Outages {
		if o.Replica == r.name && o.To.IsZero() {
			s.history.Outages[i].To = time.Now()
		}
	}
}

// waitRenewal waits until a replica has taken or renewed the Lease after that time.
func (s *soak) waitRenewal(after time.Time) (first observer.Renewal) {
	s.c.Eventually("a replica leads", func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.IndexFunc(s.history.Renewals, func(r observer.Renewal) bool { return r.Began.After(after) && !r.Released })
		if i < 0 {
			return errors.New("nobody has written the Lease")
		}
		first = s.history.Renewals[i]
		return nil
	})
	return first
}

// roles goes by a recent renewal of the Lease.
func (s *soak) roles() (leader, standby *replica) {
	if s.waitRenewal(time.Now().Add(-2*time.Second)).Replica == s.replicas[0].name {
		return s.replicas[0], s.replicas[1]
	}
	return s.replicas[1], s.replicas[0]
}

// on makes a replica the core that the case's methods on processes refer to.
func (s *soak) on(r *replica) *harness.Case {
	s.c.Core = r.Process
	return s.c
}
