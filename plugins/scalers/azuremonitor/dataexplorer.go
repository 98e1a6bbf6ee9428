package azuremonitor

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/azure"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

type dataExplorerConfig struct {
	Endpoint string `param:"endpoint" doc:"The cluster's URL, such as https://shop.westeurope.kusto.windows.net."`
	Database string `param:"databaseName" doc:"The database."`
	kustoQuery

	Tenant string     `param:"tenantId,optional" from:"metadata,auth,env" doc:"The application's tenant. Required without podIdentity, as are the next two."`
	Client string     `param:"clientId,optional" from:"metadata,auth,env" doc:"The application's client ID."`
	Secret sdk.Secret `param:"clientSecret,optional" from:"auth,env" doc:"The application's client secret."`
	environment
}

func (c *dataExplorerConfig) Validate() error {
	app := application{c.Tenant, azure.Param{Key: "clientId", Value: c.Client}, "clientSecret", c.Secret}
	return c.resolve(azure.Param{Key: "endpoint", Value: c.Endpoint}, nil, app)
}

func openDataExplorer(_ context.Context, c dataExplorerConfig) (sdk.Scaler, error) {
	request := httpsource.Request{
		Method: http.MethodPost, Path: "v2/rest/query", JSON: map[string]string{"db": c.Database, "csl": c.Query},
		Header: httpsource.Headers{"x-ms-readonly": "true", "x-ms-app": "Bellows"},
	}
	return c.open(query{
		metric: "azure-data-explorer-" + c.Database, threshold: c.threshold(), role: "Viewer in the database",
		key:     []string{request.Path, c.Database, c.Query},
		request: func(time.Time) httpsource.Request { return request }, parse: parseDataExplorer,
	})
}

// A frame is a part of Data Explorer's reply: a header, a table, or the completion.
type frame struct {
	FrameType, TableKind string
	table
	HasErrors, Cancelled bool
	OneAPIErrors         []struct{ Error serviceError }
}

func parseDataExplorer(response *httpsource.Response, _ time.Time) (answer, error) {
	var frames []frame
	if err := response.JSON(&frames); err != nil {
		return answer{}, err
	}
	// The status is sent before the query has run, so only the last frame says that the result is whole.
	if len(frames) == 0 || frames[len(frames)-1].FrameType != "DataSetCompletion" {
		return answer{}, partial(response, &serviceError{Message: "the reply has no end"})
	}
	first := slices.IndexFunc(frames, func(f frame) bool { return f.FrameType == "DataTable" && f.TableKind == "PrimaryResult" })
	end := frames[len(frames)-1]
	if first >= 0 && len(end.OneAPIErrors) == 0 && len(frames[first].Rows) > 0 {
		// An error can also take the place of a table's last row. A row of cells does not decode.
		_ = json.Unmarshal(frames[first].Rows[len(frames[first].Rows)-1], &end)
	}
	switch {
	case len(end.OneAPIErrors) > 0:
		return answer{}, partial(response, &end.OneAPIErrors[0].Error)
	case end.HasErrors, end.Cancelled:
		return answer{}, partial(response, &serviceError{Message: "it failed or was cancelled"})
	case first < 0:
		return answer{}, sdk.Invalid("query", "gives no table; end it with a tabular statement")
	}
	return frames[first].number()
}
