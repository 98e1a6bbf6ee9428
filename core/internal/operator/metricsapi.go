package operator

import (
	"context"

	"k8s.io/client-go/kubernetes"

	"github.com/bellows-autoscaler/bellows/core/internal/metricsapi"
)

func setUpMetricsAPI(_ context.Context, c *components) error {
	serving, port, err := c.listenTLS("the external metrics API", c.APIAddress)
	if err != nil {
		return err
	}
	cluster, err := kubernetes.NewForConfigAndClient(c.Config, c.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	server, err := metricsapi.New(serving, cluster, c.metrics)
	if err != nil {
		return err
	}
	c.ports.API = port
	c.checks = append(c.checks, server.Ready)
	return c.manager.Add(everyReplica(server.Run))
}
