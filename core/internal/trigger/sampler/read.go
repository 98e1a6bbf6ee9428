package sampler

import (
	"cmp"
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/backoff"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

const (
	// defaultTimeout is the deadline of a read whose trigger states none.
	defaultTimeout = 3 * time.Second
	// minReadGap bounds how often pushes and edits can have one source read.
	minReadGap = 100 * time.Millisecond
	// wakeValuesWait is the most that a wake-up is delayed for the sake of its values.
	wakeValuesWait = 500 * time.Millisecond
	// firstRetry is how soon a failure that may pass by itself is first retried.
	firstRetry = 2 * time.Second
	// Backoff ends at maxBackoffIntervals polling intervals, or at maxBackoff if
	// that is less, but never below one interval.
	maxBackoffIntervals = 4
	maxBackoff          = time.Minute
)

// read is a read under way.
type read struct {
	began  time.Time
	values bool
	done   chan struct{}
}

// retryDelay is the wait after the given number of failures in a row.
func retryDelay(err error, failures int, interval time.Duration, jitter float64) time.Duration {
	wait := interval
	switch class := failure.ClassOf(err); {
	case class == failure.NoData:
		return interval // the source is well, and data may come at any moment
	case !class.NeedsPerson():
		wait = min(interval, firstRetry)
	}
	limit := max(interval, min(maxBackoffIntervals*interval, maxBackoff))
	return backoff.Jitter(backoff.Delay(failures, wait, limit), jitter)
}

func (src *source) begin(values bool) {
	r := &read{began: time.Now(), values: values, done: make(chan struct{})}
	src.inFlight, src.hurried = r, false
	spec, epoch := src.spec, src.epoch
	if src.validated != epoch {
		spec = nil
	}
	go func() {
		reading, err := src.read(spec, epoch, values)
		src.sampler.mu.Lock()
		defer src.sampler.mu.Unlock()
		src.finish(r, reading, err)
	}()
}

// read runs without the lock. A nil spec is fetched first.
func (src *source) read(spec *scalers.Spec, epoch int, values bool) (scalers.Reading, error) {
	if spec == nil {
		var err error
		if spec, err = src.validate(epoch); err != nil {
			return scalers.Reading{}, err
		}
	}
	ctx, cancel := context.WithTimeout(src.ctx, cmp.Or(spec.Timeout, defaultTimeout))
	defer cancel()
	if values {
		return src.scaler.Read(ctx)
	}
	reading, err := src.scaler.IsActive(ctx)
	if err != nil || !reading.Active || hasValues(&reading) {
		return reading, err
	}
	// The event of a wake-up says how much work there is, if that is quick to learn.
	ctx, cancel = context.WithTimeout(ctx, wakeValuesWait)
	defer cancel()
	if measured, err := src.scaler.Read(ctx); err == nil {
		reading.Metrics = measured.Metrics
	}
	return reading, nil
}

func (src *source) validate(epoch int) (*scalers.Spec, error) {
	ctx, cancel := context.WithTimeout(src.ctx, defaultTimeout)
	defer cancel()
	spec, err := src.scaler.Spec(ctx)
	if err != nil {
		return nil, err
	}
	src.sampler.mu.Lock()
	defer src.sampler.mu.Unlock()
	src.spec, src.validated = &spec, epoch
	src.syncStream()
	src.notify(false, false) // the HPA need not wait for the source
	return &spec, nil
}

func (src *source) finish(r *read, reading scalers.Reading, err error) {
	defer close(r.done)
	src.quickBefore = !src.began.IsZero() && src.ended.Sub(src.began) <= maxWait
	src.inFlight, src.began, src.ended = nil, r.began, time.Now()
	switch {
	case r.began.Before(src.at): // a push has told us something newer, but a round may be waiting for this read
		src.notify(false, false)
	case err != nil:
		src.fail(err)
		src.notify(false, false)
	default:
		src.notify(src.store(&reading, r.began), false)
		src.hurried = src.hurried || src.leftOut(r)
	}
	src.schedule()
}

// leftOut reports whether a slot came while r ran, and has no use for its reading.
func (src *source) leftOut(r *read) bool {
	for slot, d := range src.slots {
		if d.poll && (!slot.hasOwnReading() || (d.values && !r.values && !hasValues(src.reading))) {
			return true
		}
	}
	return false
}

func (src *source) fail(err error) {
	if src.err == nil {
		src.failingSince = time.Now()
	} else if sameCause(src.err, err) {
		err = src.err // or each attempt would rewrite the status
	}
	src.err, src.jitter = err, rand.Float64()
	src.invalid = src.validated != src.epoch && isMistake(err)
	src.failures++
}

// figure matches a word with a digit in it.
var figure = regexp.MustCompile(`\b[\w.:-]*\d[\w.:-]*\b`)

// sameCause reports whether two errors differ only in ports, times and request ids.
func sameCause(a, b error) bool {
	outline := func(err error) string {
		return figure.ReplaceAllStringFunc(err.Error(), func(word string) string {
			if len(word) <= len("503") { // a status or a count
				return word
			}
			return ""
		})
	}
	return failure.ClassOf(a) == failure.ClassOf(b) && outline(a) == outline(b)
}

func isMistake(err error) bool {
	class := failure.ClassOf(err)
	return class == failure.Config || class == failure.Unsupported
}

// store keeps a good reading, and reports whether it is the start of activity.
func (src *source) store(reading *scalers.Reading, at time.Time) bool {
	activated := reading.Active && (src.reading == nil || !src.reading.Active)
	src.reading, src.at = reading, at
	src.err, src.failures = nil, 0
	if hasValues(reading) {
		metrics := make([]scalers.MetricSpec, len(reading.Metrics))
		for i, m := range reading.Metrics {
			metrics[i] = m.MetricSpec
		}
		src.setMetrics(metrics)
	}
	return activated
}

// setMetrics follows a scaler that has changed its metrics or their targets.
func (src *source) setMetrics(metrics []scalers.MetricSpec) {
	if !slices.Equal(metrics, src.spec.Metrics) {
		spec := *src.spec
		spec.Metrics = metrics
		src.spec = &spec
	}
}
