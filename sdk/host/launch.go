package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/bellows-autoscaler/bellows/internal/dialguard"
	"github.com/bellows-autoscaler/bellows/sdk/internal/handshake"
)

// stopGrace is how long a child has to exit by itself.
const stopGrace = 2 * time.Second

// inherited are the host's variables that a child gets. The rest may be secret.
var inherited = []string{
	"PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "PYTHONPATH", "GODEBUG", "GOMAXPROCS", "GOGC",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "KEDA_HTTP_DEFAULT_TIMEOUT", "KEDA_HTTP_MIN_TLS_VERSION", dialguard.AllowEnv, dialguard.LoopbackEnv,
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
}

// inheritedPrefix covers AWS' variables for endpoints, of which each service has one.
const inheritedPrefix = "AWS_ENDPOINT_URL"

// Options adjust a launch. The zero value will do.
type Options struct {
	// Env holds NAME=value pairs for the child. Of the host's own environment it
	// gets only what sets paths, locale, proxies, trusted CAs, HTTP defaults, allowed addresses and AWS endpoints.
	Env []string
	// Logger receives what the child prints. Nil discards it.
	Logger *slog.Logger
	// Redact is applied to all that the child prints. Nil means Redactor().
	Redact func(text string) string
	// DialOptions are added to those of the connection.
	DialOptions []grpc.DialOption
}

// A Child is a plugin that runs as a child process. It never outlives its host.
type Child struct {
	process *process
	client  *plugin.Client
	conn    *grpc.ClientConn
	sockets *socketDir
	stop    sync.Once
}

// Launch starts the executable at path and connects to it with mutual TLS. The
// context bounds only the start. Call Stop when done, even if the child has exited.
func Launch(ctx context.Context, path string, options Options) (*Child, error) {
	path, err := filepath.Abs(path) // a bare name would be looked up in PATH
	if err != nil {
		return nil, err
	}
	identity, certificate, err := newIdentity()
	if err != nil {
		return nil, err
	}
	sockets, err := newSocketDir()
	if err != nil {
		return nil, err
	}
	out := newOutput(options.Logger, options.Redact)
	c := &Child{process: newProcess(path, out), sockets: sockets}
	c.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: ContractMajor, MagicCookieKey: handshake.CookieEnv, MagicCookieValue: handshake.Cookie},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		TLSConfig:        identity,
		SkipHostEnv:      true,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: sockets.path},
		// go-plugin's own log parser can be made to panic, so it sees no line.
		Logger:     hclog.NewNullLogger(),
		SyncStdout: out.stream(),
		SyncStderr: out.stream(),
		GRPCDialOptions: slices.Concat(limits(),
			[]grpc.DialOption{grpc.WithChainStreamInterceptor(refuseBroker)}, options.DialOptions),
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, _ string) (runner.Runner, error) {
			c.process.env = slices.Concat(inheritedEnv(), options.Env, spec.Env, []string{certificate, handshake.SocketDirEnv + "=" + sockets.path})
			return c.process, nil
		},
	})

	// Nothing in go-plugin's start takes a context, but all of it ends with the process.
	keep := context.AfterFunc(ctx, c.Kill)
	err = c.connect(ctx)
	if keep() && err == nil {
		return c, nil
	}
	c.Kill()
	c.Stop()
	return nil, c.explain(ctx, err)
}

func inheritedEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, inheritedPrefix)
	})
}

// refuseBroker refuses the streams of go-plugin's broker. The contract has no use for it,
// and it holds memory for each message that a child sends.
func refuseBroker(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if strings.HasPrefix(method, "/plugin.GRPCBroker/") {
		return nil, status.Error(codes.Unimplemented, "the host has no broker")
	}
	return next(ctx, desc, conn, method, options...)
}

func (c *Child) connect(ctx context.Context) error {
	protocol, err := c.client.Client()
	if err != nil {
		return err
	}
	client, ok := protocol.(*plugin.GRPCClient)
	if !ok {
		return errors.New("it does not speak gRPC")
	}
	c.conn = client.Conn
	return c.Ping(ctx)
}

// explain says why a child that has since been stopped did not start.
func (c *Child) explain(ctx context.Context, err error) error {
	p := c.process
	var line string
	if p.pid != 0 {
		line = p.firstLine()
	} else if ctx.Err() == nil {
		return fmt.Errorf("cannot be run: %w", err)
	}
	fields := strings.Split(line, "|")
	switch {
	case len(fields) >= 4 && fields[0] == "1" && fields[1] != fmt.Sprint(ContractMajor):
		return fmt.Errorf("speaks version %.10s of the contract, but this host speaks version %d: install a release that matches", fields[1], ContractMajor)
	case line != "" && len(fields) < 4:
		return fmt.Errorf("printed %.80q in place of the handshake: it is not a plugin, or it writes to standard output before it serves", p.out.clean(line))
	case ctx.Err() != nil:
		return fmt.Errorf("did not finish its handshake in time%s", p.out.lastMessage())
	case line == "":
		return fmt.Errorf("exited at start (%w)%s", p.exit, p.out.lastMessage())
	}
	return fmt.Errorf("failed its handshake: %.300s", p.out.redact(status.Convert(err).Message()))
}

// Conn returns the connection to the child, which Stop closes.
func (c *Child) Conn() *grpc.ClientConn { return c.conn }

// PID returns the child's process ID.
func (c *Child) PID() int { return c.process.pid }

// Exited is closed once the process has ended and its output is logged.
func (c *Child) Exited() <-chan struct{} { return c.process.exited }

// Err is nil until Exited is closed, and then says how the process ended.
func (c *Child) Err() error {
	select {
	case <-c.process.exited:
		return c.process.exit
	default:
		return nil
	}
}

// Ping returns nil if the child answers a health check, whatever the answer.
func (c *Child) Ping(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: handshake.HealthService})
	if code := status.Code(err); code == codes.Unimplemented || code == codes.NotFound {
		return nil
	}
	return err
}

// Kill ends the child, and whatever it has started, without asking.
func (c *Child) Kill() { c.process.kill() }

// Stop asks the child to exit, kills it after 2 seconds, and returns once it is gone.
func (c *Child) Stop() {
	c.stop.Do(func() {
		// go-plugin's request to exit has no deadline, so a frozen child would block it.
		force := time.AfterFunc(stopGrace, c.Kill)
		defer force.Stop()
		c.client.Kill()
		c.sockets.remove()
	})
}
