package main

import (
	"encoding/json"
	"path"
	"strings"
	"time"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// everyTypeFrom is the length from which a soak must have caused every type of event. In a shorter one some are left to chance.
const everyTypeFrom = 5 * time.Minute

// clusterSink takes only what no namespace's source gets.
const clusterSink = `
apiVersion: eventing.keda.sh/v1alpha1
kind: ClusterCloudEventSource
metadata: {name: sink}
spec:
  destination: {http: {uri: $URL}}
  eventSubscription:
    includedEventTypes:
      - keda.authentication.clustertriggerauthentication.created.v1
      - keda.authentication.clustertriggerauthentication.updated.v1
      - keda.authentication.clustertriggerauthentication.removed.v1`

func (s *soak) subscribe() {
	s.c.Subscribe("sink", s.sink)
	s.neighbour.Subscribe("sink", s.sink)
	s.c.Apply(clusterSink, "$URL", s.sink.URL)
	s.c.Object("ClusterCloudEventSource", "sink").WaitCondition("Active", "True")
	if s.duration >= everyTypeFrom {
		for _, eventType := range eventing.EventTypes() {
			s.history.RequiredTypes = append(s.history.RequiredTypes, strings.TrimSuffix(strings.TrimPrefix(string(eventType), "keda."), ".v1"))
		}
	}
}

// collectEvents gives each object the events that the sink has taken for it.
func (s *soak) collectEvents(h *observer.History) {
	subjects := map[string]*observer.Object{}
	for _, o := range h.Watched() {
		subjects[o.Name], o.Events = o, nil
	}
	for _, script := range h.Scripts {
		subjects[script.Name], script.Events = &script.Object, nil
	}
	h.Heard = map[string]int{}
	for _, received := range s.sink.Events() {
		if o := subjects[path.Base(received.Subject())]; o != nil {
			e := observer.Event{Time: received.Time(), Type: received.Short()}
			s.c.Must(json.Unmarshal(received.Data(), &e))
			o.Events = append(o.Events, e)
			h.Heard[e.Type]++
		}
	}
}
