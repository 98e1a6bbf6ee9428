// Package workload reads and scales anything that has a /scale subresource.
package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
)

// FieldManager is the name that our writes carry in managedFields.
const FieldManager = "bellows"

const (
	scaleFacet = "scale"
	maxKinds   = 256
	kindTTL    = 2 * time.Second
)

// maxConflicts bounds the retries of a write to a workload whose status keeps changing.
const maxConflicts = 5

// ErrMoved says that the count was not the one that a decision rested on.
var ErrMoved = errors.New("the replicas changed while they were being set")

// Client reaches workloads of any kind.
type Client struct {
	mapper    meta.RESTMapper
	scales    scale.ScalesGetter
	kube      clientset.Interface
	discovery discovery.DiscoveryInterface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	// kinds spares each pass the mapper's search through every API group.
	kinds      *cache.LRUExpireCache
	eventLists *rate.Limiter
}

// New returns a Client.
func New(config *rest.Config, mapper meta.RESTMapper) (*Client, error) {
	kube, kubeErr := clientset.NewForConfig(config)
	apis, apisErr := discovery.NewDiscoveryClientForConfig(config)
	objects, objectsErr := dynamic.NewForConfig(config)
	metas, metasErr := metadata.NewForConfig(config)
	if err := errors.Join(kubeErr, apisErr, objectsErr, metasErr); err != nil {
		return nil, err
	}
	// The scale client changes its config, and custom resources speak only JSON.
	config = rest.CopyConfig(config)
	config.ContentConfig = rest.ContentConfig{}
	scales, err := scale.NewForConfig(config, mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(apis))
	return &Client{
		mapper: mapper, scales: scales, kube: kube, discovery: apis, dynamic: objects, metadata: metas,
		kinds: cache.NewLRUExpireCache(maxKinds), eventLists: rate.NewLimiter(eventListRate, eventListBurst),
	}, err
}

// Target is a workload whose kind the cluster knows.
type Target struct {
	objectcache.Ref
	Kind string
}

func (t Target) String() string { return fmt.Sprintf("%s %q", t.Kind, t.Name) }

// Find looks up the resource that serves a kind.
func (c *Client) Find(kind schema.GroupVersionKind, namespace, name string) (Target, error) {
	target, err := c.findKind(kind)
	if err != nil {
		return Target{}, err
	}
	if len(rest.IsValidPathSegmentName(name)) > 0 {
		return Target{}, failure.Errorf(failure.Config, "scaleTargetRef: %q cannot be the name of a %s; give the name alone", name, kind.Kind)
	}
	target.Namespace, target.Name = namespace, name
	return target, nil
}

func (c *Client) findKind(kind schema.GroupVersionKind) (Target, error) {
	if known, ok := c.kinds.Get(kind); ok {
		return known.(Target), nil
	}
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err):
		return Target{}, failure.Errorf(failure.Missing, "scaleTargetRef: the cluster has no kind %s in %s; install its CRD, or correct kind and apiVersion", kind.Kind, kind.GroupVersion())
	case err != nil:
		return Target{}, fmt.Errorf("scaleTargetRef: looking up kind %s: %w", kind.Kind, err)
	case mapping.Scope.Name() != meta.RESTScopeNameNamespace:
		return Target{}, failure.Errorf(failure.Config, "scaleTargetRef: %s is cluster-scoped; name a workload in this namespace", kind.Kind)
	}
	target := Target{objectcache.Ref{Resource: mapping.Resource}, kind.Kind}
	// The mapper accepts a kind in lower case, which an HPA might not.
	if exact, err := c.mapper.KindFor(mapping.Resource); err == nil && strings.EqualFold(exact.Kind, kind.Kind) {
		target.Kind = exact.Kind
	}
	c.kinds.Add(kind, target, kindTTL)
	return target, nil
}

// Scale is what /scale said of a workload.
type Scale struct {
	Replicas int32
	// Selector picks the pods. That of a custom resource may be older than its status.
	Selector string
	// Version is the workload's resource version when this was read or written.
	Version string
}

// Scale returns the workload's count, from memory unless it has changed. While
// the API server is unreachable that is the last one known, which is safe
// because SetReplicas checks it.
func (c *Client) Scale(ctx context.Context, f *objectcache.Watcher, t Target) (Scale, error) {
	current, err := objectcache.GetSpec(ctx, f, t.Ref, scaleFacet, func(ctx context.Context) (Scale, error) {
		current, err := c.fetchScale(ctx, t)
		if apierrors.IsNotFound(err) {
			return current, c.whyNoScale(ctx, t, err)
		}
		return current, err
	})
	if objectcache.IsStale(err) {
		err = nil
	}
	return current, err
}

func (c *Client) fetchScale(ctx context.Context, t Target) (Scale, error) {
	s, err := c.scales.Scales(t.Namespace).Get(ctx, t.Resource.GroupResource(), t.Name, metav1.GetOptions{})
	if err != nil {
		return Scale{}, fmt.Errorf("reading the replicas of %s: %w", t, err)
	}
	return scaleOf(s), nil
}

func scaleOf(s *autoscalingv1.Scale) Scale {
	return Scale{Replicas: s.Spec.Replicas, Selector: s.Status.Selector, Version: s.ResourceVersion}
}

// whyNoScale tells a missing workload from one that cannot be scaled: both are a 404.
func (c *Client) whyNoScale(ctx context.Context, t Target, notFound error) error {
	if _, err := c.metadata.Resource(t.Resource).Namespace(t.Namespace).Get(ctx, t.Name, metav1.GetOptions{}); err == nil {
		return failure.Errorf(failure.Config, "scaleTargetRef: %s has no /scale subresource; name a workload that has one, such as a Deployment", t)
	}
	return failure.Errorf(failure.Missing, "scaleTargetRef: %s was not found in namespace %q; create it, or correct the name%w", t, t.Namespace, silent{notFound})
}

// silent keeps an error in the chain and out of the message.
type silent struct{ error }

func (silent) Error() string   { return "" }
func (s silent) Unwrap() error { return s.error }

// SetReplicas writes the count, unless it is no longer that of from: then it returns ErrMoved.
func (c *Client) SetReplicas(ctx context.Context, f *objectcache.Watcher, t Target, from Scale, to int32) error {
	f.Forget(t.Ref)
	for range maxConflicts {
		stored, err := c.scales.Scales(t.Namespace).Update(ctx, t.Resource.GroupResource(), &autoscalingv1.Scale{
			ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Name, ResourceVersion: from.Version},
			Spec:       autoscalingv1.ScaleSpec{Replicas: to},
		}, metav1.UpdateOptions{FieldManager: FieldManager})
		if err == nil {
			objectcache.PutSpec(f, t.Ref, scaleFacet, scaleOf(stored), stored.ResourceVersion)
			return nil
		}
		if !apierrors.IsConflict(err) {
			return fmt.Errorf("scaling %s from %d to %d: %w", t, from.Replicas, to, err)
		}
		current, err := c.fetchScale(ctx, t)
		if err != nil {
			return err
		}
		if current.Replicas != from.Replicas {
			break
		}
		from = current
	}
	return ErrMoved
}
