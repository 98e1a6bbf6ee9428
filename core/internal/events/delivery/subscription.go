package delivery

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events/outbox"
	"github.com/bellows-autoscaler/bellows/core/internal/events/store"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/resolve"
)

// drainTimeout is how long a working sink gets to take what is queued, at a stop or a deletion.
const drainTimeout = 500 * time.Millisecond

// Settings say where a source's events go.
type Settings struct {
	ClusterName string
	Destination eventing.Destination
	// Credentials is nil if the source names none.
	Credentials *resolve.Credentials
}

// Subscription is the running state of one source.
type Subscription struct {
	Source store.Source

	options *Options
	outbox  *outbox.Outbox
	running sync.WaitGroup

	// Hub.mu guards these.
	filter   eventing.EventSubscription
	sinkKind string
	// cancel is nil until the outbox runs.
	cancel context.CancelFunc

	mu sync.Mutex
	// sender was built from settings. It is nil while the source has no usable destination.
	sender   *sender
	settings Settings
}

func newSubscription(source store.Source, options *Options) *Subscription {
	return &Subscription{Source: source, options: options, outbox: outbox.New(outbox.Options{
		Save: func(ctx context.Context, segment store.Segment) error {
			return options.Store.Save(ctx, source, segment)
		},
		Changed: func() { options.Changed(source.NamespacedName) },
	})}
}

// Configure sends events as settings say, or suspends the subscription if they are wrong.
// Unchanged settings keep the sink's connections and its backoff.
func (s *Subscription) Configure(settings Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sender != nil && reflect.DeepEqual(settings, s.settings) {
		return nil
	}
	s.closeSender()
	next, err := newSender(settings, s.options)
	if err != nil {
		return err
	}
	s.sender, s.settings = next, settings
	s.outbox.SetSender(next)
	return nil
}

// Suspend makes events wait until the next Configure.
func (s *Subscription) Suspend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeSender()
}

// Health returns how delivery is going.
func (s *Subscription) Health() outbox.Health { return s.outbox.Health() }

// Drain gives a working sink a moment to take what is queued.
func (s *Subscription) Drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	s.outbox.Drain(ctx)
}

func (s *Subscription) closeSender() {
	if s.sender != nil {
		s.outbox.SetSender(nil)
		s.sender.sink.Close()
		s.sender, s.settings = nil, Settings{}
	}
}

// stop returns once the outbox has stopped. Call it only when the Hub can no longer start s.
func (s *Subscription) stop() {
	if s.cancel != nil {
		s.cancel()
	}
	s.running.Wait()
	s.Suspend()
}

func (s *Subscription) wants(t eventing.CloudEventType) bool {
	if len(s.filter.IncludedEventTypes) > 0 {
		return slices.Contains(s.filter.IncludedEventTypes, t)
	}
	return !slices.Contains(s.filter.ExcludedEventTypes, t)
}
