package cli

import (
	"slices"
	"testing"

	"github.com/bellows-autoscaler/bellows/core/internal/cli/replay/trace"
)

func FuzzReplayFlags(f *testing.F) {
	for _, seed := range []string{"1w2.5d12h", "90s", "9999w", "50, 80", "0.1:1:0.1", "1:1e308:1e-300"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var span, again spanFlag
		if span.Set(text) == nil && (span < 0 || span > spanFlag(trace.MaxSpan) || again.Set(span.String()) != nil || again != span) {
			t.Errorf("the span is %v, and reads back as %v", &span, &again)
		}
		var thresholds thresholdsFlag
		if thresholds.Set(text) == nil && (len(thresholds) == 0 || len(thresholds) > maxThresholds || slices.ContainsFunc(thresholds, func(n float64) bool { return !isThreshold(n) })) {
			t.Errorf("the thresholds are %v", thresholds)
		}
	})
}
