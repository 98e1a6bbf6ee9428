// Package resolve makes a trigger self-contained: it looks up the trigger's
// credentials, and the workload's variables that its metadata refers to.
//
// Kubernetes objects are read one by one through the object cache, so resolving does
// no I/O while nothing changes, and nothing is held of an object that no trigger
// refers to. Errors name objects and keys, never values.
package resolve

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/expiring"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/credentialcache"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

// Options configures a Resolver.
type Options struct {
	Client clientset.Interface
	// Reader reads the authentication kinds. It must not be a cache, which could
	// lag behind the object cache's notice of a change.
	Reader client.Reader
	// Namespace is the core's own. It holds what a ClusterTriggerAuthentication names.
	Namespace string
	// FileRoot is the folder that filePath is read from. Empty turns filePath off.
	FileRoot string
	// Stores reads secret stores, and Refresh is how often a stored secret is read again. Zero is the default.
	Stores  Stores
	Refresh time.Duration
	// OwnIdentityNamespaces are patterns for the namespaces whose objects may log in as the core
	// itself, and OwnIdentityVaults the addresses at which they may do so with its Vault login.
	OwnIdentityNamespaces, OwnIdentityVaults []string
	// VaultToken is the core's own, or empty.
	VaultToken string
	// NotInCharge, unless nil, reports whether another autoscaler runs the cluster. Nobody
	// binds a ClusterTriggerAuthentication then, so one with no binding is used without a limit.
	NotInCharge func() bool
}

// Resolver looks up what triggers refer to. It is safe for concurrent use.
type Resolver struct {
	options Options
	// No Kubernetes object holds these credentials, so the object cache cannot drop them when their last user goes.
	tokens expiring.Map[accountKey, token]
	files  expiring.Map[string, file]
	stored *credentialcache.Cache[string]
	// bindingWaits are by UserID.
	bindingWaits expiring.Map[string, bindingWait]
	// podToken is the file of the core's own ServiceAccount token.
	podToken string
	// inspecting is set by NewInspector.
	inspecting bool
}

// New returns a Resolver. It does no I/O.
func New(options Options) *Resolver {
	return &Resolver{options: options, stored: credentialcache.New[string](cmp.Or(options.Refresh, credentialcache.DefaultRefresh)), podToken: podTokenPath}
}

// Input is an object's triggers, and where their variables come from.
type Input struct {
	Owner    scalers.Owner
	Triggers []keda.ScaleTrigger
	// EnvContainer is the container of *FromEnv keys. Empty means the first.
	EnvContainer string
	// PodSpec is called at most once, and only if a trigger needs a variable. It
	// returns nil for a workload that has no pod template.
	PodSpec func(ctx context.Context) (*corev1.PodSpec, error)
	// IgnoreBinding is for finding the hosts to bind. The results must not be used to read a source.
	IgnoreBinding bool
}

// Result is one resolved trigger.
type Result struct {
	// Trigger has its Type, Owner and Metadata even with Err.
	Trigger scalers.Trigger
	Err     error
	// Pending is set, without Err, until a secret store has answered and the credentials are bound to their hosts.
	Pending bool
	// RenewAt, unless zero, is when to resolve again though the watcher has
	// heard of no change.
	RenewAt time.Time
}

// Credentials is what an authentication object yields.
type Credentials struct {
	Values map[string]string
	// AllowedHosts, unless nil, are patterns for the only hosts that may get Values.
	AllowedHosts []string
	// BoundHosts are the hosts of Origin.Binding, for the message that refuses an event sink.
	BoundHosts []string
	Identity   scalers.Identity
	Origin     scalers.Origin
	// RenewAt is as in Result. It may be set beside an error.
	RenewAt time.Time
}

// Triggers resolves each trigger on its own, so that what is missing for one
// fails no other. f is notified of each change to an object that was read, or looked for.
func (r *Resolver) Triggers(ctx context.Context, f *objectcache.Watcher, in Input) []Result {
	p := r.newResolution(f, in.Owner.Namespace, in.PodSpec)
	results := make([]Result, len(in.Triggers))
	for i, trigger := range in.Triggers {
		results[i] = p.trigger(ctx, in, trigger)
	}
	return results
}

// Credentials resolves an authentication object for a referrer in namespace that
// has no workload. namespace is empty for a cluster-scoped referrer. The error may be ErrPending.
func (r *Resolver) Credentials(ctx context.Context, f *objectcache.Watcher, namespace string, ref keda.AuthenticationRef) (Credentials, error) {
	p := r.newResolution(f, namespace, nil)
	credentials, err := p.credentials(ctx, ref)
	// A tenant's sink always needs the annotation. Only an administrator makes a cluster-scoped one, and it is not limited.
	if name := credentials.Origin.Binding; name != "" && namespace != "" {
		credentials.BoundHosts, credentials.AllowedHosts = p.bindings[name].Hosts, []string{}
	}
	return credentials, err
}

func (p *resolution) trigger(ctx context.Context, in Input, trigger keda.ScaleTrigger) Result {
	var found problems
	credentials, pending := Credentials{Identity: scalers.Identity{Trusted: p.trusted()}}, false
	if ref := trigger.AuthenticationRef; ref != nil {
		var err error
		credentials, err = p.credentials(ctx, *ref)
		if pending = errors.Is(err, ErrPending); !pending {
			found.add(err)
		}
	}
	env, omitted, err := p.referencedVariables(ctx, in.EnvContainer, trigger.Metadata)
	found.add(err)

	result := Result{
		Trigger: scalers.Trigger{Type: trigger.Type, Owner: in.Owner, Metadata: trigger.Metadata},
		Err:     found.err(),
		RenewAt: credentials.RenewAt,
	}
	result.Pending = pending && result.Err == nil
	if result.Err == nil && !pending {
		result.Trigger.Identity = credentials.Identity
		result.Trigger.Credentials = credentials.Values
		result.Trigger.AllowedHosts = credentials.AllowedHosts
		result.Trigger.Env = env
		credentials.Origin.Omitted = append(credentials.Origin.Omitted, omitted...)
		result.Trigger.Origin = credentials.Origin
		if credentials.Origin.Binding != "" {
			p.applyBinding(in, trigger, &result)
		}
	}
	return result
}

// referencedVariables returns the variables that *FromEnv keys name. One that is
// not set is left out, since the scaler may have another source or a default.
func (p *resolution) referencedVariables(ctx context.Context, container string, metadata map[string]string) (env map[string]string, omitted []scalers.Omission, _ error) {
	var found problems
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		name := strings.TrimSpace(metadata[key])
		if !strings.HasSuffix(key, "FromEnv") || name == "" {
			continue
		}
		v, err := p.variable(ctx, container, name)
		found.addAt(key, err)
		if v.state == known {
			if env == nil {
				env = map[string]string{}
			}
			env[name] = v.value
		} else if err == nil {
			omitted = append(omitted, scalers.Omission{Key: key, Message: p.whyUnset(ctx, container, "envSourceContainerName", name, v), Optional: v.state == optional})
		}
	}
	return env, omitted, found.err()
}
