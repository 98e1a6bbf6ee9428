package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	// witness is a ScaledObject whose source never fails and whose load never changes.
	witness     = "witness"
	witnessLoad = 30
	readEvery   = 250 * time.Millisecond
)

// readMetrics keeps asking for the witness' metric, through the API server and from each ready replica, until ctx ends.
func (s *soak) readMetrics(ctx context.Context, readers *sync.WaitGroup) {
	s.c.ScaledObject(s.c.Deployment(witness, witnessLoad/threshold), fmt.Sprintf("spec: {pollingInterval: %.0f}", pollingInterval.Seconds()),
		harness.NewSource(s).Query(witness).Set(witnessLoad).Trigger(threshold)).WaitReady()
	path := "/apis/external.metrics.k8s.io/v1beta1/namespaces/" + s.c.Namespace + "/s0-prometheus?labelSelector=scaledobject.keda.sh/name=" + witness

	start := func(name, url string, client *http.Client, up func() bool) {
		s.c.Eventually("the metric can be read at "+url, func() error { return s.readMetric(client, url+path) })
		readers.Go(func() {
			defer client.CloseIdleConnections()
			for sleep(ctx, readEvery) {
				var ready bool
				if s.locked(func() { ready = up() }); !ready {
					continue
				}
				began := time.Now()
				err := s.readMetric(client, url+path)
				s.locked(func() {
					if s.history.Reads++; err != nil {
						s.history.FailedReads = append(s.history.FailedReads, observer.FailedRead{Replica: name, Began: began, Ended: time.Now(), Error: err.Error()})
					}
				})
			}
		})
	}
	start("", s.c.Cluster.Config.Host, s.adminClient(false), func() bool { return true })
	for _, r := range s.replicas {
		start(r.name, "https://"+r.api, s.adminClient(true), func() bool { return r.ready })
	}
}

// adminClient has connections of its own. The API server is what checks the replicas' certificate.
func (s *soak) adminClient(toReplica bool) *http.Client {
	config, err := rest.TLSConfigFor(s.c.Cluster.Config)
	s.c.Must(err)
	config.InsecureSkipVerify = toReplica
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config}, Timeout: 2 * s.lag}
}

func (s *soak) readMetric(client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(body), fmt.Sprintf(`"value":"%d"`, witnessLoad)) {
		return fmt.Errorf("%s: %.400s", response.Status, strings.TrimSpace(string(body)))
	}
	return err
}
