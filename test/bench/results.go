package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// A figure is one measured number, with its target if it has one.
type figure struct {
	Name    string   `json:"name"`
	Value   float64  `json:"value"`
	Unit    string   `json:"unit"`
	AtMost  *float64 `json:"atMost,omitempty"`
	AtLeast *float64 `json:"atLeast,omitempty"`
	// Steps lead up to the value, for a plot.
	Steps []step `json:"steps,omitempty"`
	// Beside is the same figure in the other run, and RatioAtMost the target for Value over that.
	Beside      *figure  `json:"beside,omitempty"`
	RatioAtMost *float64 `json:"ratioAtMost,omitempty"`
}

type step struct {
	Seconds  float64 `json:"seconds"`
	Replicas int32   `json:"replicas"`
}

type result struct {
	Scenario string `json:"scenario"`
	Size     int    `json:"size"`
	// Beside names the other run, if there was one.
	Beside  string   `json:"beside,omitempty"`
	Figures []figure `json:"figures"`
	Error   string   `json:"error,omitempty"`
}

func (r *result) setBeside(name string, other result) {
	r.Beside = name
	if other.Error != "" {
		r.Error = name + ": " + other.Error
	}
	for _, theirs := range other.Figures {
		if i := slices.IndexFunc(r.Figures, func(f figure) bool { return f.Name == theirs.Name }); i >= 0 {
			r.Figures[i].Beside = &figure{Name: theirs.Name, Value: theirs.Value, Unit: theirs.Unit, Steps: theirs.Steps}
		}
	}
}

func (f figure) amount(value float64) string {
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", value), "0"), ".") + " " + f.Unit)
}

func (f figure) verdict() string {
	var verdicts []string
	judge := func(met bool, target string, limit float64) {
		verdicts = append(verdicts, fmt.Sprintf("%s %g: %s", target, limit, map[bool]string{true: "met", false: "MISSED"}[met]))
	}
	if f.AtMost != nil {
		judge(f.Value <= *f.AtMost, "at most", *f.AtMost)
	}
	if f.AtLeast != nil {
		judge(f.Value >= *f.AtLeast, "at least", *f.AtLeast)
	}
	if f.RatioAtMost != nil && f.Beside != nil {
		judge(f.Value <= *f.RatioAtMost*f.Beside.Value, "ratio at most", *f.RatioAtMost)
	}
	return strings.Join(verdicts, "; ")
}

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tSIZE\tFIGURE\tVALUE\tBESIDE\tRATIO\tTARGET")
	for _, r := range results {
		for _, f := range r.Figures {
			var beside, ratio string
			if f.Beside != nil {
				beside = r.Beside + ": " + f.amount(f.Beside.Value)
				if f.Beside.Value > 0 {
					ratio = fmt.Sprintf("%.3g", f.Value/f.Beside.Value)
				}
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\n", r.Scenario, r.Size, f.Name, f.amount(f.Value), beside, ratio, f.verdict())
		}
		if r.Error != "" {
			fmt.Fprintf(table, "%s\t%d\tFAILED\t\t\t\t\n", r.Scenario, r.Size)
		}
	}
	return table.Flush()
}

func writeJSON(path string, results []result) error {
	text, err := json.MarshalIndent(struct {
		Version  int      `json:"version"`
		Platform string   `json:"platform"`
		Cores    int      `json:"cores"`
		Results  []result `json:"results"`
	}{1, runtime.GOOS + "/" + runtime.GOARCH, runtime.NumCPU(), results}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
