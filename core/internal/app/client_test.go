package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

type apiServer func(*http.Request) (status int, err error)

func (s apiServer) RoundTrip(req *http.Request) (*http.Response, error) {
	status, err := s(req)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

func hang(req *http.Request) (int, error) {
	<-req.Context().Done()
	return 0, req.Context().Err()
}

func call(t *testing.T, config *rest.Config, method, path string) (status int, err error) {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, "http://localhost"+path, nil)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestEveryAttemptHasADeadline(t *testing.T) {
	for path, want := range map[string]time.Duration{
		"/api/v1/namespaces/a":                            15 * time.Second,
		"/api/v1/namespaces?limit=500&resourceVersion=0":  time.Minute,
		"/api/v1/namespaces?resourceVersion=7&watch=true": 10 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := call(t, &rest.Config{Transport: deadlines{apiServer(hang)}}, http.MethodGet, path)
			if got := time.Since(start); got != want || err == nil {
				t.Errorf("%s: waited %v for %v, want an error after %v", path, got, err, want)
			}
		})
	}
}

func TestAWatchThatHasBegunHasNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stream context.Context
		server := deadlines{apiServer(func(req *http.Request) (int, error) { stream = req.Context(); return http.StatusOK, nil })}
		request, _ := http.NewRequest(http.MethodGet, "http://localhost/api/v1/pods?watch=true", nil)
		response, _ := server.RoundTrip(request)
		defer response.Body.Close()
		if time.Sleep(time.Hour); stream.Err() != nil {
			t.Errorf("the watch ended: %v", stream.Err())
		}
	})
}

func TestACacheSeesNothingOfAnOutage(t *testing.T) {
	const watch, outage = "/api/v1/pods?watch=true", time.Minute
	refused := func(*http.Request) (int, error) { return 0, errors.New("connection refused") }
	answers := func(status int) apiServer { return func(*http.Request) (int, error) { return status, nil } }
	for name, tc := range map[string]struct {
		path             string
		during, starting apiServer
		want             int
		within           time.Duration
	}{
		"a server that is down":                 {watch, refused, answers(200), 200, outage + time.Second},
		"a server that is silent":               {watch, hang, answers(200), 200, outage + 11*time.Second},
		"a proxy with no server":                {"/api/v1/pods?resourceVersion=0", answers(503), answers(200), 200, outage + time.Second},
		"a server that has yet to load roles":   {watch, refused, answers(403), 200, outage + 4*time.Second},
		"a missing right is reported at once":   {watch, answers(403), nil, 403, 0},
		"an expired version is reported":        {watch, answers(410), nil, 410, 0},
		"any other call fails, to be redecided": {"/api/v1/pods", refused, nil, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			status, _ := call(t, withTransport(&rest.Config{Transport: apiServer(func(req *http.Request) (int, error) {
				switch since := time.Since(start); {
				case since < outage:
					return tc.during(req)
				case since < outage+3*time.Second:
					return tc.starting(req)
				}
				return http.StatusOK, nil
			})}), http.MethodGet, tc.path)
			if took := time.Since(start); status != tc.want || took > tc.within {
				t.Errorf("%s: got %d after %v, want %d within %v", name, status, took, tc.want, tc.within)
			}
		})
	}
}

func TestTheFenceStopsEveryWriteOfAFollowerAndEveryPostOfAShadow(t *testing.T) {
	errFollower := errors.New("not leading")
	follower := func(context.Context) (context.Context, func(), error) { return nil, nil, errFollower }
	for _, tc := range []struct {
		method, path     string
		follower, shadow error
	}{
		{"GET", "/apis/batch/v1/jobs", nil, nil},
		{"POST", "/apis/batch/v1/namespaces/a/jobs", errFollower, errShadow},
		{"PUT", "/apis/apps/v1/namespaces/a/deployments/tokenreviews/scale", errFollower, errShadow},
		{"PATCH", "/apis/keda.sh/v1alpha1/namespaces/a/scaledobjects/web", errFollower, errShadow},
		{"DELETE", "/apis/batch/v1/namespaces/a/jobs/b", errFollower, errShadow},
		{"POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", nil, errShadow},
		{"POST", "/behind/a/proxy/apis/authentication.k8s.io/v1/tokenreviews", nil, errShadow},
		{"POST", "/api/v1/namespaces/a/serviceaccounts/b/token", nil, errShadow},
	} {
		config := &rest.Config{Transport: apiServer(func(*http.Request) (int, error) { return http.StatusOK, nil })}
		_, asFollower := call(t, fenced(config, follower), tc.method, tc.path)
		_, asShadow := call(t, fenced(config, nil), tc.method, tc.path)
		if !errors.Is(asFollower, tc.follower) || !errors.Is(asShadow, tc.shadow) {
			t.Errorf("%s %s: got %v and %v, want %v and %v", tc.method, tc.path, asFollower, asShadow, tc.follower, tc.shadow)
		}
	}
}

func TestAWriteWhoseBodyHasGoneIsNotReportedAsRefused(t *testing.T) {
	var refusal error
	leader := func(ctx context.Context) (context.Context, func(), error) { return ctx, func() {}, refusal }
	body := fencedBody{io.NopCloser(strings.NewReader("{}")), t.Context(), leader}
	if _, err := io.ReadFull(body, make([]byte, len("{}"))); err != nil {
		t.Fatal(err)
	}
	refusal = errors.New("not leading")
	if _, err := body.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end of the body, want EOF", err)
	}
}

func TestAWriteIsNotSentIfTheLeaseLapsesOnItsWayToTheWire(t *testing.T) {
	for _, want := range []error{nil, errors.New("not leading")} {
		var refusal error
		leader := func(ctx context.Context) (context.Context, func(), error) { return ctx, func() {}, refusal }
		wire := apiServer(func(req *http.Request) (int, error) {
			refusal = want
			retry, _ := req.GetBody()
			for _, body := range []io.Reader{req.Body, retry} {
				if sent, err := io.ReadAll(body); !errors.Is(err, want) || (string(sent) == "{}") != (want == nil) {
					t.Errorf("sent %q with %v, want %v", sent, err, want)
				}
			}
			return http.StatusOK, nil
		})
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/apis/batch/v1/namespaces/a/jobs", strings.NewReader("{}"))
		response, err := fence{wire, leader}.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
}
