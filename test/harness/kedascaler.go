package harness

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/proto/externalscaler"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// KEDAMetric is the name that a [KEDAScaler] gives its metric.
const KEDAMetric = "backlog"

// A KEDAScaler speaks only KEDA's protocol. It is active while its value is above 0.
type KEDAScaler struct {
	Address string

	t       servers.T
	options []grpc.ServerOption
	server  *grpc.Server
	streams atomic.Int64

	mu      sync.Mutex
	value   float64
	err     error
	changed chan struct{}
}

// NewKEDAScaler starts a scaler that ends with t. Options can add TLS or interceptors.
func NewKEDAScaler(t servers.T, options ...grpc.ServerOption) *KEDAScaler {
	t.Helper()
	s := &KEDAScaler{Address: servers.Loopback(servers.Port(t)), t: t, options: options, changed: make(chan struct{})}
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

// Stop drops every connection and refuses new ones.
func (s *KEDAScaler) Stop() { s.server.Stop() }

// Start undoes Stop.
func (s *KEDAScaler) Start() {
	s.t.Helper()
	listener, err := servers.Relisten(s.Address)
	check(s.t, err)
	server := grpc.NewServer(s.options...)
	externalscaler.RegisterExternalScalerServer(server, kedaService{KEDAScaler: s})
	s.server = server
	go func() { _ = server.Serve(listener) }()
}

// Set changes the value, ends a failure, and tells the open streams.
func (s *KEDAScaler) Set(value float64) { s.change(value, nil) }

// Fail makes every read return err.
func (s *KEDAScaler) Fail(err error) { s.change(0, err) }

// Streams counts the open StreamIsActive calls.
func (s *KEDAScaler) Streams() int { return int(s.streams.Load()) }

// Trigger returns a trigger of type external or external-push.
func (s *KEDAScaler) Trigger(triggerType string, target float64) keda.ScaleTrigger {
	return keda.ScaleTrigger{Type: triggerType, Metadata: map[string]string{"scalerAddress": s.Address, "target": fmt.Sprint(target)}}
}

func (s *KEDAScaler) change(value float64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.value, s.err, s.changed = value, err, make(chan struct{})
}

func (s *KEDAScaler) read() (value float64, changed <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, s.changed, s.err
}

type kedaService struct {
	externalscaler.UnimplementedExternalScalerServer
	*KEDAScaler
}

func (kedaService) GetMetricSpec(_ context.Context, ref *externalscaler.ScaledObjectRef) (*externalscaler.GetMetricSpecResponse, error) {
	target, err := strconv.ParseFloat(ref.GetScalerMetadata()["target"], 64)
	return &externalscaler.GetMetricSpecResponse{
		MetricSpecs: []*externalscaler.MetricSpec{{MetricName: KEDAMetric, TargetSizeFloat: target}},
	}, err
}

func (s kedaService) GetMetrics(_ context.Context, request *externalscaler.GetMetricsRequest) (*externalscaler.GetMetricsResponse, error) {
	if request.GetMetricName() != KEDAMetric {
		return nil, fmt.Errorf("asked for the metric %q, but mine is %q", request.GetMetricName(), KEDAMetric)
	}
	value, _, err := s.read()
	return &externalscaler.GetMetricsResponse{
		MetricValues: []*externalscaler.MetricValue{{MetricName: KEDAMetric, MetricValueFloat: value}},
	}, err
}

func (s kedaService) IsActive(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.IsActiveResponse, error) {
	value, _, err := s.read()
	return &externalscaler.IsActiveResponse{Result: value > 0}, err
}

func (s kedaService) StreamIsActive(_ *externalscaler.ScaledObjectRef, stream grpc.ServerStreamingServer[externalscaler.IsActiveResponse]) error {
	s.streams.Add(1)
	defer s.streams.Add(-1)
	for {
		value, changed, err := s.read()
		if err != nil {
			return err
		}
		if err := stream.Send(&externalscaler.IsActiveResponse{Result: value > 0}); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}
