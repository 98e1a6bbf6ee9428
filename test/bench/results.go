package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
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
}

type result struct {
	Scenario string   `json:"scenario"`
	Size     int      `json:"size"`
	Figures  []figure `json:"figures"`
	Error    string   `json:"error,omitempty"`
}

func (f figure) verdict() string {
	switch {
	case f.AtMost != nil && f.Value > *f.AtMost:
		return fmt.Sprintf("at most %g: MISSED", *f.AtMost)
	case f.AtLeast != nil && f.Value < *f.AtLeast:
		return fmt.Sprintf("at least %g: MISSED", *f.AtLeast)
	case f.AtMost != nil:
		return fmt.Sprintf("at most %g: met", *f.AtMost)
	case f.AtLeast != nil:
		return fmt.Sprintf("at least %g: met", *f.AtLeast)
	}
	return ""
}

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tSIZE\tFIGURE\tVALUE\tTARGET")
	for _, r := range results {
		for _, f := range r.Figures {
			value := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", f.Value), "0"), ".")
			fmt.Fprintf(table, "%s\t%d\t%s\t%s %s\t%s\n", r.Scenario, r.Size, f.Name, value, f.Unit, f.verdict())
		}
		if r.Error != "" {
			fmt.Fprintf(table, "%s\t%d\tFAILED\t\t\n", r.Scenario, r.Size)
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
