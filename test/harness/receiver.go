package harness

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Receiver is a sink built on the CloudEvents SDK, which misbehaves on request.
type Receiver struct {
	URL string

	t       servers.T
	address string
	server  *http.Server

	mu     sync.Mutex
	gate   func(*http.Request, *event.Event) int
	events []Received
	seen   map[string]bool
}

// Received is an event, and when it was first taken.
type Received struct {
	event.Event
	At time.Time
}

// Short is the type without its prefix and version, such as workload.scaletozero.
func (r Received) Short() string {
	return strings.TrimSuffix(strings.TrimPrefix(r.Type(), "keda."), ".v1")
}

// NewReceiver starts a receiver that ends with t.
func NewReceiver(t servers.T) *Receiver {
	t.Helper()
	address := servers.Loopback(servers.Port(t))
	r := &Receiver{URL: "http://" + address, t: t, address: address, seen: map[string]bool{}}
	r.Start()
	t.Cleanup(r.Stop)
	return r
}

// Stop drops every connection and refuses new ones.
func (r *Receiver) Stop() { _ = r.server.Close() }

// Start undoes Stop.
func (r *Receiver) Start() {
	r.t.Helper()
	listener, err := servers.Relisten(r.address)
	check(r.t, err)
	server := &http.Server{Handler: http.HandlerFunc(r.serve)}
	r.server = server
	go func() { _ = server.Serve(listener) }()
}

// Gate has each event answered with the status that gate returns, and taken only
// if that is 200. It may block. nil takes every event.
func (r *Receiver) Gate(gate func(*http.Request, *event.Event) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gate = gate
}

func (r *Receiver) serve(w http.ResponseWriter, request *http.Request) {
	e, err := cehttp.NewEventFromHTTPRequest(request)
	if err != nil || e.Validate() != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	gate := r.gate
	r.mu.Unlock()
	if gate != nil {
		if status := gate(request, e); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.seen[e.ID()] {
		r.seen[e.ID()] = true
		r.events = append(r.events, Received{*e, time.Now()})
	}
}

// Events returns what was taken, in order. An id that came again is left out.
func (r *Receiver) Events() []Received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// Subscribe creates a CloudEventSource for the receiver, and waits until it is
// active. spec is further fields in YAML, such as `clusterName: west`.
func (c *Case) Subscribe(name string, r *Receiver, spec ...string) *Object {
	c.T.Helper()
	c.Apply(fmt.Sprintf(`
apiVersion: eventing.keda.sh/v1alpha1
kind: CloudEventSource
metadata: {name: %s}
spec:
  destination: {http: {uri: %q}}
  %s`, name, r.URL, strings.Join(spec, "\n  ")))
	source := c.Object("CloudEventSource", name)
	source.WaitCondition("Active", "True")
	return source
}
