package operator

import (
	"context"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bellows-autoscaler/bellows/core/internal/version"
)

const (
	// callTimeout leaves room for someone's admission webhook to use its default 10 s.
	callTimeout = 15 * time.Second
	// listTimeout is for the lists that fill a cache, which grow with the cluster.
	listTimeout = time.Minute
)

// tuned returns the configuration that every client of the API server is made from.
func tuned(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	// The API server takes the first word as the field manager's name.
	config.UserAgent = "bellows/" + version.Version
	// The API server's own priority and fairness sets the pace.
	config.QPS = -1
	// Config.Timeout would also cut every watch short.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return deadlines{next} })
	return config
}

// deadlines ends any request but a watch that the API server leaves unanswered.
type deadlines struct{ next http.RoundTripper }

func (d deadlines) RoundTrip(req *http.Request) (*http.Response, error) {
	timeout := callTimeout
	switch query := req.URL.Query(); {
	case query.Get("watch") == "true":
		return d.next.RoundTrip(req)
	case query.Has("limit") || query.Has("resourceVersion"):
		timeout = listTimeout
	}
	ctx, cancel := context.WithTimeout(req.Context(), timeout)
	response, err := d.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to close idle connections.
func (d deadlines) WrappedRoundTripper() http.RoundTripper { return d.next }

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
