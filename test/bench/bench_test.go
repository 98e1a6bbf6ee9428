package main

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// This keeps the scenarios from rotting. It judges no figure.
func TestEveryScenarioRunsAtATinySize(t *testing.T) {
	if err := cluster.Fetch(); err != nil {
		servers.Missing(t, err)
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			r := s.measure(t.Context(), s.tiny, true)
			if r.Error != "" || len(r.Figures) == 0 {
				t.Fatalf("got %d figures and the error %q", len(r.Figures), r.Error)
			}
			for _, f := range r.Figures {
				if math.IsNaN(f.Value) || math.IsInf(f.Value, 0) {
					t.Errorf("%s is %v", f.Name, f.Value)
				}
			}
		})
	}
}

func TestAnUnknownScenarioListsTheKnownOnes(t *testing.T) {
	if _, err := choose("idle,idel"); err == nil || !strings.Contains(err.Error(), `"idel"`) || !strings.Contains(err.Error(), "  idle ") {
		t.Errorf("got %v", err)
	}
}

func TestTheTableShowsMissesAndFailures(t *testing.T) {
	var got strings.Builder
	if err := printTable(&got, []result{{Scenario: "a", Size: 2, Error: "broke", Figures: []figure{
		{Name: "Memory", Value: 100.5, Unit: "MiB", AtMost: new(100.0)},
		{Name: "Rate", Value: 1200, Unit: "/s", AtLeast: new(1000.0)},
	}}}); err != nil {
		t.Fatal(err)
	}
	const want = `SCENARIO SIZE FIGURE VALUE TARGET
		a 2 Memory 100.5 MiB at most 100: MISSED
		a 2 Rate 1200 /s at least 1000: met
		a 2 FAILED`
	if diff := cmp.Diff(strings.Fields(want), strings.Fields(got.String())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
