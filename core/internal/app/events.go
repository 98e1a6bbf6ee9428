package app

import (
	"context"

	typedevents "k8s.io/client-go/kubernetes/typed/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/bellows-autoscaler/bellows/core/internal/controller/cloudeventsource"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
)

func setUpRecorder(ctx context.Context, c *components) error {
	client, err := clientset.NewForConfigAndClient(c.Config, c.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	hub, err := cloudeventsource.Setup(ctx, c.manager, cloudeventsource.Options{
		Namespace: c.Namespace, ClusterName: c.ClusterName, Client: client, Resolver: c.resolver, Minter: c.scalers, Tracker: c.tracker,
		Metrics: metrics.Registry, Elector: c.elector, Statuses: c.Scope.NewStatuses(),
	})
	if err != nil {
		return err
	}
	// Events bypass the fence. They record what this replica did while it led,
	// so they are written after it has given up the Lease, and delay no handover.
	eventsClient, err := typedevents.NewForConfig(c.unfenced)
	if err != nil {
		return err
	}
	c.eventWriter = events.NewWriter(eventsClient, c.manager.GetScheme())
	c.recorder = events.New(c.eventWriter, hub)
	return nil
}
