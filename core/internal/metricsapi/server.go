// Package metricsapi serves external.metrics.k8s.io, which HPAs read through
// the API server's aggregation layer.
package metricsapi

import (
	"context"
	"fmt"
	"time"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/custom-metrics-apiserver/pkg/apiserver"
)

const (
	requestTimeout  = 10 * time.Second
	shutdownTimeout = 2 * time.Second
)

// Server is the external metrics API.
type Server struct {
	generic *genericapiserver.GenericAPIServer
	callers *callers
}

// New makes a server that asks cluster who each caller is and what they may read.
func New(serving *genericapiserver.SecureServingInfo, cluster kubernetes.Interface, source Source) (*Server, error) {
	// The library's own options are left aside: they link in etcd's client,
	// audit and OpenAPI, and can log in only from a kubeconfig file.
	config := genericapiserver.NewConfig(apiserver.Codecs)
	config.SecureServing = serving
	config.ExternalAddress = serving.Listener.Addr().String()
	config.LoopbackClientConfig = &rest.Config{} // required, and unused
	config.RequestTimeout = requestTimeout
	config.EnableIndex, config.EnableProfiling, config.EnableMetrics = false, false, false
	callers, err := delegate(config, cluster)
	if err != nil {
		return nil, fmt.Errorf("setting up the external metrics API's authentication: %w", err)
	}
	adapter, err := (&apiserver.Config{GenericConfig: config}).Complete(nil).New("bellows", nil, externalMetrics{source: source})
	if err != nil {
		return nil, fmt.Errorf("setting up the external metrics API: %w", err)
	}
	adapter.GenericAPIServer.ShutdownTimeout = shutdownTimeout
	return &Server{generic: adapter.GenericAPIServer, callers: callers}, nil
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	go s.callers.headers.Run(ctx, 1)
	return s.generic.PrepareRun().RunWithContext(ctx)
}

// Ready returns nil once Run can answer a request that the API server passes on.
func (s *Server) Ready() error { return s.callers.ready() }
