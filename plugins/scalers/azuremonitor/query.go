package azuremonitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/azure"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/plugins/internal/timeseries"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

const (
	// defaultTimeout is longer than most types', since a read may log in first, and these services are slow.
	defaultTimeout = 30 * time.Second
	// shareFor is how old another trigger's answer may be. The services' data is a minute or more late anyway.
	shareFor = 15 * time.Second
	maxReply = 4 << 20
)

// A threshold says how a value scales a workload. Its keys are those of the two types that read a metric.
type threshold struct {
	Target     float64 `param:"targetValue,target" doc:"The value for one replica."`
	Activation float64 `param:"activationTargetValue" default:"0" doc:"The trigger is active above this value."`
	timeseries.Nulls
}

// A query is what a type asks its service, and how the answer becomes a reading.
type query struct {
	metric string
	threshold
	// key holds all of the trigger's parameters that decide the answer.
	key []string
	// request and parse are given the same time.
	request func(now time.Time) httpsource.Request
	parse   func(response *httpsource.Response, now time.Time) (answer, error)
	// role is what the login needs.
	role       string
	skipVerify bool
	timeout    time.Duration
}

// An answer is a value, unless empty says why there is none.
type answer struct {
	value float64
	empty string
}

// A quota is what the services count requests by.
type quota struct {
	identity         sdk.PodIdentity
	tokenURL, client string
	secret           sdk.Secret
}

type answerKey struct {
	quota
	endpoint, query string
	skipVerify      bool
}

var answers sdk.ReadCache[answerKey, answer]

// A service sends one trigger's query.
type service struct {
	query
	client *httpsource.Client
	// tokens is nil with a podIdentity.
	tokens *httpsource.Tokens
}

func (e *environment) open(q query) (_ sdk.Scaler, err error) {
	s, login := &service{query: q}, quota{e.Identity, e.oauth.TokenURL, e.oauth.ClientID, e.oauth.ClientSecret}
	s.client, err = httpsource.New(httpsource.Options{URL: e.endpoint, Sign: s.sign, SkipVerify: q.skipVerify, MaxBody: maxReply, Quota: login})
	if err != nil {
		return sdk.Scaler{}, err
	}
	hosts := s.client.Hosts()
	if !e.ByIdentity() {
		if s.tokens, err = httpsource.NewTokens(e.oauth, e.keys); err != nil {
			return sdk.Scaler{}, errors.Join(err, s.client.Close())
		}
		hosts = append(hosts, s.tokens.Host())
	}
	key, _ := json.Marshal(q.key) // strings always encode
	shared := &azure.Shared[answerKey, answer]{Cache: &answers, Key: answerKey{login, e.endpoint.String(), string(key), q.skipVerify}, MaxAge: shareFor}
	read := func(ctx context.Context) (sdk.Reading, error) {
		a, err := shared.Get(ctx, s.ask)
		if err != nil {
			return sdk.Reading{}, err
		}
		return reading.OfSeries(a.value, a.empty, q.Activation, q.IgnoreNullValues)
	}
	return sdk.Scaler{
		Metric: q.metric, Target: q.Target, Read: read, Close: s.close, Hosts: hosts, Need: e.Need(e.scope()),
		Timeout: cmp.Or(q.timeout, max(defaultTimeout, sdk.DefaultTimeout())), Warnings: e.warnings,
	}, nil
}

func (s *service) close() error {
	if s.tokens == nil {
		return s.client.Close()
	}
	return errors.Join(s.tokens.Close(), s.client.Close())
}

func (s *service) sign(request *http.Request) error {
	request.Header.Set("Accept", "application/json")
	if s.tokens == nil {
		return httpsource.Bearer(request)
	}
	token, err := s.tokens.Get(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return err
}

func (s *service) ask(ctx context.Context) (answer, error) {
	now := time.Now().UTC()
	response, err := s.client.Send(ctx, s.request(now))
	if err != nil {
		return answer{}, err
	}
	if response.Status < http.StatusMultipleChoices {
		return s.parse(response, now)
	}
	if response.Status == http.StatusUnauthorized && s.tokens != nil {
		s.tokens.Forget()
	}
	// Resource Manager wraps its errors, and Azure Monitor behind it does not.
	var refusal struct {
		serviceError
		Error *serviceError
	}
	_ = json.Unmarshal(response.Body, &refusal) // the status alone will do
	message := cmp.Or(refusal.Error, &refusal.serviceError).text()
	if response.Status == http.StatusForbidden {
		return answer{}, sdk.Unauthenticated("the service answered 403 (%s); give the login the role %s", response.Quote(message), s.role)
	}
	return answer{}, response.ErrWith(message)
}

// A serviceError is the form of error that all four services use.
type serviceError struct {
	Code, Message string
	// Detail is Data Explorer's.
	Detail string        `json:"@message"`
	Inner  *serviceError `json:"innererror"`
}

// text gives the innermost cause, since the outer ones say only that the request failed.
func (e *serviceError) text() string {
	if e.Inner != nil && e.Inner.text() != "" {
		return e.Inner.text()
	}
	return azure.WithoutIDs(cmp.Or(e.Detail, e.Message, e.Code))
}
