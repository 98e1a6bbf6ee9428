package conformance

import (
	"fmt"
	"strings"
)

// Outcome is how a check ended.
type Outcome int

const (
	// Passed means that the scaler kept the promise.
	Passed Outcome = iota
	// Failed means that it broke it.
	Failed
	// Skipped means that the check does not apply, or could not be made.
	Skipped
)

// A Result is the outcome of one check.
type Result struct {
	// Name identifies the check, and Promise says what it holds the scaler to.
	Name, Promise string
	Outcome       Outcome
	// Detail says what went wrong, or why the check was skipped. It holds no secret.
	Detail string
	// Fix says what to change, after a failure.
	Fix string
}

// A Report has a result for each check, in the order that they ran.
type Report []Result

// Count returns how many checks had the outcome.
func (r Report) Count(outcome Outcome) int {
	count := 0
	for _, result := range r {
		if result.Outcome == outcome {
			count++
		}
	}
	return count
}

// String lays the report out for a terminal.
func (r Report) String() string {
	labels := map[Outcome]string{Passed: "PASS", Failed: "FAIL", Skipped: "SKIP"}
	var out strings.Builder
	for _, result := range r {
		fmt.Fprintf(&out, "%s  %-16s %s\n", labels[result.Outcome], result.Name, result.Promise)
		switch result.Outcome {
		case Failed:
			fmt.Fprintf(&out, "      Found: %s\n      Fix:   %s\n", result.Detail, result.Fix)
		case Skipped:
			fmt.Fprintf(&out, "      Because %s.\n", result.Detail)
		}
	}
	fmt.Fprintf(&out, "\n%d passed, %d failed, %d skipped\n", r.Count(Passed), r.Count(Failed), r.Count(Skipped))
	return out.String()
}
