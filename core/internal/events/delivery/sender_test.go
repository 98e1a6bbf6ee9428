package delivery

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events/store"
)

func TestNothingIsSentWithoutTheLease(t *testing.T) {
	var heard atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { heard.Store(true) }))
	defer receiver.Close()
	for _, want := range []error{context.Canceled, nil} {
		s, err := newSender(Settings{Destination: eventing.Destination{HTTP: &eventing.CloudEventHTTP{URI: receiver.URL}}},
			&Options{AwaitLease: func(context.Context) error { return want }})
		if err != nil {
			t.Fatal(err)
		}
		err = s.Send(t.Context(), &store.Record{ID: "1", Time: time.Now(), Type: "keda.scaledobject.ready.v1", Data: []byte("{}")})
		if !errors.Is(err, want) || heard.Load() != (want == nil) {
			t.Errorf("got %v, want %v, and the receiver heard of it: %t", err, want, heard.Load())
		}
	}
}
