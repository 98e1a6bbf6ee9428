package gcpmonitoring

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/gcpclient"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/plugins/internal/timeseries"
	"github.com/bellows-autoscaler/bellows/sdk"
)

const (
	sampleInterval = time.Minute
	// aggregationPeriod is the time that gcp-pubsub's aggregation covers, and the most that is kept of a series.
	aggregationPeriod = 3 * time.Minute
	// staleAfter is well beyond the usual delay of a point.
	staleAfter = 10 * time.Minute
)

var errIncomplete = errors.New("the reply of Cloud Monitoring says that its data is incomplete; it is busy or partly down")

type series struct {
	Metric, Resource struct {
		Type   string
		Labels map[string]string
	}
	MetricKind string
	// Points are newest first.
	Points []point
}

type point struct {
	Interval struct{ EndTime time.Time }
	Value    struct {
		Int64Value, DoubleValue *gcpclient.Number
		DistributionValue       *distribution
	}
}

// number fails for a value that is not one, with the cure given.
func (p point) number(cure string) (float64, error) {
	switch {
	case p.Value.Int64Value != nil:
		return float64(*p.Value.Int64Value), nil
	case p.Value.DoubleValue != nil:
		return float64(*p.Value.DoubleValue), nil
	case p.Value.DistributionValue != nil:
		return 0, sdk.Invalid("", "the metric's values are distributions; %s", cure)
	}
	return 0, sdk.Invalid("", "the metric's values are not numbers; choose another metric")
}

// A seriesSet collects the pages of a reply. A page holds a number of points, so one series can be on several.
type seriesSet struct {
	all   []series
	index map[string]int
}

func (set *seriesSet) add(page []series) {
	if set.index == nil {
		set.index = map[string]int{}
	}
	for _, s := range page {
		if len(s.Points) == 0 {
			continue
		}
		id := fmt.Sprintf("%q %q", s.Metric, s.Resource)
		i, known := set.index[id]
		if known {
			s.Points = slices.Concat(set.all[i].Points, s.Points)
		} else {
			i, set.index[id], set.all = len(set.all), len(set.all), append(set.all, series{})
		}
		s.Points = slices.Clone(s.after(s.Points[0].Interval.EndTime.Add(-aggregationPeriod)))
		set.all[i] = s
	}
}

// after returns the points that ended after a time.
func (s series) after(start time.Time) []point {
	if i := slices.IndexFunc(s.Points, func(p point) bool { return !p.Interval.EndTime.After(start) }); i >= 0 {
		return s.Points[:i]
	}
	return s.Points
}

// newestTime returns the end of the newest point of any series.
func newestTime(all []series) (newest time.Time) {
	for _, s := range all {
		if end := s.Points[0].Interval.EndTime; end.After(newest) {
			newest = end
		}
	}
	return newest
}

// current returns, for each series, the points that describe the last period that has data. For a gauge
// that is its newest point, however late. A counter of events has no point for a minute without any.
func current(all []series, period time.Duration) [][]point {
	start := newestTime(all).Add(-period)
	var points [][]point
	for _, s := range all {
		if s.MetricKind != "DELTA" {
			points = append(points, s.Points[:1])
		} else if recent := s.after(start); len(recent) > 0 {
			points = append(points, recent)
		}
	}
	return points
}

// combine joins the current values of the parts of a metric, such as its regions.
func combine(all []series, join func(a, b float64) float64, cure string) (total float64, err error) {
	for i, points := range current(all, sampleInterval) {
		value, err := points[0].number(cure)
		if err != nil {
			return 0, err
		}
		if i > 0 {
			value = join(total, value)
		}
		total = value
	}
	return total, nil
}

func add(a, b float64) float64 { return a + b }

// datedReading is for a metric that is sampled every minute. It says so when work is known only from an old point.
func datedReading(all []series, value, activation float64) sdk.Reading {
	result := reading.Of(value, activation)
	if result.Active && time.Since(newestTime(all)) > staleAfter {
		result.Estimate = true
		result.Warning = fmt.Sprintf("the newest point in Cloud Monitoring is more than %.0f minutes old, so the work may be done; shorten the time that is searched", staleAfter.Minutes())
	}
	return result
}

// noSeries holds the keys that say what it means if a query finds no series.
type noSeries struct {
	ValueIfNull *float64 `param:"valueIfNull" doc:"The value when there is no point in that time. It takes the place of ignoreNullValues."`
	timeseries.Nulls
}

func (n noSeries) emptyReading(why string, activation float64) (sdk.Reading, error) {
	if n.ValueIfNull == nil {
		return reading.OfSeries(0, why, activation, n.IgnoreNullValues)
	}
	result := reading.Of(*n.ValueIfNull, activation)
	if *n.ValueIfNull == 0 {
		result.NoData = why
	}
	return result, nil
}
