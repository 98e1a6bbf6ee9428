package install

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func (r *helmRelease) bundleOf(c *harness.Case, name string) []byte {
	live := apiService(name)
	c.Must(c.Client.Get(c.T.Context(), client.ObjectKeyFromObject(live), live))
	encoded, _, _ := unstructured.NestedString(live.Object, "spec", "caBundle")
	bundle, err := base64.StdEncoding.DecodeString(encoded)
	c.Must(err)
	return bundle
}

func (r *helmRelease) webhooks(c *harness.Case) []admissionv1.ValidatingWebhook {
	var configuration admissionv1.ValidatingWebhookConfiguration
	c.Must(c.Get(releaseName, &configuration))
	return configuration.Webhooks
}

// handshake makes a new connection, which the API server seldom does.
func (r *helmRelease) handshake(p *pod, port string, bundle []byte) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	conn, err := tls.Dial("tcp", p.addresses[port], &tls.Config{RootCAs: roots, ServerName: r.direct(p, port, bundle).ServerName})
	if err != nil {
		return fmt.Errorf("the port %s of %s: %w", port, p.Name, err)
	}
	return conn.Close()
}

func (r *helmRelease) rotatesWithNoGap(c *harness.Case) {
	web := c.Deployment("web", 3)
	object := c.ScaledObject(web, "", harness.NewSource(c.T).Query("backlog").Set(30).Trigger(10))
	object.WaitMetric("s0-prometheus", 30)
	history, old := web.Record(), r.bundleOf(c, metricsAPI)

	c.Must(c.Client.Delete(c.T.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: releaseName + "-tls"}}))
	c.Eventually("the old certificate is neither served nor trusted", func() (pending error) {
		for port, bundles := range map[string][][]byte{
			"api":      {r.bundleOf(c, metricsAPI), r.bundleOf(c, explainAPI)},
			"webhooks": {r.webhooks(c)[0].ClientConfig.CABundle},
		} {
			for _, bundle := range bundles {
				for _, p := range r.pods {
					c.Must(r.handshake(p, port, bundle))
				}
				if bytes.Contains(bundle, old) {
					pending = errors.New("it is still trusted")
				}
			}
		}
		return pending
	})
	for _, p := range r.pods {
		c.Must(harness.Contains(fmt.Sprint(r.handshake(p, "api", old)), "unknown authority"))
	}
	object.WaitMetric("s0-prometheus", 30)
	history.Is(3)
	object.Delete()
}
