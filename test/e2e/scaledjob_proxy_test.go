package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

const jobWatchDelay = 5 * time.Second

// A jobProxy stands between the core and the test's API server, and makes the watch of Jobs late.
type jobProxy struct {
	forward http.Handler
	// faults holds a handler for each request that is to go wrong, by method and path.
	faults sync.Map
}

// startCoreBehindJobProxy starts the core of an install that has none.
func startCoreBehindJobProxy(t *testing.T, c *harness.Case) *jobProxy {
	t.Helper()
	target, err := url.Parse(c.Cluster.Config.Host)
	c.Must(err)
	transport, err := rest.TransportFor(c.Cluster.Config)
	c.Must(err)
	p := &jobProxy{forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			path, query := r.Request.URL.Path, r.Request.URL.Query()
			if (path == "/apis/batch/v1/jobs" || path == "/api/v1/pods") && query.Get("labelSelector") != keda.LabelScaledJobName {
				t.Errorf("the core asked for more than the Jobs and Pods of ScaledJobs: %s", r.Request.URL)
			}
			if path == "/apis/batch/v1/jobs" && query.Get("watch") == "true" {
				r.Body = delayed(r.Body)
			}
			return nil
		},
	}}
	c.StartCore("--kubeconfig", serveAsAPIServer(t, c, p))
	return p
}

// serveAsAPIServer returns a kubeconfig that leads to the proxy.
func serveAsAPIServer(t *testing.T, c *harness.Case, proxy http.Handler) string {
	t.Helper()
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)

	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	c.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, kubeconfig))
	return kubeconfig
}

func (p *jobProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := p.forward
	if fault, _ := p.faults.Load(r.Method + r.URL.Path); fault != nil {
		handler = fault.(http.Handler)
	}
	handler.ServeHTTP(w, r)
}

// on handles the creates (POST) or the lists (GET) of the case's Jobs, until undo is called.
func (p *jobProxy) on(c *harness.Case, method string, handler http.HandlerFunc) (undo func()) {
	key := method + "/apis/batch/v1/namespaces/" + c.Namespace + "/jobs"
	p.faults.Store(key, handler)
	return func() { p.faults.Delete(key) }
}

// delayed passes on each byte of a stream jobWatchDelay after it came.
func delayed(stream io.ReadCloser) io.ReadCloser {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1<<16)
	go func() {
		defer close(chunks)
		defer stream.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := stream.Read(buffer)
			chunks <- chunk{slices.Clone(buffer[:n]), time.Now().Add(jobWatchDelay)}
			if err != nil {
				return
			}
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			_, _ = writer.Write(c.data) // fails at once when the core has hung up
		}
	}()
	return reader
}
