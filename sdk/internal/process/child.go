package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/bellows-autoscaler/bellows/sdk/internal/handshake"
)

// parentPipeEnv holds the number of a pipe that the host keeps open for as long as it lives.
const parentPipeEnv = "BELLOWS_PARENT_FD"

// serveChild follows the steps of docs/any-language.md. It does not call go-plugin, whose use of
// net/rpc makes the linker keep every exported method: up to a third of a plugin's file, and so of its memory.
func serveChild(service Service) error {
	if err := exitWithParent(); err != nil {
		return err
	}
	options, certificate, err := childCredentials(os.Getenv(handshake.HostCertificateEnv))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	path := filepath.Join(cmp.Or(os.Getenv(handshake.SocketDirEnv), os.TempDir()), "plugin"+rand.Text()[:8])
	listener, err := listenUnix(ctx, path, 0o600)
	if err != nil {
		return fmt.Errorf("the plugin could not open its socket; check that %s or the temporary directory is writable: %w", handshake.SocketDirEnv, err)
	}
	fmt.Printf("1|%d|unix|%s|grpc|%s\n", handshake.ContractMajor, path, base64.RawStdEncoding.EncodeToString(certificate))
	return Serve(ctx, listener, stoppable{service, stop}, options...)
}

// childCredentials returns the options that admit the host alone, and the child's own
// certificate as DER. A host that names no certificate is served without TLS.
func childCredentials(hostPEM string) ([]grpc.ServerOption, []byte, error) {
	if hostPEM == "" {
		return nil, nil, nil
	}
	host := x509.NewCertPool()
	if !host.AppendCertsFromPEM([]byte(hostPEM)) {
		return nil, nil, fmt.Errorf("%s holds no PEM certificate", handshake.HostCertificateEnv)
	}
	own, err := handshake.NewCertificate(x509.ExtKeyUsageServerAuth)
	if err != nil {
		return nil, nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: host}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(config))}, own.Certificate[0], nil
}

// stoppable adds the call by which the host asks a child to exit.
type stoppable struct {
	Service
	stop func()
}

func (s stoppable) Register(server grpc.ServiceRegistrar) {
	s.Service.Register(server)
	shutdown := func(any, context.Context, func(any) error, grpc.UnaryServerInterceptor) (any, error) {
		s.stop()
		return &emptypb.Empty{}, nil
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "plugin.GRPCController", Methods: []grpc.MethodDesc{{MethodName: "Shutdown", Handler: shutdown}}}, nil)
}

// exitWithParent ends the process when the host's pipe closes. That covers a host that is killed outright.
func exitWithParent() error {
	text := os.Getenv(parentPipeEnv)
	if text == "" {
		return nil
	}
	fd, err := strconv.Atoi(text)
	if err != nil || fd < 0 {
		return fmt.Errorf("%s must be a file descriptor, not %q", parentPipeEnv, text)
	}
	syscall.CloseOnExec(fd)
	pipe := os.NewFile(uintptr(fd), "parent")
	go func() {
		_, _ = io.Copy(io.Discard, pipe) // however it ends, the parent can no longer be watched
		os.Exit(0)
	}()
	return nil
}
