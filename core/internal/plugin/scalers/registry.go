package scalers

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bellows-autoscaler/bellows/core/internal/plugin/catalog"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/credentialcache"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/link"
	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

const (
	// startupWait is the longest that calls wait, after Start, for every plugin to describe itself.
	// Without it, a restart could send the first reads to a plugin that is about to lose their type.
	startupWait = time.Second
	// removedGrace is how long a removed plugin has to finish its calls, and stopGrace each one at shutdown.
	removedGrace = time.Minute
	stopGrace    = 3 * time.Second
)

// Options configure a Registry. The zero value serves only external triggers.
type Options struct {
	// Dirs hold the plugins' binaries and the sidecars' sockets. Of two files with one name, the first counts.
	Dirs []string
	// SidecarDir holds further sockets, or a directory for each sidecar. Sidecars can write there, so nothing in it is run.
	SidecarDir string
	// FirstParty returns the description that was written at build time for a child, or nil. It may be nil.
	FirstParty func(name string) *scalerv1.DescribeResponse
	// Replacements names, for a type, the plugin that the administrator has chosen to serve it.
	Replacements map[string]string
	// Kubeconfig is the core's own, for children that need the Kubernetes API. Empty in a pod.
	Kubeconfig string
	// Env names further variables of the core's environment that children get.
	Env []string
	// MemoryLimit is the anonymous memory in bytes above which a child is restarted. 0 is no limit.
	MemoryLimit int64
	// TotalMemoryLimit bounds this process and all its children together, in bytes. 0 is no limit.
	TotalMemoryLimit int64
	Logger           *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Registry is the Opener for every way to reach a scaler. Nothing is found before Start.
type Registry struct {
	options   Options
	observer  *observer
	endpoints *link.Endpoints
	budget    *link.MemoryBudget
	describes link.DescribeLimiter
	minted    *credentialcache.Cache[*scalerv1.Credential]
	snapshot  atomic.Pointer[snapshot]
	// wake asks Start's loop to publish a new snapshot and tell the listeners.
	wake            chan struct{}
	externalChanged atomic.Bool
	// closing counts the links being closed, which give up on their calls when alive ends.
	closing   sync.WaitGroup
	alive     context.Context
	forceStop context.CancelFunc

	mu        sync.Mutex
	plugins   map[catalog.ID]*plugin
	listeners []func([]string)
	// changedTypes are the types whose change the listeners have yet to hear of.
	changedTypes map[string]struct{}
	// incumbents are the plugins that serve each type. It is nil until the first discovery has ended,
	// so that the order in which plugins happen to answer at start-up decides nothing.
	incumbents map[string]catalog.ID
	// awaited counts the sources of plugins that have not been read yet.
	awaited         int
	startupWaitOver bool
	stopped         bool
}

// plugin is one installed plugin.
type plugin struct {
	location string
	link     link.Plugin
	// presumed stands in for the description until the plugin has given one.
	presumed *scalerv1.DescribeResponse
	// unverified is set for a first-party child that nothing has asked to describe itself yet.
	unverified bool
	// firstParty and replaces are as in catalog.Plugin.
	firstParty, replaces []string
	// revision tells one version of its file or ScalerPlugin from the next.
	revision string
	// missingSince is when its file was first found absent.
	missingSince time.Time
	// logged is the last thing that the log said of it.
	logged string
}

// NewRegistry returns a Registry that has yet to be started.
func NewRegistry(options Options) (*Registry, error) {
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	var err error
	options.Dirs = slices.Clone(options.Dirs)
	for i, dir := range options.Dirs {
		if options.Dirs[i], err = readableDir("--plugin-dir", dir); err != nil {
			return nil, err
		}
	}
	if options.SidecarDir != "" {
		if options.SidecarDir, err = readableDir("--sidecar-dir", options.SidecarDir); err != nil {
			return nil, err
		}
	}
	observer, err := newObserver(options.Logger, options.Metrics)
	if err != nil {
		return nil, err
	}
	r := &Registry{
		options: options, observer: observer, wake: make(chan struct{}, 1), minted: credentialcache.New[*scalerv1.Credential](credentialcache.DefaultRefresh),
		plugins: map[catalog.ID]*plugin{}, changedTypes: map[string]struct{}{},
		budget: &link.MemoryBudget{Limit: options.TotalMemoryLimit}, describes: link.NewDescribeLimiter(),
		awaited: 1, // the directory
	}
	r.alive, r.forceStop = context.WithCancel(context.Background())
	r.endpoints = &link.Endpoints{DialOptions: observer.dialOptions(typeExternal), Changed: func() {
		r.externalChanged.Store(true)
		r.notify()
	}}
	r.snapshot.Store(&snapshot{superseded: make(chan struct{})})
	return r, nil
}

func readableDir(flag, dir string) (string, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return "", fmt.Errorf("%s must be a readable directory: %w", flag, err)
	}
	return filepath.Abs(dir)
}

// NeedLeaderElection is false: every replica reads triggers.
func (*Registry) NeedLeaderElection() bool { return false }

// OnChange adds a function that hears of the types that appeared, went, moved
// to another plugin, or whose plugin is back. It must not block.
func (r *Registry) OnChange(listener func(triggerTypes []string)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners = append(r.listeners, listener)
}

// Start follows the plugins until ctx ends, and returns when no child is left.
func (r *Registry) Start(ctx context.Context) error {
	defer r.stop()
	scans := time.NewTicker(scanEvery)
	defer scans.Stop()
	startupWaitOver := time.After(startupWait)
	r.scan()
	r.update(func() { r.awaited-- })
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-scans.C:
			r.scan()
		case <-startupWaitOver:
			r.update(func() { r.startupWaitOver = true })
		case <-r.wake:
			r.report()
		}
	}
}

func (r *Registry) stop() {
	r.mu.Lock()
	r.stopped = true
	for _, p := range r.plugins {
		r.close(p)
	}
	r.mu.Unlock()
	defer time.AfterFunc(stopGrace, r.forceStop).Stop()
	r.closing.Wait()
}

func (r *Registry) notify() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// update makes a change under the lock, and publishes its outcome.
func (r *Registry) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	before := maps.Clone(r.plugins)
	change()
	r.publish()
	// Only now, so that a call that finds a link closed also finds its successor.
	for id, p := range before {
		if r.plugins[id] != p {
			r.close(p)
		}
	}
	r.notify()
}

// revisions returns the revision of each plugin that is reached in one of the ways.
func (r *Registry) revisions(ways ...catalog.Way) map[catalog.ID]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	revisions := map[catalog.ID]string{}
	for id, p := range r.plugins {
		if slices.Contains(ways, id.Way) {
			revisions[id] = p.revision
		}
	}
	return revisions
}

func (r *Registry) close(p *plugin) {
	r.closing.Go(func() {
		ctx, cancel := context.WithTimeout(r.alive, removedGrace)
		defer cancel()
		p.link.Close(ctx)
	})
}

func (r *Registry) report() {
	r.mu.Lock()
	r.publish()
	changed, listeners := slices.Sorted(maps.Keys(r.changedTypes)), r.listeners
	clear(r.changedTypes)
	r.mu.Unlock()
	if r.externalChanged.Swap(false) {
		changed = append(changed, typeExternal, typeExternalPush)
	}
	if len(changed) == 0 {
		return
	}
	for _, listener := range listeners {
		listener(changed)
	}
}

func (r *Registry) linkOptions(id catalog.ID) link.Options {
	return link.Options{Label: id.String(), Secrets: id.ServesSecrets(), DialOptions: r.observer.dialOptions(id.Name), Changed: r.notify}
}

// Catalog returns the plugins as they now stand, and a channel that is closed when that may have changed.
func (r *Registry) Catalog() (catalog.Catalog, <-chan struct{}) {
	v := r.snapshot.Load()
	return v.Catalog, v.superseded
}

// Settled returns the catalog once each plugin has described itself or failed to, or when ctx ends.
// A first-party child counts as described from the start.
func (r *Registry) Settled(ctx context.Context) catalog.Catalog {
	for {
		if v := r.snapshot.Load(); v.complete || !v.wait(ctx) {
			return v.Catalog
		}
	}
}

// Verify starts each first-party child that has not described itself yet, a few at a time, and returns the settled catalog.
func (r *Registry) Verify(ctx context.Context) catalog.Catalog {
	r.Settled(ctx)
	r.startVerifying()
	return r.Settled(ctx)
}

func (r *Registry) startVerifying() {
	r.update(func() {
		for _, p := range r.plugins {
			if state := p.link.State(); p.unverified && state.Description == nil && state.Err == nil {
				p.link.Refresh()
			}
			p.unverified = false
		}
	})
}

// Shareable implements Opener.
func (r *Registry) Shareable(triggerType string) bool {
	return r.snapshot.Load().Offers[triggerType].Type.GetCapabilities().GetOwnerIndependent()
}

// Open implements Opener.
func (r *Registry) Open(key string, trigger Trigger) Scaler {
	if isExternal(trigger.Type) {
		return r.openExternal(key, trigger)
	}
	protocol := newV1(key, trigger)
	protocol.shared = r.Shareable(trigger.Type)
	s := newInstance(trigger, protocol, nil, func(ctx context.Context) (*route, error) {
		return r.route(ctx, protocol.source.Type) // naming trigger here would keep another copy of it
	})
	protocol.minter = redactingMinter{r, s}
	return s
}
