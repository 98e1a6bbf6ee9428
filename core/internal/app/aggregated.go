package app

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/server/admission"
	"github.com/bellows-autoscaler/bellows/core/internal/server/aggregated"
	"github.com/bellows-autoscaler/bellows/core/internal/server/delegatedauth"
	"github.com/bellows-autoscaler/bellows/core/internal/server/explainapi"
	"github.com/bellows-autoscaler/bellows/core/internal/server/metricsapi"
)

// setUpAggregatedAPIs serves the external metrics API and the explain API, which share a port.
func setUpAggregatedAPIs(_ context.Context, c *components) error {
	cluster, err := clientset.NewForConfigAndClient(c.Config, c.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	auth, err := delegatedauth.New(clientset.Widen(cluster))
	if err != nil {
		return err
	}
	c.checks = append(c.checks, auth.Ready)
	if err := c.manager.Add(everyReplica(auth.Run)); err != nil {
		return err
	}
	explanations, err := c.explainHandler(cluster, auth)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", metricsapi.Handler(auth, c.metrics))
	mux.Handle(explainapi.Root, explanations)
	mux.Handle(explainapi.Root+"/", explanations)
	if c.InstallName != "" {
		mux.Handle(explainapi.RootOf(c.InstallName), explanations)
		mux.Handle(explainapi.RootOf(c.InstallName)+"/", explanations)
	}
	mux.Handle("/openapi/", aggregated.OpenAPI(auth, metricsapi.API, explainapi.API))
	c.ports.API, err = c.serveTLS("the external metrics API", c.APIAddress, tls.RequestClientCert, c.withWebhooks(mux))
	if c.webhooks != nil {
		c.ports.Webhook = c.ports.API
	}
	return err
}

// withWebhooks adds the admission webhooks to apis, if they share its port.
func (c *components) withWebhooks(apis http.Handler) http.Handler {
	if c.webhooks == nil {
		return apis
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, admission.PathPrefix) {
			c.webhooks.ServeHTTP(w, r)
			return
		}
		apis.ServeHTTP(w, r)
	})
}
