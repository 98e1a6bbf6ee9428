package process

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

func listen(ctx context.Context, address string) (net.Listener, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		// The directory decides who may connect: a sidecar often runs as another user than the core.
		return listenUnix(ctx, strings.TrimPrefix(path, "//"), 0o666)
	}
	if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
		return nil, fmt.Errorf("--listen takes unix://PATH or HOST:PORT, not %q", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

func listenUnix(ctx context.Context, path string, mode fs.FileMode) (net.Listener, error) {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; path == "" || len(path) > limit {
		return nil, fmt.Errorf("a socket's path must have 1 to %d bytes, and %q has %d", limit, path, len(path))
	}
	if err := removeStaleSocket(ctx, path); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeStaleSocket(ctx context.Context, path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket; choose another path", path)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	switch {
	case err == nil:
		_ = conn.Close()
		return fmt.Errorf("another process is listening on %s; stop it or choose another path", path)
	case !errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("cannot tell whether %s is in use: %w", path, err)
	}
	return os.Remove(path)
}

type tlsFiles struct{ cert, key, clientCA string }

// serverOptions reads the files again at each handshake, so that a renewed certificate needs no restart.
func (f tlsFiles) serverOptions() ([]grpc.ServerOption, error) {
	if f == (tlsFiles{}) {
		return nil, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, errors.New("TLS needs both --tls-cert-file and --tls-key-file")
	}
	first, err := f.load()
	if err != nil {
		return nil, err
	}
	var lastGood atomic.Pointer[tls.Config]
	lastGood.Store(first)
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			if config, err := f.load(); err != nil {
				slog.Warn("keeping the previous certificates", "error", err)
			} else {
				lastGood.Store(config)
			}
			return lastGood.Load(), nil
		},
	}))}, nil
}

func (f tlsFiles) load() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, fmt.Errorf("load --tls-cert-file and --tls-key-file: %w", err)
	}
	// A resumed session would skip the check against a replaced client CA.
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, SessionTicketsDisabled: true}
	if f.clientCA == "" {
		return config, nil
	}
	roots, err := os.ReadFile(f.clientCA)
	if err != nil {
		return nil, fmt.Errorf("load --tls-client-ca-file: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(roots) {
		return nil, fmt.Errorf("--tls-client-ca-file %s holds no PEM certificate", f.clientCA)
	}
	return config, nil
}
