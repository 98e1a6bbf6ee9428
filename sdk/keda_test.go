package sdk_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/bellows-autoscaler/bellows/proto/externalscaler"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
)

func (c *counted) kedaRead(metadata keys) (*externalscaler.GetMetricsResponse, error) {
	return externalscaler.NewExternalScalerClient(c.Conn).GetMetrics(c.t.Context(), &externalscaler.GetMetricsRequest{
		ScaledObjectRef: &externalscaler.ScaledObjectRef{Name: "web", Namespace: "shop", ScalerMetadata: metadata},
	})
}

func TestKEDAGetsTheSameMetric(t *testing.T) {
	c := serve(t, sdk.Scaler{Read: reads(sdk.Reading{}, nil)})
	got, err := externalscaler.NewExternalScalerClient(c.Conn).GetMetricSpec(t.Context(), &externalscaler.ScaledObjectRef{})
	want := []*externalscaler.MetricSpec{{MetricName: "a-b-c-d-e-f- G", TargetSize: 3, TargetSizeFloat: 2.5}}
	if diff := cmp.Diff(want, got.GetMetricSpecs(), protocmp.Transform()); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestKEDAGetsValuesThatItCanHold(t *testing.T) {
	for value, want := range map[float64]float64{0.25: 0.25, -3: -3, 1e300: 9e15, math.Inf(1): 2.5e5} {
		reply, err := serve(t, sdk.Scaler{Read: reads(sdk.Reading{Value: value}, nil)}).kedaRead(nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := reply.GetMetricValues()[0]; got.GetMetricValueFloat() != want || got.GetMetricValue() != int64(math.Ceil(want)) {
			t.Errorf("%v: got %v, want %v", value, got, want)
		}
	}
}

func TestKEDAsFromEnvCarriesASecretValue(t *testing.T) {
	plugin := sdktest.Start(t, sdk.Define("test", func(_ context.Context, l login) (sdk.Scaler, error) {
		return sdk.Scaler{Metric: "m", Target: 1, Read: reads(sdk.Reading{}, errors.New("refused "+l.Password.Reveal()))}, nil
	}))
	_, err := (&counted{Plugin: plugin, t: t}).kedaRead(keys{"passwordFromEnv": "hunter2hunter2"})
	sdktest.WantError(t, err, codes.Unavailable, "refused [redacted]")
}

func TestKEDAsInstancesAreKeyedByTheirMetadata(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, sdk.Scaler{Read: reads(sdk.Reading{}, nil)})
		for _, password := range []string{"old", "old", "new", "old"} {
			if _, err := c.kedaRead(keys{"passwordFromEnv": password, "username": "me", "scalerAddress": "x:1"}); err != nil {
				t.Fatal(err)
			}
		}
		c.is("after reads of two triggers", 2, 0)
		time.Sleep(10 * time.Minute)
		c.is("with no Close", 2, 2)
	})
}

func TestKEDAsStreamFollowsWatch(t *testing.T) {
	values := make(chan int64)
	c := serve(t, watched(values))
	stream, err := externalscaler.NewExternalScalerClient(c.Conn).StreamIsActive(t.Context(), &externalscaler.ScaledObjectRef{})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []bool{false, true} {
		if got, err := stream.Recv(); err != nil || got.GetResult() != want {
			t.Fatalf("got %v, %v, want %t", got, err, want)
		}
		values <- 1
	}
}
