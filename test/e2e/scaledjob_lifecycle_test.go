package e2e

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

// pushingQueue is a scaler whose polls show no work, and whose stream shows what it is sent.
type pushingQueue struct {
	scalerv1.UnimplementedScalerServer
	waiting       chan float64
	reads, closes atomic.Int64
}

func waitingReading(waiting float64) *scalerv1.Reading {
	return &scalerv1.Reading{Active: waiting > 0, Metrics: []*scalerv1.Metric{{Name: "orders", Value: &waiting, Waiting: &waiting, InFlight: new(0.0)}}}
}

func (*pushingQueue) Describe(context.Context, *scalerv1.DescribeRequest) (*scalerv1.DescribeResponse, error) {
	return &scalerv1.DescribeResponse{
		Name: "orders", Version: "1", Contract: &scalerv1.ContractVersion{Major: 1},
		TriggerTypes: []*scalerv1.TriggerType{{Name: "orders", Capabilities: &scalerv1.Capabilities{Watch: true}}},
	}, nil
}

func (*pushingQueue) GetMetricSpec(context.Context, *scalerv1.GetMetricSpecRequest) (*scalerv1.GetMetricSpecResponse, error) {
	return &scalerv1.GetMetricSpecResponse{Metrics: []*scalerv1.MetricSpec{{Name: "orders", Target: 2}}, CountsInFlight: true}, nil
}

func (q *pushingQueue) GetMetrics(context.Context, *scalerv1.GetMetricsRequest) (*scalerv1.GetMetricsResponse, error) {
	q.reads.Add(1)
	return &scalerv1.GetMetricsResponse{Reading: waitingReading(0)}, nil
}

func (q *pushingQueue) Watch(_ *scalerv1.WatchRequest, stream grpc.ServerStreamingServer[scalerv1.WatchResponse]) error {
	for {
		select {
		case waiting := <-q.waiting:
			if err := stream.Send(&scalerv1.WatchResponse{Reading: waitingReading(waiting)}); err != nil {
				return err
			}
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (q *pushingQueue) Close(context.Context, *scalerv1.CloseRequest) (*scalerv1.CloseResponse, error) {
	q.closes.Add(1)
	return &scalerv1.CloseResponse{}, nil
}

func startPushingQueue(t *testing.T, c *harness.Case) (*pushingQueue, keda.ScaleTrigger) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.Must(err)
	queue, server := &pushingQueue{waiting: make(chan float64, 1)}, grpc.NewServer()
	scalerv1.RegisterScalerServer(server, queue)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return queue, keda.ScaleTrigger{Type: "external-push", Metadata: map[string]string{"scalerAddress": listener.Addr().String()}}
}

func TestAPushedReadingStartsJobsByItself(t *testing.T) {
	c := harness.Shared(t)
	jobs, _ := endlessJobs(t, c, 0)
	queue, trigger := startPushingQueue(t, c)
	c.ScaledJob("orders", "spec: {pollingInterval: 3600, scalingStrategy: {strategy: exact}}", trigger).WaitReady()
	queue.waiting <- 5
	jobs.Settle(tally{Created: 3}, severalPolls)
}

func TestAScaledJobClosesATriggerOnlyWhenItIsDoneWithIt(t *testing.T) {
	c := harness.Shared(t)
	queue, trigger := startPushingQueue(t, c)
	closesAfterPolls := func(want int64) {
		t.Helper()
		reads := queue.reads.Load()
		c.Eventually("it is polled again", func() error { return harness.Equal(queue.reads.Load() >= reads+4, true) })
		c.Must(harness.Equal(queue.closes.Load(), want))
	}
	sj := c.ScaledJob("orders", "", trigger)
	closesAfterPolls(0)
	sj.Patch("spec: {maxReplicaCount: 3}")
	sj.Patch(newImage)
	closesAfterPolls(0)

	sj.Patch("spec: {triggers: [{type: external-push, metadata: {scalerAddress: %q, region: west}}]}", trigger.Metadata["scalerAddress"])
	c.Eventually("the old trigger is closed", func() error { return harness.Equal(queue.closes.Load(), 1) })
	closesAfterPolls(1)

	sj.Delete()
	c.Eventually("the new trigger is closed", func() error { return harness.Equal(queue.closes.Load(), 2) })
	c.Consistently("nothing is closed twice", severalPolls, func() error { return harness.Equal(queue.closes.Load(), 2) })
}
