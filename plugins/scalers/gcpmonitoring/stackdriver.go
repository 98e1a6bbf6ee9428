package gcpmonitoring

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/bellows-autoscaler/bellows/plugins/internal/gcpclient"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/sdk"
)

type stackdriverConfig struct {
	Project    string  `param:"projectId" doc:"The project to ask."`
	Filter     string  `param:"filter" doc:"A Monitoring filter that selects one metric type."`
	Target     float64 `param:"targetValue,target" default:"5" doc:"The metric's value for one replica."`
	Activation float64 `param:"activationTargetValue" default:"0" doc:"The trigger is active above this value."`
	Minutes    int64   `param:"filterDuration" default:"5" doc:"How many minutes back to look for the newest point, up to six weeks."`
	noSeries
	Period  int64  `param:"alignmentPeriodSeconds,optional" doc:"The period that the aligner turns into one point, at least 60."`
	Aligner string `param:"alignmentAligner" default:"none" enum:"none,delta,rate,interpolate,next_older,min,max,mean,count,sum,stddev,count_true,count_false,fraction_true,percentile_99,percentile_95,percentile_50,percentile_05,percent_change" doc:"How the points of one series in a period are combined."`
	Reducer string `param:"alignmentReducer" default:"none" enum:"none,mean,min,max,sum,stddev,count,count_true,count_false,fraction_true,percentile_99,percentile_95,percentile_50,percentile_05" doc:"How several series are combined into one. It needs an aligner."`
	gcpclient.Params

	query query
}

var (
	quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(\s*[=:!])?`)
	// projectSelector finds where a filter chooses its projects.
	projectSelector = regexp.MustCompile(`(?:^|[\s(])(?:project|resource\.labels?\."?project_id"?)\s*[=:!]`)
)

// choosesProject ignores the filter's quoted values, but not a label's name in quotes.
func choosesProject(filter string) bool {
	return projectSelector.MatchString(quotedText.ReplaceAllStringFunc(filter, func(text string) string {
		if strings.HasSuffix(text, `"`) {
			return `""`
		}
		return text
	}))
}

func (c *stackdriverConfig) Validate() error {
	window, err := windowOf(c.Minutes)
	errs := []error{err, gcpclient.CheckProject("projectId", c.Project)}
	if c.Period != 0 && c.Period < 60 {
		errs = append(errs, sdk.Invalid("alignmentPeriodSeconds", "must be at least 60"))
	}
	if c.Period != 0 && c.Aligner == "none" && c.Reducer != "none" {
		errs = append(errs, sdk.Invalid("alignmentAligner", "is required beside alignmentReducer; use mean for a gauge, or rate or delta for a counter"))
	}
	c.query = query{
		project: c.Project, filter: c.Filter, window: window, keys: "projectId, filter, filterDuration and the alignment",
		period: c.Period, aligner: "ALIGN_" + strings.ToUpper(c.Aligner), reducer: "REDUCE_" + strings.ToUpper(c.Reducer),
	}
	if !choosesProject(c.Filter) {
		// In a filter OR binds more tightly than AND, so the clause applies to all of it.
		c.query.filter += " AND " + projectClause(c.Project)
	}
	return errors.Join(errs...)
}

func openStackdriver(_ context.Context, c stackdriverConfig) (sdk.Scaler, error) {
	scaler, err := openQuery(c.Params, c.query, "gcp-stackdriver-"+c.Project, c.Target, c.reading)
	if c.Period == 0 && (c.Aligner != "none" || c.Reducer != "none") {
		scaler.Warnings = []sdk.Warning{{Parameter: "alignmentPeriodSeconds", Message: "is not set, so alignmentAligner and alignmentReducer are ignored; set it to 60 or more"}}
	}
	return scaler, err
}

func (c *stackdriverConfig) reading(all []series) (sdk.Reading, error) {
	if len(all) == 0 {
		return c.emptyReading(fmt.Sprintf("Cloud Monitoring has no point for the filter in %s in the last %v", c.Project, c.query.window), c.Activation)
	}
	value, err := combine(all, math.Max, "set alignmentPeriodSeconds, and an aligner or a reducer that gives a number, such as percentile_99")
	if err != nil {
		return sdk.Reading{}, err
	}
	result := reading.Of(value, c.Activation)
	// KEDA documents that it takes one of several series, so such filters are in use. The largest never hides work.
	if len(all) > 1 && result.Warning == "" {
		result.Estimate = true
		result.Warning = "filter selects several series, and the largest is used; narrow it, or combine them with alignmentPeriodSeconds, alignmentAligner and alignmentReducer"
	}
	return result, nil
}
