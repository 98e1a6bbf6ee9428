package splunkobservability

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func FuzzStream(f *testing.F) {
	const (
		data = "event: data\ndata: {\"logicalTimestampMs\": 1000,\ndata: \"data\": [{\"value\": 12.5}, {\"value\": null}, {\"value\": \"NaN\"}]}\n\n"
		end  = "event: control-message\r\ndata: {\"event\": \"END_OF_CHANNEL\"}\r\n\r\n"
	)
	for _, seed := range []string{data + data + end, data, "event: error\ndata: {\"errors\": []}\n\n", ": comment\n\n" + end} {
		f.Add([]byte(seed), uint(80))
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		points, err := pointsOf(stream, strings.TrimSpace)
		if err != nil {
			return
		}
		for _, point := range points {
			if math.IsNaN(point.Value) || math.IsInf(point.Value, -1) {
				t.Fatalf("a point has the value %v", point.Value)
			}
		}
		// A stream that breaks off must not give fewer points.
		if early, err := pointsOf(stream[:cut%uint(len(stream))], strings.TrimSpace); err == nil && !slices.Equal(early, points) {
			t.Errorf("the whole stream gives %v, and its start %v", points, early)
		}
	})
}
