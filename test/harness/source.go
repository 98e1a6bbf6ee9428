package harness

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Source speaks Prometheus' query API and, unlike a real one, misbehaves on request.
type Source struct {
	URL string

	t       servers.T
	address string
	server  *http.Server
	queries sync.Map
	reads   atomic.Int64
	open    atomic.Int64
}

// NewSource starts a source that ends with t.
func NewSource(t servers.T) *Source {
	t.Helper()
	address := servers.Loopback(servers.Port(t))
	s := &Source{URL: "http://" + address, t: t, address: address}
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

// Stop drops every connection and refuses new ones.
func (s *Source) Stop() { _ = s.server.Close() }

// Start undoes Stop.
func (s *Source) Start() {
	s.t.Helper()
	listener, err := servers.Relisten(s.address)
	check(s.t, err)
	server := &http.Server{Handler: http.HandlerFunc(s.serve), ConnState: s.count}
	s.server = server
	go func() { _ = server.Serve(listener) }()
}

func (s *Source) serve(w http.ResponseWriter, r *http.Request) {
	s.reads.Add(1)
	query := s.Query(r.FormValue("query"))
	query.reads.Add(1)
	query.answer.Load().(http.HandlerFunc)(w, r)
}

func (s *Source) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.open.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.open.Add(-1)
	default:
	}
}

// Connections counts those that are open.
func (s *Source) Connections() int { return int(s.open.Load()) }

// Reads counts the requests for all queries.
func (s *Source) Reads() int { return int(s.reads.Load()) }

// Query returns the query with that text. It answers 0 until told otherwise.
func (s *Source) Query(text string) *Query {
	fresh := &Query{source: s, text: text}
	fresh.Set(0)
	query, _ := s.queries.LoadOrStore(text, fresh)
	return query.(*Query)
}

// A Query is one query of a [Source].
type Query struct {
	source *Source
	text   string
	answer atomic.Value
	reads  atomic.Int64
}

// Set makes the query answer a value.
func (q *Query) Set(value float64) *Query { return q.Answer(Value(value)) }

// Answer makes the query answer with a handler, such as [Hang].
func (q *Query) Answer(handler http.HandlerFunc) *Query {
	q.answer.Store(handler)
	return q
}

// Reads counts the requests for this query.
func (q *Query) Reads() int { return int(q.reads.Load()) }

// Trigger returns a prometheus trigger on the query.
func (q *Query) Trigger(threshold float64) keda.ScaleTrigger {
	return PrometheusTrigger(q.source.URL, q.text, threshold)
}

// PrometheusTrigger returns a prometheus trigger for any server.
func PrometheusTrigger(url, query string, threshold float64) keda.ScaleTrigger {
	return keda.ScaleTrigger{Type: "prometheus", Metadata: map[string]string{
		"serverAddress": url, "query": query, "threshold": fmt.Sprint(threshold),
	}}
}

// Value answers with one series.
func Value(value float64) http.HandlerFunc {
	return vector(fmt.Sprintf(`{"metric":{},"value":[%d,"%v"]}`, time.Now().Unix(), value))
}

// NoData answers with no series.
func NoData(w http.ResponseWriter, r *http.Request) { vector("")(w, r) }

func vector(series string) http.HandlerFunc {
	return Reply(http.StatusOK, "application/json", `{"status":"success","data":{"resultType":"vector","result":[`+series+`]}}`)
}

// Reply answers with that status and body.
func Reply(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Flood answers with 100 MB that start like a result.
func Flood(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, err := fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"label":"`)
	megabyte := bytes.Repeat([]byte("x"), 1_000_000)
	for sent := 0; sent < 100 && err == nil; sent++ {
		_, err = w.Write(megabyte)
	}
}
