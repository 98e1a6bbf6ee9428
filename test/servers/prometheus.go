package servers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	prometheus = Declare(&Program{
		Name: "prometheus", AnyVersion: true, Probe: []string{"--version"},
		Sources: []Source{Debian("prometheus"), Conda("prometheus=2.34.0")},
		Hint:    "put prometheus on PATH (brew install prometheus), or install micromamba",
	})
	victoriaMetrics = Declare(&Program{
		Name: "victoria-metrics", AnyVersion: true, Probe: []string{"-version"},
		Sources: []Source{Debian("victoria-metrics")},
		Hint:    "put victoria-metrics on PATH (brew install victoriametrics)",
	})
)

// Metrics is a real server with Prometheus' query API. It scrapes gauges that the test sets.
type Metrics struct {
	*Process
	// URL is what a trigger's serverAddress takes.
	URL string

	mu     sync.Mutex
	gauges map[string]float64
}

// Prometheus starts a Prometheus. Its first scrape comes about five seconds later.
func Prometheus(t T) *Metrics {
	t.Helper()
	return startMetrics(t, prometheus, "/-/ready", func(address string) []string {
		return []string{"--config.file=scrape.yaml", "--storage.tsdb.path=data", "--web.listen-address=" + address}
	})
}

// VictoriaMetrics starts a single-node VictoriaMetrics whose queries see the present.
// A new series takes up to ten seconds to show.
func VictoriaMetrics(t T) *Metrics {
	t.Helper()
	return startMetrics(t, victoriaMetrics, "/health", func(address string) []string {
		return []string{
			"-promscrape.config=scrape.yaml", "-storageDataPath=data", "-httpListenAddr=" + address,
			"-search.latencyOffset=1s", "-search.disableCache",
		}
	})
}

const scrapeConfig = `scrape_configs:
- job_name: test
  scrape_interval: 1s
  honor_labels: true
  static_configs:
  - targets: [%q]
`

func startMetrics(t T, program *Program, readyPath string, args func(address string) []string) *Metrics {
	t.Helper()
	path, dir, address := Require(t, program), t.TempDir(), Loopback(Port(t))
	m := &Metrics{URL: "http://" + address, gauges: map[string]float64{}}
	exporter := httptest.NewServer(http.HandlerFunc(m.export))
	t.Cleanup(exporter.Close)
	config := fmt.Appendf(nil, scrapeConfig, exporter.Listener.Addr())
	if err := os.WriteFile(filepath.Join(dir, "scrape.yaml"), config, 0o644); err != nil {
		t.Fatalf("%v", err)
	}
	m.Process = Run(t, Command{Path: path, Args: args(address), Dir: dir, Ready: Serving(m.URL + readyPath)})
	return m
}

func (m *Metrics) export(w http.ResponseWriter, _ *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for series, value := range m.gauges {
		_, _ = fmt.Fprintln(w, series, value)
	}
}

// Set gives a series, such as `jobs{queue="a"}`, a value, and waits until a query returns it.
func (m *Metrics) Set(t T, series string, value float64) {
	t.Helper()
	m.mu.Lock()
	m.gauges[series] = value
	m.mu.Unlock()
	m.await(t, fmt.Sprintf("%s == %s", series, strconv.FormatFloat(value, 'f', -1, 64)))
}

// Delete stops exporting a series, and waits until a query no longer finds it.
func (m *Metrics) Delete(t T, series string) {
	t.Helper()
	m.mu.Lock()
	delete(m.gauges, series)
	m.mu.Unlock()
	m.await(t, fmt.Sprintf("absent(%s)", series))
}

// await waits until the query has a result.
func (m *Metrics) await(t T, query string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		body, err := get(t.Context(), m.URL+"/api/v1/query?query="+url.QueryEscape(query))
		if strings.Contains(string(body), `"value":`) {
			return
		}
		if time.Since(start) > time.Minute || t.Context().Err() != nil {
			t.Fatalf("%s never had a result for %s; the last answer was %q, error %v", m.name(), query, body, err)
		}
	}
}
