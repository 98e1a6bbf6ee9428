// Package clouds stands in, on loopback, for the services of Azure and Google
// Cloud that have no emulator. The servers follow the services' REST references
// and their published error replies. They are not the services.
package clouds

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// A Fault is how a [Server] misbehaves.
type Fault int32

// Throttled and Down answer in the service's own error format.
const (
	Healthy Fault = iota
	Throttled
	Down
	Hanging
)

// A Server is one service.
type Server struct {
	// URL has no slash at its end.
	URL string

	fault    atomic.Int32
	requests atomic.Int64
	// certificate is nil for plain HTTP.
	certificate []byte
}

// Fail sets how the server answers from now on.
func (s *Server) Fail(fault Fault) { s.fault.Store(int32(fault)) }

// Requests counts all that have arrived.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// Host is the server's address and port.
func (s *Server) Host() string {
	_, host, _ := strings.Cut(s.URL, "://")
	return host
}

// A refusal writes a service's error for status 429 or 503.
type refusal func(w http.ResponseWriter, status int)

func serve(t testing.TB, secure bool, refuse refusal, handler http.Handler) *Server {
	s, ended := &Server{}, make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		switch Fault(s.fault.Load()) {
		case Throttled:
			refuse(w, http.StatusTooManyRequests)
		case Down:
			refuse(w, http.StatusServiceUnavailable)
		case Hanging:
			select {
			case <-r.Context().Done():
			case <-ended:
			}
			panic(http.ErrAbortHandler)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		server.StartTLS()
		s.certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		close(ended)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// trust returns the variable that makes a Go program on Linux accept the server. All have one certificate.
func (s *Server) trust(t testing.TB) string {
	return "SSL_CERT_FILE=" + writeFile(t, "ca.pem", string(s.certificate))
}

// Setenv gives the test's own process an environment such as [Azure.Env].
func Setenv(t testing.TB, env []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
