package operator

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/bellows-autoscaler/bellows/core/internal/admission"
)

const webhookDrain = 2 * time.Second

func setUpAdmission(_ context.Context, c *components) error {
	serving, port, err := c.listenTLS("the admission webhooks", c.WebhookAddress)
	if err != nil {
		return err
	}
	c.ports.Webhook = port
	handler := admission.Handler(admission.Options{
		Cached:       c.manager.GetClient(),
		Live:         c.manager.GetAPIReader(),
		Plugins:      c.scalers,
		DefaultClass: c.DefaultClass,
		Metrics:      metrics.Registry,
	})
	return c.manager.Add(everyReplica(func(ctx context.Context) error {
		drained, _, err := serving.Serve(handler, webhookDrain, ctx.Done())
		if err == nil {
			<-drained
		}
		return err
	}))
}
