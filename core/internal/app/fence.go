package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"

	"k8s.io/client-go/rest"
)

// storesNothing matches the POSTs that store nothing: reviews and token requests. Followers need them to serve metrics.
var storesNothing = regexp.MustCompile(`/apis/(authentication|authorization)\.k8s\.io/v1/[a-z]+reviews$|/api/v1/namespaces/[^/]+/serviceaccounts/[^/]+/token$`)

var errShadow = errors.New("--shadow sends nothing but reads to the API server")

// permit lets one write start. See leaderelection.Elector.Permit.
type permit func(context.Context) (_ context.Context, done func(), _ error)

// fenced returns a configuration whose every write needs a permit. With a nil one, it only ever reads.
func fenced(config *rest.Config, p permit) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next, p} })
	return config
}

// fence refuses the writes of a replica that does not lead. It is a transport, below all clients
// and their retries, so that no write can bypass it.
type fence struct {
	next   http.RoundTripper
	permit permit
}

func (f fence) RoundTrip(req *http.Request) (*http.Response, error) {
	switch {
	case req.Method == http.MethodGet:
		return f.next.RoundTrip(req)
	case f.permit == nil:
		return refuse(req, errShadow)
	case req.Method == http.MethodPost && storesNothing.MatchString(req.URL.Path):
		return f.next.RoundTrip(req)
	}
	ctx, done, err := f.permit(req.Context())
	if err != nil {
		return refuse(req, err)
	}
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = fencedBody{req.Body, ctx, f.permit}
		if again := req.GetBody; again != nil {
			req.GetBody = func() (io.ReadCloser, error) {
				body, err := again()
				return fencedBody{body, ctx, f.permit}, err
			}
		}
	}
	return send(f.next, req, done)
}

// fencedBody asks for the permit again as the request goes onto the wire. A process that was frozen after it
// had its permit could otherwise send the write when it wakes, before the timer that cancels it has run.
// The API server does nothing with a write that lacks its body.
type fencedBody struct {
	io.ReadCloser
	ctx    context.Context
	permit permit
}

func (b fencedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n == 0 { // the whole body has gone, so a refusal would wrongly say that nothing was written
		return 0, err
	}
	_, done, refusal := b.permit(b.ctx)
	if refusal != nil {
		return 0, refusal
	}
	done()
	return n, err
}

func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }

func refuse(req *http.Request, why error) (*http.Response, error) {
	if req.Body != nil {
		req.Body.Close()
	}
	return nil, why
}
