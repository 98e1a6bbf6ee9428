package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A writeSpy stands between one process and the API server, and records all but its reads.
type writeSpy struct {
	kubeconfig string

	mu   sync.Mutex
	seen []string
}

func newWriteSpy(t *testing.T, c *harness.Case, login *rest.Config) *writeSpy {
	t.Helper()
	target, err := url.Parse(login.Host)
	c.Must(err)
	transport, err := rest.TransportFor(login)
	c.Must(err)
	s := &writeSpy{}
	s.kubeconfig = serveAsAPIServer(t, c, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			s.mu.Lock()
			defer s.mu.Unlock()
			if r.In.Method != http.MethodGet {
				s.seen = append(s.seen, r.In.Method+" "+r.In.URL.Path)
			}
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	})
	return s
}

// take returns the requests since it was last called, less those that name any of the exceptions.
func (s *writeSpy) take(exceptions ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := slices.DeleteFunc(s.seen, func(request string) bool {
		return slices.ContainsFunc(exceptions, func(part string) bool { return strings.Contains(request, part) })
	})
	s.seen = nil
	return strings.Join(seen, ", ")
}

// servingFiles returns a directory for --cert-dir, and the authority behind it.
func servingFiles(t *testing.T, c *harness.Case) (dir string, authority []byte) {
	t.Helper()
	issuer, dir := servers.NewAuthority(), t.TempDir()
	pair := issuer.Issue("bellows")
	c.Must(os.WriteFile(filepath.Join(dir, "tls.crt"), pair.Cert, 0o600))
	c.Must(os.WriteFile(filepath.Join(dir, "tls.key"), pair.Key, 0o600))
	return dir, issuer.Cert
}

// metricReader returns a function that reads the metric of the ScaledObject web straight from a replica.
func metricReader(c *harness.Case, r replica, authority []byte) func(context.Context) error {
	config := rest.CopyConfig(c.Cluster.Config)
	config.CAFile, config.CAData = "", authority
	client, err := rest.HTTPClientFor(config)
	c.Must(err)
	address := "https://" + r.api + externalMetricsPath + "/namespaces/" + c.Namespace + "/s0-prometheus?labelSelector=scaledobject.keda.sh/name=web"
	return func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK || strings.Contains(string(body), `"value":"0"`) {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		return nil
	}
}

// keepReading reads ten times a second from the first good answer until stop, and fails the test at a bad one.
func keepReading(t *testing.T, c *harness.Case, read func(context.Context) error) (stop func()) {
	t.Helper()
	c.Eventually("the replica serves the metric", func() error { return read(t.Context()) })
	ctx, cancel := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	reading.Go(func() {
		for ticker := time.NewTicker(100 * time.Millisecond); ctx.Err() == nil; <-ticker.C {
			if err := read(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("a metric read failed: %v", err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		reading.Wait()
	}
	t.Cleanup(stop)
	return stop
}
