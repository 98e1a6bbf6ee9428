package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

// losingAnswers returns a kubeconfig through which each write of a count, or of
// a scaled object's status, is stored and then answered with a timeout.
func losingAnswers(c *harness.Case) string {
	api, err := url.Parse(c.Cluster.Config.Host)
	c.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(api)
	proxy.Transport, err = rest.TransportFor(c.Cluster.Config)
	c.Must(err)
	proxy.ModifyResponse = func(r *http.Response) error {
		to := r.Request.URL.Path
		if r.Request.Method == http.MethodPut && r.StatusCode == http.StatusOK && (path.Base(to) == "scale" || strings.Contains(to, "/scaled")) {
			r.StatusCode = http.StatusGatewayTimeout
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	c.T.Cleanup(server.Close)
	kubeconfig := filepath.Join(c.T.TempDir(), "kubeconfig")
	c.Must(os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: lossy
contexts: [{name: lossy, context: {cluster: lossy}}]
clusters: [{name: lossy, cluster: {server: %q}}]`, server.URL), 0o600))
	return kubeconfig
}

func TestAWriteWhoseAnswerIsLostIsStillReported(t *testing.T) {
	c := harness.Isolated(t, harness.Options{NoCore: true, NoPods: true})
	c.StartCore("--kubeconfig", losingAnswers(c))
	sink := harness.NewReceiver(t)
	c.Subscribe("sink", sink)
	trigger := harness.NewSource(t).Query("backlog").Set(30).Trigger(10)
	web := c.Deployment("web", 0)
	c.ScaledObject(web, ofClass("direct", ""), trigger)
	c.ScaledJob("render", "", trigger)

	web.WaitReplicas(3)
	c.Eventually("the sink has heard of each write", func() error {
		var types []string
		for _, e := range sink.Events() {
			types = append(types, e.Short()+":"+path.Base(e.Subject()))
		}
		return harness.Contains(strings.Join(types, " "),
			"scaledobject.created:web", "scaledobject.ready:web", "workload.scalefromzero:web", "scaledjob.created:render", "scaledjob.ready:render")
	})
}
