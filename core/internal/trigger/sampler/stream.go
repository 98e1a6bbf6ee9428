package sampler

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/backoff"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

const (
	// A broken stream is reopened after firstReopen, doubling to maxReopen.
	firstReopen = 250 * time.Millisecond
	maxReopen   = 4 * time.Second
	// reopenUnsupported is long, but the scaler may be upgraded.
	reopenUnsupported = time.Minute
)

// stream is an open Watch. Sampler.mu guards it.
type stream struct {
	stop context.CancelFunc
}

func (src *source) syncStream() {
	if !src.polled() || src.validated != src.epoch || !src.spec.Watches {
		src.stopStream()
		return
	}
	if src.stream == nil {
		ctx, stop := context.WithCancel(src.ctx)
		src.stream = &stream{stop: stop}
		go src.keepWatching(ctx, src.stream)
	}
}

func (src *source) stopStream() {
	if src.stream != nil {
		src.stream.stop()
		src.stream = nil
	}
}

func (src *source) keepWatching(ctx context.Context, s *stream) {
	for failures := 1; ctx.Err() == nil; failures++ {
		var heard atomic.Bool
		err := src.scaler.Watch(ctx, func(push scalers.Push) {
			heard.Store(true)
			src.receive(s, push)
		})
		if heard.Load() {
			failures = 1
		}
		delay := backoff.Delay(failures, firstReopen, maxReopen)
		if failure.ClassOf(err) == failure.Unsupported {
			delay = reopenUnsupported
		}
		// Polling goes on, and it reports whatever is wrong with the source.
		slog.Debug("stream ended", "type", src.triggerType, "namespace", src.namespace, "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(delay, 0.25)):
		}
	}
}

func (src *source) receive(s *stream, push scalers.Push) {
	src.sampler.mu.Lock()
	defer src.sampler.mu.Unlock()
	if src.stream != s {
		return
	}
	switch {
	case push.Reading != nil:
		src.store(push.Reading, time.Now())
	case push.Activate:
		src.activatedAt = time.Now()
		src.hurried = src.hurried || src.err == nil // for the value, which the push lacks
	case push.Metrics != nil:
		src.setMetrics(push.Metrics)
		src.hurried = src.hurried || src.err == nil
	}
	src.schedule()
	src.notify(true, push.Reading != nil)
}
