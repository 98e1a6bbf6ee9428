package httpsource

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/bellows-autoscaler/bellows/internal/dialguard"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/internal/redact"
	"github.com/bellows-autoscaler/bellows/sdk/tlsconfig"
)

const (
	// maxIdlePerHost bounds the connections held between reads, of which the core starts many together.
	// Those in use have no bound, or slow queries would make the quick ones on their server wait.
	maxIdlePerHost = 128
	// connectTimeout ends a dial that its request no longer waits for.
	connectTimeout = 15 * time.Second
	// pingTimeout finds a dead HTTP/2 connection, on which every read would time out.
	pingTimeout = 5 * time.Second
)

var transportPool sdk.Pool[transportKey, *transports]

type transportKey struct {
	pem        tlsconfig.PEM
	skipVerify bool
	onlyHTTP2  bool
	noProxy    bool
	// owner keeps a client that has a limit from sharing it with others.
	maxConnections int
	owner          *Client
}

// transports are shared by every client with the same TLS settings.
type transports struct {
	// identified sends the client certificate, if there is one. anonymous never does.
	identified, anonymous markingTransport
}

// markingTransport marks each request as a trigger's, after all other headers are set.
type markingTransport struct{ *http.Transport }

func (t markingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(dialguard.TriggerHeader, "1")
	if httpguts.HeaderValuesContainsToken(request.Header["Connection"], dialguard.TriggerHeader) {
		request.Header.Del("Connection") // a proxy would remove the headers that it names
	}
	return t.Transport.RoundTrip(request)
}

func (k transportKey) newTransports() (*transports, error) {
	config, err := k.pem.Config(k.skipVerify)
	if err != nil {
		return nil, err
	}
	t := &transports{identified: k.newTransport(config.Clone())}
	t.anonymous = t.identified
	if config.Certificates != nil {
		config.Certificates = nil
		t.anonymous = k.newTransport(config)
	}
	return t, nil
}

func (k transportKey) newTransport(config *tls.Config) markingTransport {
	dialer := sdk.Dialer()
	dialer.Timeout = connectTimeout
	var protocols *http.Protocols
	if k.onlyHTTP2 {
		protocols = &http.Protocols{}
		protocols.SetHTTP2(true)
		protocols.SetUnencryptedHTTP2(true)
	}
	proxy := sdk.Proxy
	if k.noProxy {
		proxy = nil
	}
	return markingTransport{&http.Transport{
		Protocols:              protocols,
		Proxy:                  proxy,
		DialContext:            dialer.DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 2 * pingTimeout, PingTimeout: pingTimeout},
		MaxConnsPerHost:        k.maxConnections,
		MaxIdleConnsPerHost:    maxIdlePerHost,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}}
}

func (t *transports) Close() error {
	t.identified.CloseIdleConnections()
	t.anonymous.CloseIdleConnections()
	return nil
}

// ErrNotTLS is in the chain of the error for a server that answers HTTPS in plaintext.
var ErrNotTLS = errors.New("does not speak TLS")

// transportError explains a request that got no whole reply. It names the host, since a URL can hold a key.
func transportError(host string, err error, secrets *redact.Redactor) error {
	cause := shorten(secrets.Text(err.Error()))
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return waitError{host, err}
	case errors.Is(err, dialguard.ErrRefused):
		return sdk.Invalid("", "cannot read from %s: %s", host, cause)
	case untrusted:
		return sdk.Invalid("", "the certificate of %s is not trusted (%s); give its authority as ca in a TriggerAuthentication, or use the name that it was issued for", host, cause)
	case notTLS:
		return sdk.Invalid("", "%s %w; try http:// in its address", host, ErrNotTLS)
	case strings.Contains(cause, "remote error: tls:") && (strings.Contains(cause, "certificate") || strings.Contains(cause, "handshake failure")):
		return sdk.Unauthenticated("%s refused the TLS handshake (%s); check the client's cert and key", host, cause)
	}
	return fmt.Errorf("cannot read from %s: %s; check the address and that the server is up", host, cause)
}

type waitError struct {
	host  string
	cause error
}

func (e waitError) Unwrap() error { return e.cause }

func (e waitError) Error() string {
	return fmt.Sprintf("timed out waiting for %s; check the server's load, or raise the trigger's timeout", e.host)
}
