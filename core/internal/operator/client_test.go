package operator

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

// silent is an API server that answers after an hour.
type silent struct{}

func (silent) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case <-req.Context().Done():
		return nil, req.Context().Err()
	case <-time.After(time.Hour):
		return &http.Response{Body: http.NoBody}, nil
	}
}

func TestEveryCallButAWatchHasADeadline(t *testing.T) {
	for path, want := range map[string]time.Duration{
		"/api/v1/namespaces/a":                            15 * time.Second,
		"/api/v1/namespaces?limit=500&resourceVersion=0":  time.Minute,
		"/api/v1/namespaces?resourceVersion=7&watch=true": time.Hour,
	} {
		synctest.Test(t, func(t *testing.T) {
			client, err := rest.HTTPClientFor(tuned(&rest.Config{Transport: silent{}}))
			if err != nil {
				t.Fatal(err)
			}
			start := time.Now()
			if response, err := client.Get("http://localhost" + path); err == nil {
				response.Body.Close()
			}
			if got := time.Since(start); got != want {
				t.Errorf("%s: waited %v, want %v", path, got, want)
			}
		})
	}
}
