package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/server/aggregated"
	"github.com/bellows-autoscaler/bellows/core/internal/server/explainapi"
)

// explainHandler returns the handler of the explain API, and has the leader publish its address for the followers.
func (c *components) explainHandler(cluster clientset.Interface, auth aggregated.Auth) (http.Handler, error) {
	leader, err := explainapi.NewLeader(c.Config, cluster.CoreV1().ConfigMaps(c.Namespace), c.LeaseName+"-leader", c.certificate)
	if err != nil {
		return nil, err
	}
	explanations := explainapi.Handler(explainapi.Options{
		Auth: auth, ScaledObjects: c.scaledObjects, ScaledJobs: c.scaledJobs, Plugins: c.scalers,
		Leading: c.elector.Leading, KEDALeases: c.elector.KEDALeases, Forward: leader.Forward, Install: c.InstallName,
	})
	if c.Local {
		return explanations, nil
	}
	c.elector.OnStartedLeading(func(ctx context.Context) {
		if host := c.ownHost(); host != "" {
			leader.Publish(ctx, net.JoinHostPort(host, strconv.Itoa(c.ports.API)))
		} else {
			slog.Warn("the other replicas cannot answer `bellows explain`; set POD_IP to this pod's status.podIP")
		}
	})
	return explanations, nil
}

// ownHost is where the other replicas reach this one, or empty.
func (c *components) ownHost() string {
	if host, _, _ := net.SplitHostPort(c.APIAddress); host != "" && !net.ParseIP(host).IsUnspecified() {
		return host
	}
	return os.Getenv("POD_IP")
}
