package podmetrics

import (
	"maps"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/bellows-autoscaler/bellows/plugins/internal/exposition"
)

// FuzzParse compares the reading of chosen lines with the library's reading of the whole reply.
func FuzzParse(f *testing.F) {
	f.Add("jobs", "# TYPE jobs gauge\nup 1\njobs{state=\"queued\"} 3\njobs{state=\"a\\n\"} 1e3 17\njobs_total 9\n")
	f.Add(`jobs{state=~"q.*",queue!='a'}`, "jobs{state=\"queued\",} 3\njobs NaN\n")
	f.Add(`{"my.jobs"}`, "{\"my.jobs\",a=\"b\"} 2\n")
	f.Add("jobs", "up 1\njobs 1\n{\"jobs\",a=\"b\"} 2\n{a=\"c\",\"jobs\"} 3\n")
	f.Add("jobs", "jobs 0\n{} 1")
	f.Add("jobs", "up 1\n{j\"obs\"} 1")
	f.Fuzz(func(t *testing.T, metric, reply string) {
		selector, err := exposition.ParseSelector(metric)
		if err != nil {
			return
		}
		got, err := parse(strings.NewReader(reply), []exposition.Selector{selector})
		if err != nil {
			return
		}
		for _, value := range got.series {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				t.Fatalf("a series has the value %v", value)
			}
		}
		if want, ok := parseWhole(reply, selector); ok && !maps.Equal(got.series, want) {
			t.Errorf("got the series %v, want %v", got.series, want)
		}
	})
}

// halfQuoted finds a name such as j"obs". The format has no such thing, and the library reads it as jobs.
var halfQuoted = regexp.MustCompile(`(^|[{,])\s*[^\s"=,{]+"`)

// parseWhole parses every line but the comments, so that every sample is untyped. It takes
// them one at a time, since the library gives a sample with no name that of the line before.
func parseWhole(reply string, selector exposition.Selector) (series map[uint64]float64, ok bool) {
	defer func() { _ = recover() }() // a panic of the library is no reading to compare with
	series = map[uint64]float64{}
	for line := range strings.Lines(reply) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			continue
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(line + "\n"))
		if err != nil || halfQuoted.MatchString(line) {
			return nil, false
		}
		for name, family := range families {
			for _, sample := range family.GetMetric() {
				labels := map[string]string{model.MetricNameLabel: name}
				for _, label := range sample.GetLabel() {
					labels[label.GetName()] = label.GetValue()
				}
				if selector.Matches(labels) {
					series[model.LabelsToSignature(labels)] = sample.GetUntyped().GetValue()
				}
			}
		}
	}
	return series, true
}
