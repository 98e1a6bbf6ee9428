// Package delivery sends CloudEvents to the destinations that CloudEventSources and
// ClusterCloudEventSources name. Each source has an outbox of its own, so that
// none can delay or filter the events of another.
package delivery

import (
	"context"
	"encoding/json"
	"iter"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events/sink"
	"github.com/bellows-autoscaler/bellows/core/internal/events/store"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

// Options connect a Hub to the rest of the core.
type Options struct {
	Store store.Store
	// Namespace is the core's own, which is part of each event's source attribute.
	Namespace string
	Minter    scalers.Minter
	// AwaitLease, unless nil, holds each event back while another replica may lead. A leader that was frozen or
	// cut off would otherwise send its old events behind its successor's.
	AwaitLease func(context.Context) error
	// Changed is called when a source's status may be out of date. It must not block.
	Changed func(source types.NamespacedName)
}

// Hub adds each event to the outbox of every source that subscribes to it.
type Hub struct {
	options Options

	mu sync.Mutex
	// subscriptions are by namespace, which is empty for the cluster kind, and then by name.
	subscriptions map[string]map[string]*Subscription
	budget        budget
	// early holds what was published before the sources were listed.
	early  []*store.Record
	listed bool
	// leading is set from when this process has read the store as the leader until it stops leading.
	leading bool
	// unclaimed is what that read found for sources that have not subscribed.
	unclaimed map[store.Source][]store.Segment
	loadErr   error
}

// NewHub returns a Hub that queues events, and neither sends nor stores them until Lead.
func NewHub(options Options) *Hub {
	return &Hub{
		options:       options,
		subscriptions: map[string]map[string]*Subscription{},
		budget:        budget{perNamespace: NamespaceBudget, total: TotalBudget},
	}
}

// Publish queues an event about obj. It never waits for a sink or the API server.
func (h *Hub) Publish(obj client.Object, t eventing.CloudEventType, data payload.Payload) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listed && len(h.subscriptions[""])+len(h.subscriptions[obj.GetNamespace()]) == 0 {
		return
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		slog.Error("cannot encode an event", "type", t, "error", err)
		return
	}
	// Objects of a typed client have no TypeMeta, but each Go type has its kind's name.
	kind := strings.ToLower(reflect.TypeOf(obj).Elem().Name())
	record := &store.Record{
		ID:      string(uuid.NewUUID()),
		Time:    time.Now().UTC(),
		Type:    string(t),
		Subject: obj.GetNamespace() + "/" + kind + "/" + obj.GetName(),
		Data:    encoded,
	}
	if h.listed {
		h.fanOut(record)
	} else {
		h.early = append(h.early, record)
	}
}

func (h *Hub) fanOut(r *store.Record) {
	h.addInNamespace("", r)
	if namespace := r.Namespace(); namespace != "" {
		h.addInNamespace(namespace, r)
	}
}

func (h *Hub) addInNamespace(namespace string, r *store.Record) {
	var growth int64
	for _, s := range h.subscriptions[namespace] {
		if s.wants(eventing.CloudEventType(r.Type)) {
			growth += s.outbox.Add(r)
		}
	}
	h.enforceBudgets(namespace, growth)
}

// sourcesListed says that every source that existed at the start has subscribed.
func (h *Hub) sourcesListed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.early {
		h.fanOut(r)
	}
	h.early, h.listed = nil, true
}

// Subscribe starts to queue events for a source, or updates its filter.
func (h *Hub) Subscribe(source store.Source, spec *eventing.CloudEventSourceSpec) {
	if old := h.Subscription(source.NamespacedName); old != nil && old.Source != source {
		h.Unsubscribe(old.Source)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.subscriptions[source.Namespace][source.Name]
	if s == nil {
		s = newSubscription(source, &h.options)
		if h.subscriptions[source.Namespace] == nil {
			h.subscriptions[source.Namespace] = map[string]*Subscription{}
		}
		h.subscriptions[source.Namespace][source.Name] = s
		if h.leading {
			h.start(s)
		}
	}
	s.filter, s.sinkKind = spec.EventSubscription, sink.KindOf(spec.Destination)
	h.options.Changed(source.NamespacedName)
}

// Unsubscribe returns once the source's outbox has stopped sending and storing.
func (h *Hub) Unsubscribe(source store.Source) {
	h.mu.Lock()
	s := h.subscriptions[source.Namespace][source.Name]
	if s == nil || s.Source != source {
		h.mu.Unlock()
		return
	}
	if delete(h.subscriptions[source.Namespace], source.Name); len(h.subscriptions[source.Namespace]) == 0 {
		delete(h.subscriptions, source.Namespace)
	}
	h.mu.Unlock()
	s.stop()
}

// Subscription returns the subscription of the source with that name, or nil.
// The Hub replaces each one at the end of a term.
func (h *Hub) Subscription(name types.NamespacedName) *Subscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subscriptions[name.Namespace][name.Name]
}

// all yields every subscription. The caller holds Hub.mu.
func (h *Hub) all() iter.Seq[*Subscription] {
	return func(yield func(*Subscription) bool) {
		for _, inNamespace := range h.subscriptions {
			for _, s := range inNamespace {
				if !yield(s) {
					return
				}
			}
		}
	}
}
