package app

import (
	"context"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/metadata"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/triggerauth"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/linked"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/resolve"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/sampler"
)

func setUpTracker(_ context.Context, c *components) error {
	client, err := metadata.NewForConfigAndClient(c.Config, c.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	c.tracker = objectcache.New(client, c.Scope.Namespaces)
	return nil
}

func setUpCredentials(_ context.Context, c *components) error {
	client, err := clientset.NewForConfigAndClient(c.Config, c.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	c.resolver = resolve.New(resolve.Options{
		Client: client, Reader: c.manager.GetAPIReader(), Namespace: c.Namespace, FileRoot: c.AuthFileRoot,
		Stores: c.scalers, Refresh: c.SecretRefresh, VaultToken: strings.TrimSpace(os.Getenv("VAULT_TOKEN")),
		OwnIdentityNamespaces: c.OwnIdentityNamespaces, OwnIdentityVaults: c.OwnIdentityVaults,
		NotInCharge: func() bool { return c.Shadow || c.elector.KEDALeases()[""] != "" },
	})
	return nil
}

func setUpAuthentications(ctx context.Context, c *components) error {
	workloads, err := workload.New(c.Config, c.manager.GetRESTMapper())
	if err != nil {
		return err
	}
	return triggerauth.Setup(ctx, c.manager, triggerauth.Options{
		Recorder: c.recorder, Elector: c.elector, Scope: c.Scope, Tracker: c.tracker, Resolver: c.resolver, Scalers: c.scalers,
		PodSpec: func(ctx context.Context, watcher *objectcache.Watcher, so *keda.ScaledObject) (*corev1.PodSpec, error) {
			target, err := workloads.Find(so.TargetGVK(), so.Namespace, so.Spec.ScaleTargetRef.Name)
			if err != nil {
				return nil, err
			}
			return workloads.PodSpec(ctx, watcher, target)
		},
	})
}

func setUpSampler(_ context.Context, c *components) error {
	c.links = linked.New(c.scalers)
	c.sampler = sampler.New(c.links)
	// Rebind calls back into the registry, so it must not run inside it.
	c.scalers.OnChange(func(triggerTypes []string) { go c.sampler.Rebind(triggerTypes) })
	return nil
}
