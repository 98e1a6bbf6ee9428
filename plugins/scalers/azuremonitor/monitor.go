package azuremonitor

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/azure"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

const (
	// lateness is how far back to look for the newest point, since points arrive late.
	lateness = 5 * time.Minute
	// wholeWindow is the interval that makes one point of the whole time span.
	wholeWindow = "FULL"
	// maxSeries bounds a split by dimension. Unasked, the service would silently stop at 10.
	maxSeries = 1000
)

type monitorConfig struct {
	Subscription string `param:"subscriptionId" doc:"The resource's subscription."`
	Group        string `param:"resourceGroupName" doc:"The resource's group."`
	Resource     string `param:"resourceURI" doc:"The resource, as provider/type/name, with a further /type/name for each level of nesting."`
	Metric       string `param:"metricName" doc:"One metric of the resource."`
	Namespace    string `param:"metricNamespace,optional" doc:"The metric's namespace, which a custom metric needs."`
	Filter       string `param:"metricFilter,optional" doc:"A filter on dimensions, such as EntityName eq 'orders'."`
	Aggregation  string `param:"metricAggregationType" enum:"Average,Total,Maximum,Minimum,Count" doc:"How the samples of a period are combined."`
	Window       string `param:"metricAggregationInterval,optional" doc:"The period to aggregate over, as hours:minutes:seconds. Without it, the value is that of the newest minute."`
	Interval     string `param:"metricInterval,optional" doc:"Read the newest point of this length within that period: PT1M, PT5M, PT15M, PT30M, PT1H, PT6H, PT12H, P1D, one of those as hours:minutes:seconds, or FULL."`
	threshold

	Tenant string     `param:"tenantId,optional" from:"metadata,auth" doc:"The application's tenant. Required without podIdentity, as are the next two."`
	Client string     `param:"activeDirectoryClientId,optional" from:"metadata,env,auth" doc:"The application's client ID."`
	Secret sdk.Secret `param:"activeDirectoryClientPassword,optional" from:"metadata,env,auth" doc:"The application's client secret."`
	environment
	Endpoint string `param:"azureResourceManagerEndpoint,optional" doc:"The URL of Resource Manager. Required in the cloud Private."`

	// span is the time to ask for, and interval the length of its points, or empty for the metric's shortest.
	span     time.Duration
	interval string
}

// intervals are the lengths that a point can have.
var intervals = map[string]time.Duration{
	"PT1M": time.Minute, "PT5M": 5 * time.Minute, "PT15M": 15 * time.Minute, "PT30M": 30 * time.Minute,
	"PT1H": time.Hour, "PT6H": 6 * time.Hour, "PT12H": 12 * time.Hour, "P1D": 24 * time.Hour,
}

func (c *monitorConfig) Validate() error {
	errs := []error{c.chooseSpan(), checkPath("subscriptionId", c.Subscription), checkPath("resourceGroupName", c.Group), checkPath("resourceURI", c.Resource)}
	if segments := strings.Split(c.Resource, "/"); c.Resource != "" && (len(segments) < 3 || len(segments)%2 == 0 || slices.Contains(segments, "")) {
		errs = append(errs, sdk.Invalid("resourceURI", "must be provider/type/name, as in Microsoft.ServiceBus/namespaces/shop: the part of the resource's ID after /providers/"))
	}
	app := application{c.Tenant, azure.Param{Key: "activeDirectoryClientId", Value: c.Client}, "activeDirectoryClientPassword", c.Secret}
	err := c.resolve(azure.Param{Key: "azureResourceManagerEndpoint", Value: c.Endpoint}, func(cloud azure.Cloud) string { return cloud.ResourceManager }, app)
	return errors.Join(append(errs, err)...)
}

func (c *monitorConfig) chooseSpan() error {
	window, ok := parseClock(cmp.Or(c.Window, "0:5:0"), time.Hour, time.Minute, time.Second)
	if !ok {
		return sdk.Invalid("metricAggregationInterval", "must be hours:minutes:seconds, such as 0:5:0, above 0 and at most 93 days")
	}
	c.span, c.interval = max(window, lateness), strings.ToUpper(c.Interval)
	if length, ok := parseClock(c.Interval, time.Hour, time.Minute, time.Second); ok {
		for name, d := range intervals {
			if d == length {
				c.interval = name
			}
		}
	}
	switch length := intervals[c.interval]; {
	case c.interval == wholeWindow, c.interval == "" && c.Window != "" && window > time.Minute:
		c.span, c.interval = max(window, time.Minute), wholeWindow
	case length > 0: // whole points, and two at least
		c.span = max((c.span + length - 1).Truncate(length), 2*length)
	case c.interval != "":
		return sdk.Invalid("metricInterval", "must be PT1M, PT5M, PT15M, PT30M, PT1H, PT6H, PT12H, P1D or FULL")
	}
	return nil
}

// parseClock reads whole numbers of the units, with colons between them. The sum must be above 0, and within the 93 days that metrics are kept.
func parseClock(text string, units ...time.Duration) (time.Duration, bool) {
	parts := strings.Split(text, ":")
	if len(parts) != len(units) {
		return 0, false
	}
	var sum time.Duration
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 20)
		if err != nil {
			return 0, false
		}
		sum += time.Duration(n) * units[i]
	}
	return sum, sum > 0 && sum <= 93*24*time.Hour
}

// checkPath refuses a text that would lead a request to another API of the host.
func checkPath(key, text string) error {
	if slices.Contains(strings.Split(text, "/"), "..") {
		return sdk.Invalid(key, "cannot have .. as a part of its path; give it as the portal shows it")
	}
	return nil
}

func openMonitor(_ context.Context, c monitorConfig) (sdk.Scaler, error) {
	return c.open(query{
		metric: "azure-monitor-" + c.Metric, threshold: c.threshold, role: "Monitoring Reader",
		key:     []string{c.path(), c.Metric, c.Namespace, c.Filter, c.Aggregation, c.span.String(), c.interval},
		request: c.request, parse: c.parse,
	})
}

func (c *monitorConfig) path() string {
	return "subscriptions/" + url.PathEscape(c.Subscription) + "/resourceGroups/" + url.PathEscape(c.Group) +
		"/providers/" + azure.EscapePath(c.Resource) + "/providers/Microsoft.Insights/metrics"
}

// request leaves out the minute that has not ended.
func (c *monitorConfig) request(now time.Time) httpsource.Request {
	end := now.Truncate(time.Minute)
	query := url.Values{
		"api-version": {"2024-02-01"}, "aggregation": {c.Aggregation},
		"metricnames": {strings.ReplaceAll(c.Metric, ",", "%2")}, // the API's escape for a comma in a name
		"timespan":    {end.Add(-c.span).Format(time.RFC3339) + "/" + end.Format(time.RFC3339)},
	}
	if c.interval != "" {
		query.Set("interval", c.interval)
	}
	if c.Namespace != "" {
		query.Set("metricnamespace", c.Namespace)
	}
	if c.Filter != "" {
		query.Set("$filter", c.Filter)
		query.Set("top", strconv.Itoa(maxSeries+1))
	}
	return httpsource.Request{Path: c.path(), Query: query}
}

type point struct {
	TimeStamp                               time.Time
	Average, Total, Maximum, Minimum, Count *float64
}

func (p point) value(aggregation string) *float64 {
	switch aggregation {
	case "Average":
		return p.Average
	case "Total":
		return p.Total
	case "Maximum":
		return p.Maximum
	case "Minimum":
		return p.Minimum
	}
	return p.Count
}

type series struct{ Data []point }

func (c *monitorConfig) parse(response *httpsource.Response, now time.Time) (answer, error) {
	var reply struct {
		Interval string
		Value    []struct {
			ErrorCode, ErrorMessage string
			Timeseries              []series
		}
	}
	if err := response.JSON(&reply); err != nil {
		return answer{}, err
	}
	if len(reply.Value) != 1 {
		return answer{}, sdk.NoData("Azure Monitor answered with %d metrics, not one; check metricName", len(reply.Value))
	}
	switch metric := reply.Value[0]; {
	case metric.ErrorCode != "" && metric.ErrorCode != "Success":
		return answer{}, sdk.NoData("Azure Monitor could not read the metric (%s); check metricAggregationType and metricFilter", response.Quote(metric.ErrorCode+" "+azure.WithoutIDs(metric.ErrorMessage)))
	case len(metric.Timeseries) > maxSeries:
		return answer{}, sdk.Invalid("metricFilter", "splits the metric into more than 1,000 series; narrow it")
	}
	length := intervals[reply.Interval]
	if c.interval == wholeWindow {
		length = 0
	}
	values := c.newest(reply.Value[0].Timeseries, now.Add(-length))
	if len(values) == 0 {
		return answer{empty: "the metric has no " + c.Aggregation + " in the period"}, nil
	}
	return answer{value: c.combine(values)}, nil
}

// newest returns each series' value at the latest time that has any. A point that began after
// finishedIfBy is still filling, and is used only if the period has no other, as for an hourly metric.
func (c *monitorConfig) newest(all []series, finishedIfBy time.Time) []float64 {
	finished := func(p point) bool { return !p.TimeStamp.After(finishedIfBy) }
	anyFinished := slices.ContainsFunc(all, func(s series) bool { return slices.ContainsFunc(s.Data, finished) })
	var latest time.Time
	var values []float64
	for _, s := range all {
		for _, p := range slices.Backward(s.Data) {
			value := p.value(c.Aggregation)
			if value == nil || anyFinished && !finished(p) {
				continue
			}
			if p.TimeStamp.After(latest) {
				latest, values = p.TimeStamp, nil
			}
			if p.TimeStamp.Equal(latest) {
				values = append(values, *value)
			}
			break
		}
	}
	return values
}

func (c *monitorConfig) combine(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	switch c.Aggregation {
	case "Average":
		return sum / float64(len(values))
	case "Maximum":
		return slices.Max(values)
	case "Minimum":
		return slices.Min(values)
	}
	return sum
}
