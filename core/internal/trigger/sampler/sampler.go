// Package sampler reads triggers and stores the readings, so that nothing that
// decides ever waits on a source. It owns polling, deadlines, backoff, streams,
// the sharing of equal triggers, and the moment an instance is closed.
package sampler

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

// First reads are paced, so that a restart does not hit a source with every
// trigger at once. Later polls keep the spread that this gives them.
const (
	firstReadsPerSecond = 500
	firstReadsBurst     = 200
)

// Sampler holds every source that some owner is subscribed to.
type Sampler struct {
	opener     scalers.Opener
	firstReads *rate.Limiter
	started    time.Time

	// mu guards every source, slot and Subscription. No I/O happens under it.
	mu      sync.Mutex
	sources map[identity]*source
}

// New returns a Sampler that reads through opener.
func New(opener scalers.Opener) *Sampler {
	return &Sampler{
		opener:     opener,
		firstReads: rate.NewLimiter(firstReadsPerSecond, firstReadsBurst),
		started:    time.Now(),
		sources:    map[identity]*source{},
	}
}

// Sample is the state of one trigger. While it has neither Reading nor Err, its
// first read is under way. What it points to must not be changed.
type Sample struct {
	// Spec is the last one known, and outlives failures. It is nil until there is one.
	Spec *scalers.Spec
	// Reading is nil while the trigger fails.
	Reading *scalers.Reading
	// At is when the read that gave Reading began, or when it was pushed.
	At time.Time
	// Err is why the last read failed.
	Err error
	// Invalid says that Err came before any read, and is a mistake in the trigger itself.
	Invalid bool
	// FailingSince is when the current run of failures began.
	FailingSince time.Time
	// ActivatedAt is when a stream last said "active" without giving a value.
	ActivatedAt time.Time
}

// Pending reports whether the trigger has been neither read nor found failing.
func (s Sample) Pending() bool { return s.Reading == nil && s.Err == nil }

// Rebind validates and reads again every trigger of the given types, whatever
// its backoff. Call it when what serves those types has changed.
func (s *Sampler) Rebind(triggerTypes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	owners := map[*Subscription]struct{}{}
	for _, src := range s.sources {
		if !slices.Contains(triggerTypes, src.triggerType) {
			continue
		}
		src.revalidate()
		for slot := range src.slots {
			owners[slot.owner] = struct{}{}
		}
	}
	// Whether a type is shareable may have changed, and with it each identity.
	for owner := range owners {
		owner.bind(owner.plan)
	}
}

// identity is equal for triggers that may share one read.
type identity [sha256.Size]byte

func (s *Sampler) identify(t scalers.Trigger) identity {
	owner := t.Owner
	if s.opener.Shareable(t.Type) {
		owner = scalers.Owner{Namespace: owner.Namespace}
	}
	// %q quotes each string and sorts map keys, so no two triggers print alike.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %t %t %#v %#v",
		t.Type, owner, t.Metadata, t.Credentials, t.Env, t.AllowedHosts, t.AllowedHosts == nil, t.TargetOptional, t.Identity, t.Origin))
}
