package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/bellows-autoscaler/bellows/test/cluster"
)

// A Script is the servers.T of a program that is not a test. As in a test, only
// the goroutine that runs it may fail it.
type Script struct {
	name     string
	ctx      context.Context
	cancel   context.CancelFunc
	cleanups []func()
	failure  error
}

// scriptEnded unwinds a script from Fatalf to Do.
type scriptEnded struct{}

// RunProgram runs the body of a main function, with a context that ends on Ctrl-C.
func RunProgram(body func(context.Context) error) error {
	// While Ctrl-C is caught, it would end only one download, and the next source would be tried.
	if err := cluster.Fetch(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := body(ctx)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// RunScript runs body and then its cleanups, and returns why it failed.
func RunScript(ctx context.Context, name string, body func(*Script)) error {
	s := newScript(ctx, name)
	defer s.close()
	return s.do(body)
}

func newScript(ctx context.Context, name string) *Script {
	ctx, cancel := context.WithCancel(ctx)
	return &Script{name: name, ctx: ctx, cancel: cancel}
}

func (s *Script) do(body func(*Script)) (err error) {
	defer func() {
		if cause := recover(); cause != nil && cause != (scriptEnded{}) {
			panic(cause)
		}
		err = s.failure
	}()
	body(s)
	return nil
}

func (s *Script) close() {
	s.cancel()
	for _, cleanup := range slices.Backward(s.cleanups) {
		_ = s.do(func(*Script) { cleanup() })
	}
}

func (s *Script) Name() string             { return s.name }
func (s *Script) Context() context.Context { return s.ctx }
func (s *Script) TempDir() string          { return ScratchDir(s) }
func (s *Script) Cleanup(cleanup func())   { s.cleanups = append(s.cleanups, cleanup) }
func (s *Script) Helper()                  {}

// Failed is false after an interrupt, which calls for no logs.
func (s *Script) Failed() bool { return s.failure != nil && !errors.Is(s.failure, context.Canceled) }

// Logf prints a line of progress on standard error.
func (s *Script) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Fatalf ends the script.
func (s *Script) Fatalf(format string, args ...any) {
	if s.failure == nil {
		if s.failure = s.ctx.Err(); s.failure == nil {
			s.failure = fmt.Errorf(format, args...)
		}
	}
	panic(scriptEnded{})
}

// Skipf is Fatalf: a script that cannot run has failed.
func (s *Script) Skipf(format string, args ...any) { s.Fatalf(format, args...) }
