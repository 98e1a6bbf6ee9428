// Package process runs a plugin's process. It parses the flags, sets up the log, and
// serves gRPC as a child of the core or on an address of its own.
package process

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"google.golang.org/grpc"

	"github.com/bellows-autoscaler/bellows/internal/customca"
	"github.com/bellows-autoscaler/bellows/sdk/internal/handshake"
)

// version is set by the linker in release builds, or by the plugin's author.
var version string

// SetVersion replaces the version. It is not safe to call while the plugin serves.
func SetVersion(v string) { version = v }

// Version is the plugin's version: the one that was set, else its main module's.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// A Service is what a plugin offers over gRPC.
type Service interface {
	// Register adds the plugin's own services.
	Register(server grpc.ServiceRegistrar)
	// Drain ends the streams, which would otherwise hold up a graceful stop.
	Drain()
}

const usage = `%s is a plugin for the Bellows autoscaler.

Put it in the directory that "bellows run --plugin-dir" names, and Bellows starts it.
To run it as a sidecar, remotely or under KEDA, give it --listen.

`

// Run serves until the process is told to stop, and returns its exit code.
func Run(service Service) int {
	name := filepath.Base(os.Args[0])
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, usage, name)
		flags.PrintDefaults()
	}
	var (
		files tlsFiles
		level slog.Level
	)
	address := flags.String("listen", "", "serve on this `address`: unix://PATH or HOST:PORT")
	showVersion := flags.Bool("version", false, "print the version and exit")
	flags.StringVar(&files.cert, "tls-cert-file", "", "serve TLS with the certificate in this PEM `file`")
	flags.StringVar(&files.key, "tls-key-file", "", "the certificate's key, as a PEM `file`")
	flags.StringVar(&files.clientCA, "tls-client-ca-file", "", "require client certificates signed by a CA in this PEM `file`")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")

	err := flags.Parse(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *showVersion:
		fmt.Println(name, Version())
		return 0
	case flags.NArg() > 0, *address == "" && os.Getenv(handshake.CookieEnv) != handshake.Cookie:
		flags.Usage()
		return 2
	}

	customca.Trust()
	slog.SetDefault(NewLogger(os.Stderr, level))
	if *address == "" {
		err = serveChild(service)
	} else {
		err = serveAddress(service, *address, files)
	}
	if err != nil {
		slog.Error("cannot serve", "error", err)
		return 1
	}
	return 0
}

func serveAddress(service Service, address string, files tlsFiles) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills at once

	options, err := files.serverOptions()
	if err != nil {
		return err
	}
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr().String(), "tls", files.cert != "", "version", Version())
	return Serve(ctx, listener, service, options...)
}
