package elasticsearch

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/certs"
)

const (
	matchAll = `{ "query": {"match_all": {}} }`
	complete = `"timed_out": false, "_shards": {"total": 3, "successful": 3, "skipped": 1, "failed": 0}`
)

var searchTypes = []string{"elasticsearch", "opensearch"}

func with(metadata map[string]string, keysAndValues []string) map[string]string {
	for pair := range slices.Chunk(keysAndValues, 2) {
		metadata[pair[0]] = pair[1]
	}
	return metadata
}

func trigger(kind, address string, keysAndValues ...string) sdktest.Trigger {
	return sdktest.Trigger{Type: cmp.Or(kind, "elasticsearch"), Metadata: with(map[string]string{
		"addresses": address, "index": "orders", "query": matchAll, "valueLocation": "hits.total.value", "targetValue": "10", "timeout": "25s",
	}, keysAndValues)}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hits(status string, count int, relation string) string {
	return fmt.Sprintf(`{%s, "hits": {"total": {"value": %d, "relation": %q}, "hits": []}}`, status, count, relation)
}

func failure(kind, reason string) string {
	return fmt.Sprintf(`{"error": {"root_cause": [{"type": %q, "reason": %q}], "type": "wrapper", "reason": "all shards failed"}}`, kind, reason)
}

func TestAnOutageOrAPartialResultIsNeverZero(t *testing.T) {
	plugin := sdktest.Start(t, Types...)
	for name, tc := range map[string]struct {
		status int
		body   string
		code   codes.Code
		want   string
	}{
		"no master":           {503, failure("cluster_block_exception", "no master"), codes.Unavailable, "no master"},
		"no root cause":       {503, `{"error": {"root_cause": [], "reason": "all shards failed"}}`, codes.Unavailable, "all shards failed"},
		"overload":            {429, failure("circuit_breaking_exception", "Data too large"), codes.Unavailable, "Data too large"},
		"a missing index":     {404, failure("index_not_found_exception", "no such index [orders]"), codes.NotFound, "no such index"},
		"a bad query":         {400, failure("parsing_exception", "unknown query [mach]"), codes.InvalidArgument, "unknown query"},
		"a missing privilege": {403, failure("security_exception", "action is unauthorized"), codes.Unauthenticated, "unauthorized"},
		"a proxy's error":     {502, "<html>", codes.Unavailable, "502"},
		"a timeout":           {200, hits(`"timed_out": true, "_shards": {"total": 1, "successful": 1}`, 0, "eq"), codes.Unavailable, "timed out"},
		"a failed shard": {200, hits(`"_shards": {"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": {"type": "node_not_connected_exception"}}]}`, 0, "eq"),
			codes.Unavailable, "1 of 2 shards answered (node_not_connected_exception)"},
		"an unassigned shard": {200, hits(`"_shards": {"total": 2, "successful": 1, "failed": 0}`, 4, "eq"), codes.Unavailable, "1 of 2 shards"},
		"a skipped cluster":   {200, hits(complete+`, "_clusters": {"total": 2, "successful": 1, "skipped": 1}`, 0, "eq"), codes.Unavailable, "1 of 2 clusters"},
		"another service":     {200, `{"status": "ok"}`, codes.Unavailable, "not the result of a search"},
		"a reply cut short":   {200, `{` + complete + `, "hits": {"total": {"value": 1`, codes.Unavailable, "not valid JSON"},
		"too much":            {200, strings.Repeat(" ", maxReply+1), codes.Unavailable, `"size": 0`},
	} {
		t.Run(name, func(t *testing.T) {
			address := serve(t, answer(tc.status, tc.body))
			for _, kind := range searchTypes {
				_, err := plugin.Read(trigger(kind, address, "ignoreNullValues", "true"))
				sdktest.WantError(t, err, tc.code, tc.want)
			}
		})
	}
}

func TestValues(t *testing.T) {
	plugin := sdktest.Start(t, typeNamed("elasticsearch"))
	address := serve(t, answer(200, `{`+complete+`, "n": 2.5, "text": "7", "null": null, "word": "private", "nan": "NaN", "yes": true, "object": {}}`))
	for location, want := range map[string]sdk.Reading{"n": {Value: 2.5}, "text": {Value: 7, Active: true}} {
		if got, err := plugin.Read(trigger("", address, "valueLocation", location, "activationTargetValue", "2.5")); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", location, got, err, want)
		}
	}
	if got, err := plugin.Read(trigger("", address, "valueLocation", "null")); err != nil || got.NoData == "" || !got.Hold || got.Active {
		t.Errorf("null: got %+v, %v; want a hold", got, err)
	}
	_, err := plugin.Read(trigger("", address, "valueLocation", "absent"))
	sdktest.WantError(t, err, codes.FailedPrecondition, "nothing at valueLocation")
	for _, location := range []string{"null", "absent"} {
		_, err := plugin.Read(trigger("", address, "valueLocation", location, "ignoreNullValues", "false"))
		sdktest.WantError(t, err, codes.FailedPrecondition, "at valueLocation")
		if got, err := plugin.Read(trigger("", address, "valueLocation", location, "ignoreNullValues", "true")); err != nil || got.NoData == "" || got.Hold || got.Active {
			t.Errorf("%s: got %+v, %v; want 0 at once", location, got, err)
		}
	}
	for _, location := range []string{"word", "nan", "yes", "object"} {
		_, err := plugin.Read(trigger("", address, "valueLocation", location, "ignoreNullValues", "true"))
		sdktest.WantError(t, err, codes.InvalidArgument, "not a number")
	}
}

func TestAFailedRecountIsNotTheCappedCount(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("track_total_hits") {
			answer(429, failure("rejected_execution_exception", "queue is full"))(w, r)
			return
		}
		answer(200, hits(complete, 10000, "gte"))(w, r)
	})
	_, err := sdktest.Start(t, Types...).Read(trigger("elasticsearch", address))
	sdktest.WantError(t, err, codes.Unavailable, "queue is full")
}

func TestTheRequest(t *testing.T) {
	requests := make(chan string, 1)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Authorization"), string(body)}, "|")
		answer(200, hits(complete, 1, "eq"))(w, r)
	})
	plugin := sdktest.Start(t, Types...)
	for want, given := range map[string]sdktest.Trigger{
		"POST|/es/a,b%3Fq=1%23/_search||" + matchAll:                                trigger("", address+"/es/", "index", "a; b?q=1#;"),
		"POST|/%3Ca-%7Bnow%2Fd%7D%3E,%3Cb-%7Bnow%2Fd%7D%3E/_search||" + matchAll:    trigger("", address, "index", "<a-{now/d}>;%3Cb-%7Bnow%2Fd%7D%3E"),
		"POST|/orders/_search|ApiKey a2V5|" + matchAll:                              trigger("", address, "apiKey", "a2V5"),
		"POST|/orders/_search|Basic dTpw|" + matchAll:                               trigger("", address, "username", "u", "password", "p"),
		"POST|/orders/_search|Basic dTpx|" + matchAll:                               trigger("opensearch", address, "username", "u", "password", "q"),
		`POST|/orders/_search/template||{"id":"t","params":{"a":"1:2","b":"\"}x"}}`: trigger("", address, "query", "", "searchTemplateName", "t", "parameters", ` a : 1:2 ;;b:"}x`),
	} {
		if _, err := plugin.Read(given); err != nil {
			t.Fatal(err)
		}
		if got := <-requests; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnotherNodeAnswersForOneThatFails(t *testing.T) {
	var failures atomic.Int32
	down := serve(t, func(w http.ResponseWriter, r *http.Request) {
		failures.Add(1)
		answer(503, failure("cluster_block_exception", "no master"))(w, r)
	})
	plugin, given := sdktest.Start(t, Types...), trigger("", down+", "+serve(t, answer(200, hits(complete, 6, "eq"))))
	for range 2 {
		if got, err := plugin.Read(given); err != nil || got.Value != 6 || failures.Load() != 1 {
			t.Errorf("got %+v, %v after %d failures; want 6 after 1", got, err, failures.Load())
		}
	}
}

func TestClientCertificates(t *testing.T) {
	authority := certs.NewAuthority()
	own, client, roots := authority.Issue("node"), authority.Issue("scaler"), x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.Cert)
	pair, err := tls.X509KeyPair(own.Cert, own.Key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 || r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		answer(200, hits(complete, 3, "eq"))(w, r)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven}
	server.StartTLS()
	t.Cleanup(server.Close)

	plugin, ca, cert, key := sdktest.Start(t, Types...), string(authority.Cert), string(client.Cert), string(client.Key)
	elastic := trigger("elasticsearch", server.URL)
	elastic.Credentials = map[string]string{"ca": ca, "cert": cert, "key": key}
	for name, given := range map[string]sdktest.Trigger{
		"elasticsearch": elastic,
		"opensearch":    trigger("opensearch", server.URL, "enableTLS", "true", "caCert", ca, "clientCert", cert, "clientKey", key, "username", "unused"),
		"unsafeSsl":     trigger("opensearch", server.URL, "enableTLS", "true", "unsafeSsl", "true", "clientCert", cert, "clientKey", key),
	} {
		if got, err := plugin.Read(given); err != nil || got.Value != 3 {
			t.Errorf("%s: got %+v, %v; want 3", name, got, err)
		}
	}
	_, err = plugin.Read(trigger("opensearch", server.URL, "caCert", ca, "clientCert", cert, "clientKey", key))
	sdktest.WantError(t, err, codes.Unauthenticated)
	_, err = plugin.Read(trigger("opensearch", server.URL))
	sdktest.WantError(t, err, codes.InvalidArgument, "not trusted")
}

func cloudID(text string) string { return "name:" + base64.StdEncoding.EncodeToString([]byte(text)) }

func TestSpec(t *testing.T) {
	const address = "http://127.0.0.1:1"
	plugin := sdktest.Start(t, Types...)
	for want, given := range map[string]sdktest.Trigger{
		"elasticsearch-query [127.0.0.1:1 127.0.0.1:2]": trigger("", address+",http://127.0.0.1:2"),
		"opensearch-a-b [127.0.0.1:1]":                  trigger("opensearch", address, "query", "", "searchTemplateName", "a.b"),
		"elasticsearch-query [es.cloud.invalid:443]":    trigger("", "", "cloudID", cloudID("cloud.invalid$es$kibana"), "apiKey", "a2V5"),
		"elasticsearch-query [es.cloud.invalid:9243]":   trigger("", "", "cloudID", cloudID("cloud.invalid:9243$es$kibana"), "apiKey", "a2V5"),
		"elastic-forecast-load [127.0.0.1:1]":           forecastTrigger(address),
	} {
		spec, err := plugin.Spec(given)
		if err != nil || fmt.Sprint(spec.GetMetrics()[0].GetName(), " ", spec.GetHosts().GetNames()) != want {
			t.Errorf("got %v, %v; want %s", spec, err, want)
		}
	}
	for want, given := range map[string]sdktest.Trigger{
		"addresses: is required":      trigger("", "", "username", "u", "password", "p"),
		"addresses: must start with":  trigger("opensearch", "127.0.0.1:1"),
		"addresses: has 9":            trigger("", strings.Repeat(address+",", 9)),
		"cloudID: cannot be used":     trigger("", address, "cloudID", cloudID("a$b")),
		"cloudID: is not a Cloud ID":  trigger("", "", "cloudID", cloudID("cloud.invalid$es/path")),
		"apiKey: cannot be used":      trigger("", address, "apiKey", "a2V5", "username", "u"),
		"username: is required":       trigger("", address, "password", "p"),
		"query: is required":          trigger("", address, "query", ""),
		"query: cannot be used":       trigger("", address, "searchTemplateName", "t"),
		"query: must be the JSON":     trigger("", address, "query", "state:pending"),
		"parameters: has an item":     trigger("", address, "query", "", "searchTemplateName", "t", "parameters", "a:1;b"),
		"index: names no index":       trigger("", address, "index", ";"),
		"valueLocation: may hold":     trigger("", address, "valueLocation", "@pretty"),
		"enableTLS: needs clientCert": trigger("opensearch", address, "enableTLS", "true"),
		"caCert: holds no":            trigger("opensearch", address, "caCert", "ca.pem"),
		"clientCert: does not make":   trigger("opensearch", address, "enableTLS", "true", "clientCert", "a", "clientKey", "b"),
		"jobID: must be one job's":    forecastTrigger(address, "jobID", "load-*"),
		"lookAhead: may be a year":    forecastTrigger(address, "lookAhead", "9000h"),
	} {
		_, err := plugin.Spec(given)
		sdktest.WantError(t, err, codes.InvalidArgument, want)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	address := serve(t, answer(200, hits(complete, 12, "eq")))
	for _, kind := range searchTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			given := trigger(kind, address)
			given.Credentials = map[string]string{"username": "scaler-user", "password": "search-password"}
			sdktest.Start(t, typeNamed(kind)).Conform(given)
		})
	}
}

func typeNamed(kind string) sdk.Type {
	return Types[slices.Index([]string{"elasticsearch", "opensearch", "elastic-forecast"}, kind)]
}
