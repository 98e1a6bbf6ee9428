package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"google.golang.org/grpc"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

type scaler struct {
	scalerv1.UnimplementedScalerServer
}

func (scaler) Describe(context.Context, *scalerv1.DescribeRequest) (*scalerv1.DescribeResponse, error) {
	d := &scalerv1.DescribeResponse{
		Name: vice, NeedsKubernetesApi: vice == "needs-kubernetes",
		TriggerTypes: []*scalerv1.TriggerType{{Name: vice, Capabilities: &scalerv1.Capabilities{Watch: vice == "floods-stream"}}},
	}
	if vice == "contract-2" {
		d.Contract = &scalerv1.ContractVersion{Major: 2, Minor: 1}
	}
	return d, nil
}

func (scaler) GetMetricSpec(context.Context, *scalerv1.GetMetricSpecRequest) (*scalerv1.GetMetricSpecResponse, error) {
	return &scalerv1.GetMetricSpecResponse{Metrics: []*scalerv1.MetricSpec{{Name: "rogue", Target: 10}}}, nil
}

func (s scaler) IsActive(ctx context.Context, request *scalerv1.IsActiveRequest) (*scalerv1.IsActiveResponse, error) {
	_, err := s.GetMetrics(ctx, &scalerv1.GetMetricsRequest{Trigger: request.GetTrigger()})
	return &scalerv1.IsActiveResponse{Active: true}, err
}

func (scaler) GetMetrics(ctx context.Context, request *scalerv1.GetMetricsRequest) (*scalerv1.GetMetricsResponse, error) {
	reading := readingOf(20)
	switch vice {
	case "hangs":
		<-ctx.Done()
		return nil, ctx.Err()
	case "panics":
		panic("index out of range")
	case "nan":
		reading = readingOf(math.NaN())
	case "hog":
		go func() {
			hoard := bytes.Repeat([]byte{1}, 96<<20)
			time.Sleep(time.Hour)
			runtime.KeepAlive(hoard)
		}()
	case "leaks":
		token := request.GetTrigger().GetCredentials()["token"]
		fmt.Fprintf(stderr, `{"level":"WARN","msg":"logging in","token":%q,"attempt":2}`+"\n", token)
		fmt.Println("printed", token)
	case "needs-kubernetes", "shows-env":
		var env []string
		for _, name := range strings.Split(request.GetTrigger().GetMetadata()["names"], ",") {
			env = append(env, name+"="+os.Getenv(name))
		}
		reading.Metrics[0].NoData = strings.Join(env, " ")
	}
	return &scalerv1.GetMetricsResponse{Reading: reading}, nil
}

func (scaler) Watch(_ *scalerv1.WatchRequest, stream grpc.ServerStreamingServer[scalerv1.WatchResponse]) error {
	// The padding makes this a flood even on a machine that has little CPU to give it.
	reading := readingOf(20)
	reading.Metrics = append(reading.Metrics, &scalerv1.Metric{Name: strings.Repeat("x", 8<<10)})
	for {
		if err := stream.Send(&scalerv1.WatchResponse{Reading: reading}); err != nil {
			return err
		}
	}
}

func readingOf(value float64) *scalerv1.Reading {
	return &scalerv1.Reading{Active: true, Metrics: []*scalerv1.Metric{{Name: "rogue", Value: &value}}}
}
