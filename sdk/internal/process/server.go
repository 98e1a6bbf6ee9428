package process

import (
	"context"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/bellows-autoscaler/bellows/sdk/internal/handshake"
)

const (
	// stopGrace is how long calls in flight may go on after a request to stop.
	stopGrace = 5 * time.Second
	// streamWorkers is fixed, whatever the number of cores, since a call mostly waits. Further calls get a goroutine each.
	streamWorkers = 32
)

// Serve serves the service, health and reflection until ctx ends, and then stops gracefully.
func Serve(ctx context.Context, listener net.Listener, service Service, options ...grpc.ServerOption) error {
	server := newServer(options)
	service.Register(server)
	healthServer := health.NewServer()
	healthServer.SetServingStatus(handshake.HealthService, grpc_health_v1.HealthCheckResponse_SERVING)
	for name := range server.GetServiceInfo() {
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		server.Stop()
		return err
	case <-ctx.Done():
	}
	healthServer.Shutdown()
	service.Drain()
	defer time.AfterFunc(stopGrace, server.Stop).Stop()
	server.GracefulStop()
	<-served
	return nil
}

func newServer(options []grpc.ServerOption) *grpc.Server {
	recovered := recovery.WithRecoveryHandler(func(value any) error {
		LogPanic(value)
		return status.Error(codes.Internal, "the plugin panicked; its log has the details")
	})
	var (
		unary  []grpc.UnaryServerInterceptor
		stream []grpc.StreamServerInterceptor
	)
	// The core reports failed reads, so calls are logged only at the debug level, which saves CPU.
	if slog.Default().Enabled(context.Background(), slog.LevelDebug) {
		logger := logging.LoggerFunc(func(ctx context.Context, _ logging.Level, message string, fields ...any) {
			slog.DebugContext(ctx, message, fields...)
		})
		onFinish := logging.WithLogOnEvents(logging.FinishCall)
		unary = append(unary, logging.UnaryServerInterceptor(logger, onFinish))
		stream = append(stream, logging.StreamServerInterceptor(logger, onFinish))
	}
	return grpc.NewServer(append(options,
		grpc.ChainUnaryInterceptor(append(unary, recovery.UnaryServerInterceptor(recovered))...),
		grpc.ChainStreamInterceptor(append(stream, recovery.StreamServerInterceptor(recovered))...),
		grpc.MaxRecvMsgSize(handshake.MaxMessageBytes),
		grpc.MaxSendMsgSize(handshake.MaxMessageBytes),
		// With fixed windows gRPC sends no pings to estimate bandwidth, and workers reuse their stacks. Both save CPU.
		grpc.StaticStreamWindowSize(handshake.MaxMessageBytes),
		grpc.StaticConnWindowSize(handshake.MaxMessageBytes),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		// A stream from a core that vanished would keep its instance open.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * time.Minute}),
	)...)
}

// LogPanic logs a recovered value with the stack. Call it from the deferred function that recovered.
func LogPanic(value any) {
	slog.Error("recovered from a panic", "panic", value, "stack", string(debug.Stack()))
}
