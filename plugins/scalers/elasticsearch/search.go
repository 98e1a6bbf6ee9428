package elasticsearch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bellows-autoscaler/bellows/plugins/internal/failover"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/plugins/internal/valuelocation"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

// search holds the keys that elasticsearch and opensearch share.
type search struct {
	Index            string  `param:"index" from:"auth,metadata" doc:"The indices, aliases or patterns to search, with semicolons between."`
	Query            string  `param:"query,optional" from:"auth,metadata" doc:"The whole JSON body of the search. Give this or searchTemplateName."`
	Template         string  `param:"searchTemplateName,optional" from:"auth,metadata" doc:"The ID of a stored search template."`
	Parameters       string  `param:"parameters,optional" doc:"The template's parameters, as name:value;other:value. They are sent as strings."`
	ValueLocation    string  `param:"valueLocation" from:"auth,metadata" doc:"The GJSON path of the value in the reply, such as hits.total.value."`
	Target           float64 `param:"targetValue,target" from:"auth,metadata" doc:"The value that one replica handles."`
	Activation       float64 `param:"activationTargetValue" default:"0" doc:"The trigger is active above this value."`
	IgnoreNullValues *bool   `param:"ignoreNullValues" doc:"What a null or missing value in a complete result means: true is 0 at once, and false a failed read. If it is not stated, null is 0 after a busy workload has kept its replicas for 30 minutes, and a missing value is a failed read."`
	MetricName       string  `param:"metricName,optional" doc:"Ignored, as in KEDA."`

	path string
	body []byte
}

func (s *search) Validate() error {
	var indexErr, bodyErr error
	if s.Index != "" {
		s.path, indexErr = indexPath(strings.Split(s.Index, ";"))
	}
	switch {
	case s.Query == "" && s.Template == "":
		bodyErr = sdk.Invalid("query", "is required, or else searchTemplateName")
	case s.Query != "" && s.Template != "":
		bodyErr = sdk.Invalid("query", "cannot be used with searchTemplateName; keep one")
	case s.Template != "":
		s.path += "/_search/template"
		s.body, bodyErr = templateBody(s.Template, s.Parameters)
	// The server checks the rest, since its JSON may hold comments.
	case !strings.HasPrefix(s.Query, "{") && !strings.HasPrefix(s.Query, "/"):
		bodyErr = sdk.Invalid("query", `must be the JSON body of a search, such as {"query": {"match_all": {}}}`)
	default:
		s.path += "/_search"
		s.body = []byte(s.Query)
	}
	// Only its check of the path is used, since its finder would read text such as 5m as a quantity.
	_, locationErr := valuelocation.JSON(s.ValueLocation)
	return errors.Join(indexErr, bodyErr, locationErr)
}

func templateBody(id, parameters string) ([]byte, error) {
	values := map[string]string{}
	for item := range strings.SplitSeq(parameters, ";") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, found := strings.Cut(item, ":")
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, sdk.Invalid("parameters", "has an item that is not name:value; put semicolons only between items")
		}
		values[name] = strings.TrimSpace(value)
	}
	return json.Marshal(map[string]any{"id": id, "params": values})
}

func (s *search) scaler(kind string, c connection) (sdk.Scaler, error) {
	nodes, err := c.open()
	if err != nil {
		return sdk.Scaler{}, err
	}
	if s.Query != "" && s.Parameters != "" {
		c.warnings = append(c.warnings, sdk.Warning{Parameter: "parameters", Message: "is used only with searchTemplateName, and query is sent as written"})
	}
	return sdk.Scaler{
		Metric: kind + "-" + cmp.Or(s.Template, "query"), Target: s.Target,
		Read:  func(ctx context.Context) (sdk.Reading, error) { return failover.Read(ctx, nodes, s.read) },
		Close: nodes.Close, Hosts: nodes.Hosts(), Timeout: c.Timeout, Warnings: c.warnings,
	}, nil
}

// A result is what a complete search gave at valueLocation.
type result struct {
	value float64
	// null says that the value is null, and absent that the reply has nothing there.
	null, absent bool
	// capped says that the value is the number of hits, and that the server stopped counting there.
	capped   bool
	anyShard bool
}

func (s *search) read(ctx context.Context, client *httpsource.Client) (sdk.Reading, error) {
	found, err := s.run(ctx, client, nil)
	// The server stops counting at 10,000 unless asked. It is asked only now, because the
	// URL parameter would replace a query's own limit, and is refused beside a template's.
	if err == nil && found.capped && !gjson.Get(s.Query, "track_total_hits").Exists() {
		if exact, exactErr := s.run(ctx, client, url.Values{"track_total_hits": {"true"}}); !errors.Is(exactErr, errRejected) {
			found, err = exact, exactErr
		}
	}
	if err != nil {
		return sdk.Reading{}, err
	}
	return s.readingOf(found)
}

func (s *search) run(ctx context.Context, client *httpsource.Client, query url.Values) (result, error) {
	response, anyShard, err := postSearch(ctx, client, s.path, query, s.body)
	if err != nil {
		return result{}, err
	}
	found := result{anyShard: anyShard}
	err = response.Parse(func(body []byte) error {
		value := gjson.GetBytes(body, s.ValueLocation)
		if value.Type == gjson.Null {
			found.null, found.absent = value.Exists(), !value.Exists()
			return nil
		}
		// A path to the total has several spellings, so the values are compared.
		total := gjson.GetBytes(body, "hits.total")
		found.capped = total.Get("relation").Str == "gte" && total.Get("value").Raw == value.Raw && strings.Contains(s.ValueLocation, "total")
		found.value, err = numberOf(value)
		return err
	})
	return found, err
}

// numberOf does not quote the value, which may come from a document.
func numberOf(value gjson.Result) (float64, error) {
	if value.Type == gjson.Number {
		return value.Num, nil
	}
	if number, err := strconv.ParseFloat(value.Str, 64); err == nil && !math.IsNaN(number) {
		return number, nil
	}
	return 0, sdk.Invalid("valueLocation", "finds something that is not a number; point it at one, such as hits.total.value or aggregations.NAME.value")
}

func (s *search) readingOf(found result) (sdk.Reading, error) {
	const noIndex = "no open index that the login may read matches index"
	var noData string
	switch {
	case found.capped:
		return reading.OfPartialCount(found.value, s.Activation, "track_total_hits stops it")
	case (found.null || found.absent) && !found.anyShard:
		noData = noIndex
	case found.null:
		noData = "the value at valueLocation is null"
	case found.absent && s.IgnoreNullValues == nil:
		// A misspelt path must not pass for an idle source.
		return sdk.Reading{}, sdk.NoData("the reply has nothing at valueLocation; check the path, or set ignoreNullValues to true if an idle source has nothing there")
	case found.absent:
		noData = "the reply has nothing at valueLocation"
	case found.value == 0 && !found.anyShard && (s.IgnoreNullValues == nil || !*s.IgnoreNullValues):
		// A pattern matches nothing before the day's first document, but also while its index is restored.
		return reading.OfSeries(0, noIndex, s.Activation, nil)
	}
	return reading.OfSeries(found.value, noData, s.Activation, s.IgnoreNullValues)
}
