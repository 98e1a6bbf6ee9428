package delivery

import (
	"context"
	"errors"
	"net/url"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/bellows-autoscaler/bellows/core/internal/events/sink"
	"github.com/bellows-autoscaler/bellows/core/internal/events/store"
)

const maxClusterNameBytes = 253

// sender turns stored records into CloudEvents with KEDA's attributes, and sends them to one sink.
type sender struct {
	sink *sink.Sink
	// source is the source attribute. It and each subject begin with prefix.
	source, prefix string
	awaitLease     func(context.Context) error
}

func newSender(s Settings, options *Options) (*sender, error) {
	if len(s.ClusterName) > maxClusterNameBytes {
		return nil, errors.New("clusterName is longer than 253 bytes; shorten it")
	}
	destination, err := sink.New(s.Destination, s.Credentials, options.Minter)
	if err != nil {
		return nil, err
	}
	// The source is a URI reference, and both attributes travel in headers.
	prefix := (&url.URL{Path: "/" + s.ClusterName + "/"}).EscapedPath()
	return &sender{sink: destination, source: prefix + options.Namespace + "/keda", prefix: prefix, awaitLease: options.AwaitLease}, nil
}

func (s *sender) Send(ctx context.Context, r *store.Record) error {
	if s.awaitLease != nil {
		if err := s.awaitLease(ctx); err != nil {
			return err
		}
	}
	e := event.New()
	e.SetID(r.ID)
	e.SetTime(r.Time)
	e.SetType(r.Type)
	e.SetSource(s.source)
	e.SetSubject(s.prefix + r.Subject)
	e.SetDataContentType(event.ApplicationJSON)
	e.DataEncoded = r.Data
	return s.sink.Send(ctx, &e)
}
