// Package metricsapi serves external.metrics.k8s.io, which HPAs read through
// the API server's aggregation layer.
//
// The API is two GETs, so it is served by net/http. Kubernetes' generic API
// server would link in etcd, CEL and OTLP, a fifth of the core's memory.
package metricsapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/metrics/pkg/apis/external_metrics/v1beta1"
)

const (
	requestTimeout = 10 * time.Second
	maxInFlight    = 400
	listKind       = "ExternalMetricValueList"
)

var api = v1beta1.SchemeGroupVersion

// Gate decides who a caller is and what they may do. Its errors are API statuses.
type Gate interface {
	Authenticate(*http.Request) (user.Info, error)
	Authorize(context.Context, user.Info, authorizationv1.ResourceAttributes) error
}

type server struct {
	gate     Gate
	source   Source
	inFlight chan struct{}
}

// Handler serves the API to the callers that gate lets through.
func Handler(gate Gate, source Source) http.Handler {
	s := &server{gate: gate, source: source, inFlight: make(chan struct{}, maxInFlight)}
	root := "/apis/" + api.String()
	mux := http.NewServeMux()
	mux.Handle(root, s.route(discovery))
	mux.Handle(root+"/{$}", s.route(discovery))
	mux.Handle(root+"/namespaces/{namespace}/{metric}", s.route(s.metric))
	// The API server takes this for "no OpenAPI" and "no aggregated discovery", and does without.
	mux.Handle("/", s.route(func(*http.Request, user.Info) (any, error) {
		return nil, status(http.StatusNotFound, metav1.StatusReasonNotFound, "metrics are at "+root+"/namespaces/<namespace>/<metric>")
	}))
	return mux
}

// discovery is open to every authenticated caller, as it is on the API server.
func discovery(*http.Request, user.Info) (any, error) {
	return metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: api.String(),
		APIResources: []metav1.APIResource{{Name: "externalmetrics", Namespaced: true, Kind: listKind, Verbs: []string{"get"}}},
	}, nil
}

type answer func(*http.Request, user.Info) (any, error)

// route answers in JSON, which every client takes, whatever it prefers.
func (s *server) route(answer answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		body, err := s.admit(r.WithContext(ctx), answer)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-cache, private")
		if err != nil {
			failed, ok := errors.AsType[*apierrors.StatusError](err)
			if !ok {
				failed = apierrors.NewInternalError(err)
			}
			failed.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			body = failed.ErrStatus
			w.WriteHeader(int(failed.ErrStatus.Code))
		}
		_ = json.NewEncoder(w).Encode(body) // fails only when the caller has gone
	}
}

func (s *server) admit(r *http.Request, answer answer) (any, error) {
	select {
	case s.inFlight <- struct{}{}:
		defer func() { <-s.inFlight }()
	default:
		return nil, apierrors.NewTooManyRequests("too many requests for external metrics at once; try again", 0)
	}
	caller, err := s.gate.Authenticate(r)
	if err != nil {
		return nil, err
	}
	if watch := r.URL.Query().Get("watch"); r.Method != http.MethodGet || watch == "true" || watch == "1" {
		return nil, apierrors.NewMethodNotSupported(schema.GroupResource{Group: api.Group, Resource: "externalmetrics"}, "any verb but get")
	}
	return answer(r, caller)
}

func status(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}
