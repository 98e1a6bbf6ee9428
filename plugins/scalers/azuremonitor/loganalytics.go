package azuremonitor

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/azure"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

type logAnalyticsConfig struct {
	Workspace string `param:"workspaceId" from:"auth,metadata,env" doc:"The workspace's ID."`
	kustoQuery

	Tenant string     `param:"tenantId,optional" from:"auth,metadata,env" doc:"The application's tenant. Required without podIdentity, as are the next two."`
	Client string     `param:"clientId,optional" from:"auth,metadata,env" doc:"The application's client ID."`
	Secret sdk.Secret `param:"clientSecret,optional" from:"auth,metadata,env" doc:"The application's client secret."`
	environment
	Endpoint  string        `param:"logAnalyticsResourceURL,optional" doc:"The URL of the API. Required in the cloud Private."`
	UnsafeSSL bool          `param:"unsafeSsl" doc:"Accept any certificate of the API. That of the login is always checked."`
	Timeout   time.Duration `param:"timeout,optional" doc:"The deadline of a read. The default is 30 seconds."`
}

func (c *logAnalyticsConfig) Validate() error {
	// The URL may be given with the API's version or without.
	endpoint := azure.Param{Key: "logAnalyticsResourceURL", Value: strings.TrimSuffix(strings.TrimRight(c.Endpoint, "/"), "/v1")}
	app := application{c.Tenant, azure.Param{Key: "clientId", Value: c.Client}, "clientSecret", c.Secret}
	return errors.Join(checkPath("workspaceId", c.Workspace), c.resolve(endpoint, func(cloud azure.Cloud) string { return cloud.LogAnalytics }, app))
}

func openLogAnalytics(_ context.Context, c logAnalyticsConfig) (sdk.Scaler, error) {
	request := httpsource.Request{Method: http.MethodPost, Path: "v1/workspaces/" + url.PathEscape(c.Workspace) + "/query", JSON: map[string]string{"query": c.Query}}
	return c.open(query{
		metric: "azure-log-analytics-" + c.Workspace, threshold: c.threshold(), role: "Log Analytics Reader",
		key: []string{request.Path, c.Query}, skipVerify: c.UnsafeSSL, timeout: c.Timeout,
		request: func(time.Time) httpsource.Request { return request }, parse: parseLogAnalytics,
	})
}

func parseLogAnalytics(response *httpsource.Response, _ time.Time) (answer, error) {
	var reply struct {
		Tables []table
		Error  *serviceError
	}
	switch err := response.JSON(&reply); {
	case err != nil:
		return answer{}, err
	case reply.Error != nil:
		return answer{}, partial(response, reply.Error)
	case len(reply.Tables) != 1:
		return answer{}, sdk.Invalid("query", "gives %d tables, but scaling needs one; keep one tabular statement", len(reply.Tables))
	}
	return reply.Tables[0].number()
}

func partial(response *httpsource.Response, cause *serviceError) error {
	return sdk.NoData("the query's result is partial (%s); have it read less, as with a shorter time range", response.Quote(cause.text()))
}
