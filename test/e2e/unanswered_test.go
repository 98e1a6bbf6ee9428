package e2e

import (
	"bytes"
	"fmt"
	"io"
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

// losingAnswers returns a kubeconfig through which each write of a count or of
// a scaled object's status, and each removal of a finalizer, is stored and then answered with a timeout.
func losingAnswers(c *harness.Case) string {
	api, err := url.Parse(c.Cluster.Config.Host)
	c.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(api)
	proxy.Transport, err = rest.TransportFor(c.Cluster.Config)
	c.Must(err)
	proxy.ModifyResponse = func(r *http.Response) error {
		to := r.Request.URL.Path
		lost := r.Request.Method == http.MethodPut && (path.Base(to) == "scale" || strings.Contains(to, "/scaled"))
		if r.Request.Method == http.MethodPatch {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return err
			}
			r.Body, lost = io.NopCloser(bytes.NewReader(body)), bytes.Contains(body, []byte("deletionTimestamp"))
		}
		if lost && r.StatusCode == http.StatusOK {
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
	object := c.ScaledObject(web, ofClass("direct", ""), trigger)
	job := c.ScaledJob("render", "metadata: {finalizers: [example.com/keep]}", trigger)
	c.Apply(`{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {name: login}, spec: {}}`)
	heard := func(want ...string) {
		t.Helper()
		c.Eventually("the sink has heard of each write", func() error {
			var types []string
			for _, e := range sink.Events() {
				types = append(types, e.Short()+":"+path.Base(e.Subject()))
			}
			return harness.Contains(strings.Join(types, " "), want...)
		})
	}

	web.WaitReplicas(3)
	heard("scaledobject.created:web", "scaledobject.ready:web", "workload.scalefromzero:web", "scaledjob.created:render", "scaledjob.ready:render",
		"triggerauthentication.created:login")
	for _, o := range []*harness.Object{object, job, c.Object("TriggerAuthentication", "login")} {
		stored, err := o.Read()
		c.Must(err)
		c.Must(c.Client.Delete(t.Context(), stored))
	}
	heard("scaledobject.removed:web", "scaledjob.removed:render", "triggerauthentication.removed:login")
}
