package cloudeventsource

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events/delivery"
	"github.com/bellows-autoscaler/bellows/core/internal/events/store"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/watchscope"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/resolve"
)

const workers = 4

// Options are what the controller needs from the rest of the core.
type Options struct {
	// Namespace is the core's own. It holds the store, and is part of each event's source.
	Namespace string
	// ClusterName is the default of spec.clusterName.
	ClusterName string
	Client      clientset.Interface
	Resolver    *resolve.Resolver
	Minter      scalers.Minter
	Tracker     *objectcache.Tracker
	Metrics     prometheus.Registerer
	Elector     *leaderelection.Elector
	Statuses    *watchscope.Statuses
}

// Setup adds the controller of both kinds to mgr, and returns the hub to publish events to. Only the leader sends or stores.
func Setup(ctx context.Context, mgr manager.Manager, options Options) (*delivery.Hub, error) {
	r := &reconciler{client: mgr.GetClient(), options: options}
	r.hub = delivery.NewHub(delivery.Options{
		Store:     store.Store{ConfigMaps: options.Client.CoreV1().ConfigMaps(options.Namespace)},
		Namespace: options.Namespace, Minter: options.Minter, Changed: r.queue.Add, AwaitLease: options.Elector.AwaitLease,
	})
	var listed []toolscache.InformerSynced
	for _, kind := range []client.Object{&eventing.CloudEventSource{}, &eventing.ClusterCloudEventSource{}} {
		informer, err := mgr.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err != nil {
			return nil, fmt.Errorf("watching event sources: %w", err)
		}
		registration, err := informer.AddEventHandler(r.subscribeHandler())
		if err != nil {
			return nil, fmt.Errorf("watching event sources: %w", err)
		}
		listed = append(listed, registration.HasSynced)
	}
	err := builder.ControllerManagedBy(mgr).
		Named("cloudeventsource").
		Watches(&eventing.CloudEventSource{}, &handler.EnqueueRequestForObject{}).
		Watches(&eventing.ClusterCloudEventSource{}, &handler.EnqueueRequestForObject{}).
		WatchesRawSource(&r.queue).
		WatchesRawSource(options.Elector.Requeue(mgr.GetClient(), &eventing.CloudEventSourceList{}, &eventing.ClusterCloudEventSourceList{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
	if err != nil {
		return nil, fmt.Errorf("setting up the controller of event sources: %w", err)
	}
	if err := options.Metrics.Register(r.hub); err != nil {
		return nil, err
	}
	// This ends after the controllers' last reconcile and before the Lease is given
	// up, so their last events are stored before the next leader reads the store.
	options.Elector.OnStartedLeading(func(term context.Context) {
		if toolscache.WaitForCacheSync(term.Done(), listed...) {
			r.hub.Lead(term, func(ctx context.Context, id store.Source) bool { return isDeleted(ctx, mgr.GetAPIReader(), id) })
		}
	})
	return r.hub, nil
}

// subscribeHandler subscribes from the informer and not from a reconcile, so that a source
// gets every event from its creation on, however long its credentials take.
func (r *reconciler) subscribeHandler() toolscache.ResourceEventHandler {
	seen := func(obj any) {
		if src, ok := asSource(obj); ok {
			r.hub.Subscribe(src.id(), src.spec)
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    seen,
		UpdateFunc: func(_, obj any) { seen(obj) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if src, ok := asSource(obj); ok {
				r.hub.Unsubscribe(src.id())
			}
		},
	}
}
