package scaledjob

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/backoff"
)

const (
	// maxInFlight bounds the writes that one task has under way.
	maxInFlight = 64
	// After a failure the next attempt waits firstRetry, doubling up to a limit.
	// An outage has the lower one, so that its end is noticed soon.
	firstRetry      = 2 * time.Second
	maxRetryOutage  = 8 * time.Second
	maxRetryRefusal = 30 * time.Second
)

// task is a run of writes that goes on beside the reconciles, so that it holds
// up no other object and can be told to stop.
type task struct {
	stopped atomic.Bool
	done    chan struct{}
	// writes are those that were sent.
	writes []*write
	// settle takes in the outcome, during a reconcile.
	settle func(writes []*write)
}

// write is one request about one Job.
type write struct {
	job job
	err error
}

// run sends up to n writes: one at first, and one more at a time for each that
// succeeds. It sends none after a failure, so what the API server refuses is tried
// once and not n times. A write that was sent is waited for, to learn its outcome.
func (t *task) run(ctx context.Context, n int, next func() job, send func(context.Context, *write) error) {
	defer close(t.done)
	var (
		sent      sync.WaitGroup
		succeeded atomic.Int64
	)
	defer sent.Wait()
	places := make(chan struct{}, maxInFlight)
	places <- struct{}{}
	for range n {
		if <-places; t.stopped.Load() || ctx.Err() != nil {
			return
		}
		w := &write{job: next()}
		t.writes = append(t.writes, w)
		sent.Go(func() {
			if w.err = send(context.WithoutCancel(ctx), w); w.err != nil {
				t.stop()
			} else if succeeded.Add(1) < maxInFlight {
				places <- struct{}{}
			}
			places <- struct{}{}
		})
	}
}

// stop does nothing for a nil task.
func (t *task) stop() {
	if t != nil {
		t.stopped.Store(true)
	}
}

// collect settles a task that has ended, and returns the task if it has not.
func (t *task) collect() *task {
	if t == nil {
		return nil
	}
	select {
	case <-t.done:
		t.settle(t.writes)
		return nil
	default:
		return t
	}
}

func firstError(writes []*write) error {
	for _, w := range writes {
		if w.err != nil {
			return w.err
		}
	}
	return nil
}

// retryState is a run of failures of one kind of request.
type retryState struct {
	err      error
	failures int
	retryAt  time.Time
	grace    apierror.Grace
	// reported says that the failure is more than a short outage of the API server.
	reported bool
}

// fail notes a failure, and reports whether it is the first of its run to be reported.
func (s *retryState) fail(err error, now time.Time) bool {
	limit := maxRetryOutage
	if apierror.IsRefusal(err) {
		limit = maxRetryRefusal
	}
	s.err = err
	s.failures++
	s.retryAt = now.Add(backoff.Delay(s.failures, firstRetry, limit))
	if s.reported || (apierror.IsTransient(err) && s.grace.Tolerate(now)) {
		return false
	}
	s.reported = true
	return true
}
