// Package objectcache remembers what was read from single Kubernetes objects, until
// they change. It watches metadata only, and keeps nothing of an object that
// nobody watches, so its memory does not grow with the cluster.
package objectcache

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/metadata"
)

// Ref names one object. Namespace is empty for a cluster-scoped one.
type Ref struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

// Tracker runs one watch for each resource that has a watched object.
type Tracker struct {
	client       metadata.Interface
	perNamespace bool

	mu      sync.Mutex
	watches map[scope]*resourceWatch
}

// New returns a Tracker. With a list of namespaces it assumes no cluster-wide
// rights, and watches each namespace on its own.
func New(client metadata.Interface, namespaces []string) *Tracker {
	return &Tracker{client: client, perNamespace: len(namespaces) > 0, watches: map[scope]*resourceWatch{}}
}

// object is a watched object. Tracker.mu guards it.
type object struct {
	watch    *resourceWatch
	name     types.NamespacedName
	watchers map[*Watcher]struct{}
	entries  map[string]*entry
	// uid and generation are those of the last watch event, if there was one.
	uid        types.UID
	generation int64
	// version is the resource version up to which changes have been seen or assumed.
	version string
	// expiredAt is when the object was last assumed to have changed, for want of a watch.
	expiredAt time.Time
}

// Watcher is one party's interest in a set of objects.
type Watcher struct {
	tracker *Tracker
	changed func()
	// asked says of each watched object whether it was read since the last Sweep.
	asked  map[*object]bool
	closed bool
	// pollEvery is how often the watcher wants an object fetched if its resource cannot be watched.
	pollEvery time.Duration
}

// NewWatcher returns a Watcher. changed is called, and must not block, whenever
// something that it has read may have changed.
func (t *Tracker) NewWatcher(changed func()) *Watcher {
	return &Watcher{tracker: t, changed: changed, asked: map[*object]bool{}}
}

// SetPollingInterval says how often to fetch an object whose resource Bellows may not watch.
func (f *Watcher) SetPollingInterval(interval time.Duration) {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	f.pollEvery = interval
}

// Version returns a value that differs once the watched object has changed in
// any way, its status included. It is empty if that cannot be told.
func (f *Watcher) Version(ref Ref) string {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	if o := f.object(ref); o != nil {
		return o.version
	}
	return ""
}

// Notify tells the watcher of a change in something that is no Kubernetes object.
func (f *Watcher) Notify() { f.changed() }

// Sweep stops watching every object that was not read since the last Sweep.
func (f *Watcher) Sweep() {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	for o, asked := range f.asked {
		if asked {
			f.asked[o] = false
		} else {
			f.unwatch(o)
		}
	}
}

// Close stops watching everything.
func (f *Watcher) Close() {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	f.closed = true
	for o := range f.asked {
		f.unwatch(o)
	}
}

// Forget drops what is remembered of an object that the caller has just
// written, ahead of the watch event.
func (f *Watcher) Forget(ref Ref) {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	if o := f.object(ref); o != nil {
		o.expire(true, "")
	}
}

// object returns nil unless this watcher watches the object.
func (f *Watcher) object(ref Ref) *object {
	w := f.tracker.watches[f.tracker.scopeOf(ref)]
	if w == nil {
		return nil
	}
	o := w.objects[nameOf(ref)]
	if _, watched := f.asked[o]; !watched {
		return nil
	}
	return o
}

func (f *Watcher) watch(ref Ref) *object {
	t := f.tracker
	w := t.watches[t.scopeOf(ref)]
	if w == nil {
		w = t.startWatch(t.scopeOf(ref))
	}
	o := w.objects[nameOf(ref)]
	if o == nil {
		o = &object{watch: w, name: nameOf(ref), version: w.version, expiredAt: time.Now(), watchers: map[*Watcher]struct{}{}, entries: map[string]*entry{}}
		w.objects[o.name] = o
	}
	o.watchers[f] = struct{}{}
	f.asked[o] = true
	return o
}

func (f *Watcher) unwatch(o *object) {
	delete(f.asked, o)
	delete(o.watchers, f)
	if len(o.watchers) > 0 {
		return
	}
	delete(o.watch.objects, o.name)
	if len(o.watch.objects) == 0 {
		o.watch.stop()
		delete(f.tracker.watches, o.watch.scope)
	}
}

// expire marks the entries from before that version as out of date, and reports whether any cared.
func (o *object) expire(specChanged bool, version string) bool {
	expired := false
	for _, m := range o.entries {
		if (specChanged || !m.specOnly) && !atLeast(m.written, version) {
			m.epoch++
			m.written, expired = "", true
		}
	}
	return expired
}

// atLeast is false if either version is unknown, or is not a number.
func atLeast(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order >= 0
}

func (o *object) callbacks(into []func()) []func() {
	for f := range o.watchers {
		into = append(into, f.changed)
	}
	return into
}

func nameOf(ref Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}
