package objectcache

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
)

// retryAfter is how long a failed fetch is remembered.
const retryAfter = 2 * time.Second

// entry is one part of an object.
type entry struct {
	specOnly bool
	// epoch counts changes of the object, and written is the version of the last Put. Tracker.mu guards them.
	epoch   int
	written string

	// mu makes watchers of one object share one fetch, and guards the rest.
	mu       sync.Mutex
	fetched  int // the epoch in which the last fetch began
	value    any
	hasValue bool
	err      error
	retryAt  time.Time // zero unless the last fetch is worth repeating
}

type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

// IsStale reports whether err came with the last good value, because the API
// server could not say whether that value still holds.
func IsStale(err error) bool {
	_, ok := errors.AsType[staleError](err)
	return ok
}

// Get returns what fetch returned, and calls it again only once the object has
// changed. NotFound is remembered like a value. After any other error the
// watcher is told to try again shortly. part tells apart the different things
// that are fetched from one object. Callers share the value and must not change it.
func Get[T any](ctx context.Context, f *Watcher, ref Ref, part string, fetch func(context.Context) (T, error)) (T, error) {
	return get(ctx, f, ref, part, false, fetch)
}

// GetSpec is Get for a part that only a new metadata.generation can change, so
// that a busy status causes no fetch.
func GetSpec[T any](ctx context.Context, f *Watcher, ref Ref, part string, fetch func(context.Context) (T, error)) (T, error) {
	return get(ctx, f, ref, part, true, fetch)
}

func get[T any](ctx context.Context, f *Watcher, ref Ref, part string, specOnly bool, fetch func(context.Context) (T, error)) (T, error) {
	m := f.entry(ref, part, specOnly)
	m.mu.Lock()
	defer m.mu.Unlock()

	f.tracker.mu.Lock()
	epoch := m.epoch
	f.tracker.mu.Unlock()

	if m.fetched != epoch || (!m.retryAt.IsZero() && !time.Now().Before(m.retryAt)) {
		value, err := fetch(ctx)
		m.fetched = epoch
		m.record(value, apierror.Mark(err))
	}
	if !m.retryAt.IsZero() {
		time.AfterFunc(time.Until(m.retryAt), f.changed)
	}
	value, _ := m.value.(T)
	return value, m.err
}

// PutSpec stores the answer to the caller's own write, which gave the object that
// version, in place of a fetch. It is dropped if a later change may have been seen.
func PutSpec[T any](f *Watcher, ref Ref, part string, value T, version string) {
	m := f.entry(ref, part, true)
	m.mu.Lock()
	defer m.mu.Unlock()
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	m.epoch++
	if o := f.object(ref); o != nil && atLeast(version, o.version) {
		m.fetched, m.written = m.epoch, version
		m.record(value, nil)
	}
}

func (m *entry) record(value any, err error) {
	m.err, m.retryAt = err, time.Time{}
	if err == nil {
		m.value, m.hasValue = value, true
		return
	}
	if !apierrors.IsNotFound(err) {
		m.retryAt = time.Now().Add(retryAfter)
	}
	refused := apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || failure.ClassOf(err).NeedsPerson()
	if m.hasValue && !refused {
		m.err = staleError{err}
		return
	}
	m.value, m.hasValue = nil, false
}

func (f *Watcher) entry(ref Ref, part string, specOnly bool) *entry {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	if f.closed {
		return &entry{epoch: 1}
	}
	o := f.watch(ref)
	if o.entries[part] == nil {
		o.entries[part] = &entry{specOnly: specOnly, epoch: 1}
	}
	return o.entries[part]
}
