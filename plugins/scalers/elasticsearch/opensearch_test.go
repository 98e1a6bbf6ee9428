package elasticsearch

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestAgainstOpenSearch(t *testing.T) {
	server, plugin := servers.OpenSearch(t), sdktest.Start(t, typeNamed("opensearch"))
	add := func(index string, count int, document string) {
		server.Call(t, http.MethodPost, index+"/_bulk?refresh=true", strings.Repeat("{\"index\": {}}\n"+document+"\n", count))
	}
	store := func(name, source string) {
		server.Call(t, http.MethodPut, "_scripts/"+name, fmt.Sprintf(`{"script": {"lang": "mustache", "source": %q}}`, source))
	}
	add("orders", 10_050, `{"state": "a:b", "size": 2}`)
	add("few", 3, `{"state": "new", "size": "large"}`)
	store("by-state", `{"query": {"term": {"state.keyword": "{{state}}"}}}`)
	store("bounded", `{"track_total_hits": 50}`)
	// The second shard of this index is never assigned.
	server.Call(t, http.MethodPut, "half?wait_for_active_shards=0", `{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1}}`)

	on := func(keysAndValues ...string) sdktest.Trigger {
		return trigger("opensearch", server.URL, keysAndValues...)
	}
	const average = `{"size": 0, "query": {"range": {"size": {"gte": %d}}}, "aggs": {"a": {"avg": {"field": "size"}}}}`
	for name, tc := range map[string]struct {
		trigger sdktest.Trigger
		value   float64
		capped  bool
	}{
		"a count above 10,000":    {on(), 10_050, false},
		"two indices":             {on("index", "orders;fe*"), 10_053, false},
		"two with a comma":        {on("index", "orders,few"), 10_053, false},
		"date math":               {on("index", "<few>"), 3, false},
		"a comment in the query":  {on("index", "few", "query", "{ /* all */ }"), 3, false},
		"no match":                {on("query", `{"query": {"match_none": {}}}`), 0, false},
		"a template above 10,000": {on("query", "", "searchTemplateName", "by-state", "parameters", "state:a:b"), 10_050, false},
		"a query's own limit":     {on("query", `{"track_total_hits": 50}`), 50, true},
		"a template's own limit":  {on("query", "", "searchTemplateName", "bounded"), 50, true},
		"an aggregation":          {on("query", fmt.Sprintf(average, 0), "valueLocation", "aggregations.a.value"), 2, false},
	} {
		got, err := plugin.Read(tc.trigger)
		if err != nil || got.Value != tc.value || got.Active != (tc.value > 0) || (got.Warning != "") != tc.capped || got.NoData != "" {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, tc.value)
		}
	}
	for name, trigger := range map[string]sdktest.Trigger{
		"a pattern that matches nothing": on("index", "absent-*"),
		"an aggregation over it":         on("index", "absent-*", "query", fmt.Sprintf(average, 0), "valueLocation", "aggregations.a.value"),
		"an average of nothing":          on("query", fmt.Sprintf(average, 9), "valueLocation", "aggregations.a.value"),
	} {
		if got, err := plugin.Read(trigger); err != nil || !got.Hold || got.NoData == "" {
			t.Errorf("%s: got %+v, %v; want a hold", name, got, err)
		}
	}
	if got, err := plugin.Read(on("index", "absent-*", "ignoreNullValues", "true")); err != nil || got.Hold || got.Active {
		t.Errorf("with ignoreNullValues: got %+v, %v; want 0", got, err)
	}
	for name, tc := range map[string]struct {
		trigger sdktest.Trigger
		code    codes.Code
		want    string
	}{
		"a missing index":        {on("index", "absent", "ignoreNullValues", "true"), codes.NotFound, "no such index"},
		"a missing template":     {on("query", "", "searchTemplateName", "absent"), codes.NotFound, "absent"},
		"a bad query":            {on("query", `{"query": {"mach": {}}}`), codes.InvalidArgument, "unknown query [mach]"},
		"an average of nothing":  {on("query", fmt.Sprintf(average, 9), "valueLocation", "aggregations.a.value", "ignoreNullValues", "false"), codes.FailedPrecondition, "null"},
		"a shard that fails":     {on("index", "orders;few", "query", fmt.Sprintf(average, 0)), codes.Unavailable, "1 of 2 shards"},
		"an unassigned shard":    {on("index", "half;few", "ignoreNullValues", "true"), codes.Unavailable, "of 3 shards"},
		"the same in a template": {on("index", "half;few", "query", "", "searchTemplateName", "bounded"), codes.Unavailable, "of 3 shards"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := plugin.Read(tc.trigger)
			sdktest.WantError(t, err, tc.code, tc.want)
		})
	}
	t.Run("the bucket of a forecast", func(t *testing.T) { testBucketSearch(t, server) })
	plugin.Conform(on("index", "few"))

	server.Kill()
	_, err := plugin.Read(on("ignoreNullValues", "true"))
	sdktest.WantError(t, err, codes.Unavailable)
}

// testBucketSearch runs the search of elastic-forecast on documents like those of a forecast.
func testBucketSearch(t *testing.T, server *servers.OpenSearchServer) {
	server.Call(t, http.MethodPut, ".ml-anomalies-shared", `{"mappings": {"properties": {"timestamp": {"type": "date"}, "forecast_prediction": {"type": "double"},
		"job_id": {"type": "keyword"}, "forecast_id": {"type": "keyword"}, "result_type": {"type": "keyword"}, "by_field_value": {"type": "keyword"}}}}`)
	for _, b := range []struct{ minute, by, detector, prediction int }{{0, 0, 0, 5}, {1, 0, 0, 6}, {1, 0, 0, 7}, {1, 1, 0, 8}, {1, 0, 1, 9}} {
		server.Call(t, http.MethodPost, ".ml-anomalies-shared/_doc?refresh=true", fmt.Sprintf(
			`{"job_id": "load", "forecast_id": "F", "result_type": "model_forecast", "timestamp": %d, "by_field_value": "%d", "detector_index": %d, "forecast_prediction": %d}`,
			noon.Add(time.Duration(b.minute)*time.Minute).UnixMilli(), b.by, b.detector, b.prediction))
	}
	address, _ := url.Parse(server.URL)
	client, err := httpsource.New(httpsource.Options{URL: address})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	c := forecastConfig{JobID: "load", Index: "*", By: "0", Detector: new(0)}
	if err := c.Validate(); err != nil {
		t.Fatal(err)
	}
	for seconds, want := range map[int]float64{0: 5, 59: 5, 60: 7, 119: 7, 120: 0} {
		got, err := c.searchBucket(t.Context(), client, forecast{id: "F", bucketSpan: time.Minute}, noon.Add(time.Duration(seconds)*time.Second))
		if err != nil || (got == nil) != (want == 0) || got != nil && *got != want {
			t.Errorf("after %d seconds: got %v, %v; want %v", seconds, got, err, want)
		}
	}
}
