package azuremonitor

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/azure"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

type appInsightsConfig struct {
	App         string `param:"applicationInsightsId" from:"metadata,auth,env" doc:"The application ID, from the resource's page API Access."`
	Metric      string `param:"metricId" doc:"The metric, such as requests/count."`
	Aggregation string `param:"metricAggregationType" doc:"How its samples are combined: sum, avg, min, max, count or unique, as the metric allows."`
	Timespan    string `param:"metricAggregationTimespan" doc:"The period to aggregate over, as hours:minutes."`
	Filter      string `param:"metricFilter,optional" doc:"An OData filter, such as cloud/roleName eq 'shop'."`
	threshold

	Tenant string     `param:"tenantId,optional" from:"metadata,auth,env" doc:"The application's tenant. Required without podIdentity, as are the next two."`
	Client string     `param:"activeDirectoryClientId,optional" from:"metadata,auth,env" doc:"The application's client ID."`
	Secret sdk.Secret `param:"activeDirectoryClientPassword,optional" from:"auth,env" doc:"The application's client secret."`
	environment
	Endpoint string `param:"appInsightsResourceURL,optional" doc:"The URL of the API. Required in the cloud Private."`

	span time.Duration
}

func (c *appInsightsConfig) Validate() error {
	errs := []error{checkPath("applicationInsightsId", c.App), checkPath("metricId", c.Metric)}
	var ok bool
	if c.span, ok = parseClock(c.Timespan, time.Hour, time.Minute); !ok && c.Timespan != "" {
		errs = append(errs, sdk.Invalid("metricAggregationTimespan", "must be hours:minutes, such as 0:5, above 0 and at most 93 days"))
	}
	app := application{c.Tenant, azure.Param{Key: "activeDirectoryClientId", Value: c.Client}, "activeDirectoryClientPassword", c.Secret}
	err := c.resolve(azure.Param{Key: "appInsightsResourceURL", Value: c.Endpoint}, func(cloud azure.Cloud) string { return cloud.AppInsights }, app)
	return errors.Join(append(errs, err)...)
}

func openAppInsights(_ context.Context, c appInsightsConfig) (sdk.Scaler, error) {
	request := httpsource.Request{
		Path:  "v1/apps/" + url.PathEscape(c.App) + "/metrics/" + azure.EscapePath(c.Metric),
		Query: url.Values{"aggregation": {c.Aggregation}, "timespan": {fmt.Sprintf("PT%02dH%02dM", int(c.span.Hours()), int(c.span.Minutes())%60)}},
	}
	if filter := c.Filter; filter != "" {
		// KEDA decodes the filter, so some are written percent-encoded.
		if decoded, err := url.PathUnescape(filter); err == nil {
			filter = decoded
		}
		request.Query.Set("filter", filter)
	}
	return c.open(query{
		metric: "azure-app-insights-" + c.Metric, threshold: c.threshold, role: "Monitoring Reader",
		key:     []string{request.Path, request.Query.Encode()},
		request: func(time.Time) httpsource.Request { return request }, parse: c.parse,
	})
}

func (c *appInsightsConfig) parse(response *httpsource.Response, _ time.Time) (answer, error) {
	var reply struct{ Value map[string]any }
	if err := response.JSON(&reply); err != nil {
		return answer{}, err
	}
	if reply.Value == nil {
		return answer{}, sdk.NoData("the reply is not a result of Application Insights; check cloud and appInsightsResourceURL")
	}
	aggregations, _ := reply.Value[c.Metric].(map[string]any)
	switch value := aggregations[strings.ToLower(c.Aggregation)].(type) {
	case float64:
		return answer{value: value}, nil
	case nil:
		return answer{empty: fmt.Sprintf("%s has no %s in the period", c.Metric, c.Aggregation)}, nil
	}
	return answer{}, sdk.NoData("the %s of %s is not a number; check metricId and metricAggregationType", c.Aggregation, c.Metric)
}
