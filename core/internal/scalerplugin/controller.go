// Package scalerplugin registers each ScalerPlugin with the scalers' registry,
// on every replica, and has the leader report in its status how it fares.
package scalerplugin

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/scalers"
	"github.com/bellows-autoscaler/bellows/core/internal/scalers/catalog"
	"github.com/bellows-autoscaler/bellows/core/internal/tracker"
)

// everything is the one request: the plugins are few, and each one's status depends on its rivals.
var everything = reconcile.Request{}

type reconciler struct {
	client   client.Client
	registry *scalers.Registry
	secrets  *secrets
	elected  <-chan struct{}
	listed   func()
}

// SetUp adds the controller. TLS Secrets are read from namespace.
func SetUp(mgr manager.Manager, registry *scalers.Registry, objects *tracker.Tracker, namespace string) error {
	r := &reconciler{
		client: mgr.GetClient(), registry: registry, elected: mgr.Elected(), listed: registry.AwaitRemotes(),
		secrets: &secrets{live: mgr.GetAPIReader(), namespace: namespace},
	}
	otherChanges := func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		enqueue := func() { queue.Add(everything) }
		r.secrets.follower = objects.Follow(enqueue)
		context.AfterFunc(ctx, r.secrets.follower.Close)
		go r.followRegistry(ctx, enqueue)
		return nil
	}
	return builder.ControllerManagedBy(mgr).Named("scalerplugin").
		WithOptions(controller.Options{NeedLeaderElection: new(false), MaxConcurrentReconciles: 1}).
		Watches(&bellows.ScalerPlugin{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
			return []reconcile.Request{everything}
		})).
		WatchesRawSource(source.Func(otherChanges)).
		Complete(r)
}

// followRegistry calls changed at once, on each change of the catalog, and on becoming the leader.
func (r *reconciler) followRegistry(ctx context.Context, changed func()) {
	for elected := r.elected; ctx.Err() == nil; {
		_, superseded := r.registry.Catalog()
		changed()
		select {
		case <-ctx.Done():
		case <-superseded:
		case <-elected:
			elected = nil
		}
	}
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var list bellows.ScalerPluginList
	if err := r.client.List(ctx, &list); err != nil {
		return reconcile.Result{}, fmt.Errorf("listing ScalerPlugins: %w", err)
	}
	remotes := make([]scalers.Remote, len(list.Items))
	for i := range list.Items {
		remotes[i] = r.secrets.remoteOf(ctx, &list.Items[i])
	}
	r.secrets.follower.Sweep()
	r.registry.SetRemotes(remotes)
	r.listed()

	select {
	case <-r.elected:
		return reconcile.Result{}, r.report(ctx, list.Items)
	default:
		return reconcile.Result{}, nil
	}
}

func (r *reconciler) report(ctx context.Context, objects []bellows.ScalerPlugin) error {
	installed, _ := r.registry.Catalog()
	var errs []error
	for _, plugin := range installed.Plugins {
		for i := range objects {
			object := &objects[i]
			if plugin.ID != (catalog.ID{Way: catalog.Remote, Name: object.Name}) || plugin.Pending {
				continue
			}
			before := object.DeepCopy()
			if object.Status = statusOf(plugin, installed); !equality.Semantic.DeepEqual(before.Status, object.Status) {
				errs = append(errs, client.IgnoreNotFound(r.client.Status().Patch(ctx, object, client.MergeFrom(before))))
			}
		}
	}
	return errors.Join(errs...)
}
