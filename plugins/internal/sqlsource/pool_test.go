package sqlsource

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeServer takes each query for the time that it runs.
type fakeServer struct {
	opened, closed atomic.Int32
	// Connections numbered up to these are reset, or get no answer.
	reset, silent atomic.Int32
}

type fakeConn struct {
	server *fakeServer
	number int32
}

func (s *fakeServer) connect(context.Context) (Conn, error) { return fakeConn{s, s.opened.Add(1)}, nil }

func (c fakeConn) Begin(ctx context.Context, _ time.Duration) error {
	switch {
	case c.number <= c.server.reset.Load():
		return io.EOF
	case c.number <= c.server.silent.Load():
		<-ctx.Done()
	}
	return ctx.Err()
}

func (fakeConn) Query(_ context.Context, text string) (Result, error) {
	takes, err := time.ParseDuration(text)
	time.Sleep(takes)
	return Result{Columns: 1, HasRow: true, First: new("1")}, err
}

func (fakeConn) Rollback(context.Context) error { return nil }
func (c fakeConn) Close()                       { c.server.closed.Add(1) }

func TestPool(t *testing.T) {
	type fixture struct {
		*fakeServer
		run   func(query string, timeout time.Duration) error
		burst func(reads int, query string)
		want  func(opened, closed int32)
	}
	for name, test := range map[string]func(*testing.T, fixture){
		"a burst keeps to the limit, and its connections go when old": func(_ *testing.T, f fixture) {
			f.burst(100, "1s")
			f.want(maxConnections, 0)
			time.Sleep(maxAge)
			f.want(maxConnections, maxConnections)
		},
		"a connection in steady use is renewed": func(_ *testing.T, f fixture) {
			for range 8 {
				f.burst(1, "50s")
			}
			f.want(2, 1)
		},
		"connections that were reset cost no read": func(_ *testing.T, f fixture) {
			f.burst(4, "1s")
			f.reset.Store(4)
			f.burst(1, "1s")
			f.want(5, 4)
		},
		"connections that went silent cost one read": func(t *testing.T, f fixture) {
			f.burst(4, "1s")
			f.silent.Store(4)
			if err := f.run("1s", time.Minute); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want a timeout", err)
			}
			f.burst(1, "1s")
			f.want(5, 4)
		},
		"a value that comes after the server's limit is not believed": func(t *testing.T, f fixture) {
			if err := f.run("9s", 10*time.Second); !errors.Is(err, ErrTooSlow) {
				t.Errorf("got %v, want %v", err, ErrTooSlow)
			}
		},
		"a read that gets no connection says so": func(t *testing.T, f fixture) {
			var slow sync.WaitGroup
			slow.Go(func() { f.burst(maxConnections, "30s") })
			synctest.Wait()
			if err := f.run("0s", time.Second); !errors.Is(err, errBusy) {
				t.Errorf("got %v, want %v", err, errBusy)
			}
			slow.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := fixture{fakeServer: &fakeServer{}}
				p := newPool(f.connect)
				f.run = func(query string, timeout time.Duration) error {
					ctx, cancel := context.WithTimeout(t.Context(), timeout)
					defer cancel()
					_, err := p.run(ctx, query)
					return err
				}
				f.burst = func(reads int, query string) {
					var all sync.WaitGroup
					for range reads {
						all.Go(func() {
							if err := f.run(query, time.Minute); err != nil {
								t.Error(err)
							}
						})
					}
					all.Wait()
				}
				f.want = func(opened, closed int32) {
					synctest.Wait()
					if f.opened.Load() != opened || f.closed.Load() != closed {
						t.Errorf("opened %d and closed %d, want %d and %d", f.opened.Load(), f.closed.Load(), opened, closed)
					}
				}
				test(t, f)
				_ = p.Close()
				f.want(f.opened.Load(), f.opened.Load())
			})
		})
	}
}
