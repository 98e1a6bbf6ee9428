package httpsource_test

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
	"github.com/bellows-autoscaler/bellows/sdk/tlsconfig"
	"github.com/bellows-autoscaler/bellows/test/certs"
)

var secret = sdk.NewSecret("s3cr3t-value")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("got %v, want %q and no secret", err, says)
	}
}

// echo answers with the request that it got.
func echo(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		dump = fmt.Appendf(dump, "client %s", r.TLS.PeerCertificates[0].Subject.CommonName)
	}
	_, _ = w.Write(dump)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveTLS(t *testing.T, authority *certs.Authority, handler http.HandlerFunc) string {
	t.Helper()
	issued := authority.Issue("server")
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	must(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(authority.Cert)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, address string, options httpsource.Options) *httpsource.Client {
	t.Helper()
	var err error
	options.URL, err = httpsource.ParseURL("url", address)
	must(t, err)
	client, err := httpsource.New(options)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func get(t *testing.T, client *httpsource.Client) (string, error) {
	response, err := client.Get(t.Context(), "", nil)
	if err != nil {
		return "", err
	}
	return string(response.Body), response.Err()
}

func TestLogins(t *testing.T) {
	address := serve(t, echo)
	for name, tc := range map[string]struct {
		auth httpsource.Auth
		want []string
	}{
		"bearer":                   {httpsource.Auth{Modes: []string{"bearer"}, BearerToken: secret}, []string{"Authorization: Bearer s3cr3t-value"}},
		"basic with no password":   {httpsource.Auth{Modes: []string{"basic"}, Username: "me"}, []string{"Authorization: Basic bWU6\r"}},
		"an API key in a header":   {httpsource.Auth{Modes: []string{"apiKey"}, APIKey: secret}, []string{"X-Api-Key: s3cr3t-value"}},
		"an API key in the query":  {httpsource.Auth{Modes: []string{"apiKey"}, APIKey: secret, APIKeyMethod: "query"}, []string{"/?api_key=s3cr3t-value&own=1 "}},
		"no mode sends the URL's":  {httpsource.Auth{BearerToken: secret}, []string{"Authorization: Basic dXJsOnB3", "X-Team: header", "Host: virtual"}},
		"custom goes beside other": {httpsource.Auth{Modes: []string{"custom", "bearer"}, BearerToken: secret, CustomHeader: "x-team", CustomValue: secret}, []string{"X-Team: s3cr3t-value", "Bearer s3cr3t-value"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := get(t, open(t, strings.Replace(address, "//", "//url:pw@", 1)+"/?own=1",
				httpsource.Options{Auth: tc.auth, Headers: httpsource.Headers{"X-Team": "header", "Host": "virtual"}}))
			for _, want := range tc.want {
				if err != nil || !strings.Contains(got, want) {
					t.Errorf("got %v, want %q in:\n%s", err, want, got)
				}
			}
		})
	}
}

func TestBadLogins(t *testing.T) {
	for says, auth := range map[string]httpsource.Auth{
		"bearerToken: is required for auth mode bearer": {Modes: []string{"bearer"}},
		"customAuthValue: is required":                  {Modes: []string{"custom"}, CustomHeader: "X"},
		"cert: is required for auth mode tls":           {Modes: []string{"tls"}},
		"key: is required with cert":                    {Modes: []string{"tls"}, PEM: tlsconfig.PEM{Cert: "x"}},
		"basic and bearer share the Authorization":      {Modes: []string{"bearer", "basic"}},
		"bearerToken: cannot go in a header":            {Modes: []string{"bearer"}, BearerToken: sdk.NewSecret("s3cr3t\r\nX-Other: 1")},
		"oauthTokenURI: must start with http":           {Modes: []string{"oauth"}, TokenURL: "login.invalid"},
		"ca: holds no valid certificate":                {PEM: tlsconfig.PEM{CA: "/etc/ca.pem"}},
	} {
		wantError(t, auth.Validate(), says)
	}
}

func TestBadURLs(t *testing.T) {
	for text, says := range map[string]string{
		"host:9090": "must start with http://", "ftp://host": "must start with http://", "http://": "has no host",
		"http://me:s3cr3t%@host": "not a valid URL", "http://host:99999": "port above",
	} {
		_, err := httpsource.ParseURL("url", text)
		wantError(t, err, says)
	}
}

func TestHostsHaveTheirSchemesPort(t *testing.T) {
	for address, want := range map[string]string{"https://a.invalid/x": "a.invalid:443", "http://[::1]": "[::1]:80"} {
		if got := open(t, address, httpsource.Options{}).Hosts(); len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestPathsStayEncoded(t *testing.T) {
	response, err := open(t, serve(t, echo)+"/a%2Fb//", httpsource.Options{}).Get(t.Context(), "/queues/%2F/..", url.Values{"q": {"x&y"}})
	must(t, err)
	if want := "GET /a%2Fb/queues/%2F/..?q=x%26y "; !strings.HasPrefix(string(response.Body), want) {
		t.Errorf("want %q, got %s", want, response.Body)
	}
}

func TestCredentialsFollowOnlyARedirectWithinTheSource(t *testing.T) {
	authority := certs.NewAuthority()
	issued := authority.Issue("s3cr3t-client")
	handler := func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query()["to"]; len(to) > 0 {
			query := r.URL.Query()
			query["to"] = to[1:]
			http.Redirect(w, r, to[0]+"/moved?"+query.Encode(), http.StatusMovedPermanently)
			return
		}
		echo(w, r)
	}
	source := serveTLS(t, authority, handler)
	other := serveTLS(t, authority, handler)
	client := open(t, source+"?sig=s3cr3t-signature", httpsource.Options{
		Headers: httpsource.Headers{"X-Tenant": "s3cr3t-tenant"},
		Auth: httpsource.Auth{
			Modes: []string{"bearer", "custom", "apiKey", "tls"}, BearerToken: secret, CustomHeader: "X-Key", CustomValue: secret, APIKey: secret, APIKeyMethod: "query",
			PEM: tlsconfig.PEM{CA: string(authority.Cert), Cert: string(issued.Cert), Key: sdk.NewSecret(string(issued.Key))},
		},
	})
	for name, tc := range map[string]struct {
		to      []string
		secrets int
	}{
		"the same source":   {[]string{source}, 6},
		"another port":      {[]string{other}, 0},
		"another name":      {[]string{strings.Replace(source, "127.0.0.1", "localhost", 1)}, 0},
		"plain HTTP":        {[]string{serve(t, handler)}, 0},
		"away and back too": {[]string{other, source}, 0},
	} {
		response, err := client.PostForm(t.Context(), "", url.Values{"to": tc.to}, url.Values{"query": {"up"}})
		must(t, err)
		got := string(response.Body)
		if strings.Count(got, "s3cr3t") != tc.secrets || !strings.HasPrefix(got, "POST /moved") || !strings.Contains(got, "query=up") {
			t.Errorf("%s: want the same POST with %d secrets, got:\n%s", name, tc.secrets, got)
		}
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for says, address := range map[string]string{
		"check the address and that the server is up": closed.URL,
		"is not trusted":      serveTLS(t, certs.NewAuthority(), echo),
		"does not speak TLS":  strings.Replace(serve(t, echo), "http:", "https:", 1),
		"more than 10 times":  serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }),
		"not an HTTP address": serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "gopher:x", http.StatusFound) }),
		"the reply broke off": serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "5") }),
		"403 Forbidden (/?api_key=[redacted] [redacted])": serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.URL.String()+"\n"+r.Header.Get("X-Tenant"), http.StatusForbidden)
		}),
	} {
		_, err := get(t, open(t, address, httpsource.Options{
			Auth: httpsource.Auth{Modes: []string{"apiKey"}, APIKey: secret, APIKeyMethod: "query"}, Headers: httpsource.Headers{"X-Tenant": "s3cr3t-tenant"},
		}))
		wantError(t, err, says)
	}
}

func TestTheLimitHoldsAfterDecompression(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = zipped.Write(make([]byte, 1001))
		_ = zipped.Close()
	})
	if _, err := get(t, open(t, address, httpsource.Options{MaxBody: 1000})); !errors.Is(err, httpsource.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	_, err := get(t, open(t, address, httpsource.Options{MaxBody: 1001}))
	must(t, err)
}

// countingServer counts its open connections.
func countingServer(t *testing.T, handler http.HandlerFunc) (address string, held *atomic.Int64) {
	held = new(atomic.Int64)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		held.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, held
}

func waitForAtMost(t *testing.T, limit int64, held *atomic.Int64) {
	t.Helper()
	for start := time.Now(); held.Load() > limit; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("%d connections are open, want at most %d", held.Load(), limit)
		}
	}
}

func TestClientsShareConnectionsWithoutWaitingForEachOther(t *testing.T) {
	const triggers = 200
	var arrived, reading sync.WaitGroup
	arrived.Add(triggers)
	address, held := countingServer(t, func(http.ResponseWriter, *http.Request) { arrived.Done(); arrived.Wait() })
	var clients []*httpsource.Client
	for i := range triggers {
		client := open(t, address, httpsource.Options{Auth: httpsource.Auth{Modes: []string{"basic"}, Username: fmt.Sprint(i)}})
		clients = append(clients, client)
		reading.Go(func() {
			if _, err := get(t, client); err != nil {
				t.Error(err)
			}
		})
	}
	reading.Wait()
	waitForAtMost(t, 128, held)
	for _, client := range clients {
		must(t, client.Close())
	}
	waitForAtMost(t, 0, held)
}

func TestMaxConnections(t *testing.T) {
	var peers sync.Map
	address, held := countingServer(t, func(_ http.ResponseWriter, r *http.Request) { peers.Store(r.RemoteAddr, true) })
	open(t, address, httpsource.Options{MaxConnections: 2}) // it stays open, and must keep nothing of the other's
	client := open(t, address, httpsource.Options{MaxConnections: 2})
	var reading sync.WaitGroup
	for range 50 {
		reading.Go(func() {
			if _, err := get(t, client); err != nil {
				t.Error(err)
			}
		})
	}
	reading.Wait()
	count := 0
	for range peers.Range {
		count++
	}
	if count > 2 {
		t.Errorf("%d connections were used", count)
	}
	must(t, client.Close())
	waitForAtMost(t, 0, held)
}
