package splunkobservability

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bellows-autoscaler/bellows/plugins/internal/timeseries"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

// lookBack is added to a job's window. Without it, a short duration would miss points that are late or a minute apart.
const lookBack = 5 * time.Minute

// A job holds all that decides the answer, apart from the login.
type job struct {
	address, program string
	duration         time.Duration
}

// run returns the values within duration of the newest. The window is in the past, so the job ends by itself, and at once.
func (j job) run(ctx context.Context, client *httpsource.Client) ([]float64, error) {
	now := time.Now()
	milliseconds := func(t time.Time) []string { return []string{strconv.FormatInt(t.UnixMilli(), 10)} }
	response, err := client.Send(ctx, httpsource.Request{
		Method: http.MethodPost, Path: "/v2/signalflow/execute",
		Query:  url.Values{"start": milliseconds(now.Add(-j.duration - lookBack)), "stop": milliseconds(now), "immediate": {"true"}},
		Header: httpsource.Headers{"Content-Type": "text/plain"}, Body: []byte(j.program),
	})
	if err != nil {
		return nil, err
	}
	if err := timeseries.Failure(response, "query", "message"); err != nil {
		return nil, err
	}
	points, err := pointsOf(response.Body, response.Quote)
	if err != nil {
		return nil, err
	}
	var newest int64
	for _, point := range points {
		newest = max(newest, point.Time)
	}
	var values []float64
	for _, point := range points {
		if newest-point.Time < max(j.duration.Milliseconds(), 1) {
			values = append(values, point.Value)
		}
	}
	return values, nil
}

// pointsOf returns the points that have a value, if the job ran to its end.
func pointsOf(stream []byte, quote func(string) string) ([]timeseries.Point, error) {
	var points []timeseries.Point
	for kind, data := range events(stream) {
		switch message := gjson.ParseBytes(data); {
		case kind == "data":
			at := message.Get("logicalTimestampMs").Int()
			for _, value := range message.Get("data.#.value").Array() {
				if number, err := timeseries.Parse(value.String()); err == nil && !timeseries.Missing(number) {
					points = append(points, timeseries.Point{Time: at, Value: number})
				}
			}
		case kind == "error":
			return nil, sdk.Invalid("query", "SignalFlow rejects it: %s", quote(cmp.Or(message.Get("message").String(), message.Get("errors").Raw)))
		case message.Get("message.messageCode").String() == "FIND_LIMITED_RESULT_SET":
			return nil, sdk.Invalid("query", "matches more series than one job may read, so its value would be too low; add a filter")
		case kind != "control-message":
		case message.Get("event").String() == "CHANNEL_ABORT":
			return nil, fmt.Errorf("the job was aborted: %s", quote(message.Get("abortInfo.sf_job_abortReason").String()))
		case message.Get("event").String() == "END_OF_CHANNEL":
			return points, nil
		}
	}
	return nil, errors.New("the job's stream ended before its result was complete")
}

// events yields the type and the data of each server-sent event.
func events(stream []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var kind string
		var data []byte
		for line := range bytes.Lines(stream) {
			switch field, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":")); {
			case string(field) == "event":
				kind = string(bytes.TrimSpace(value))
			case string(field) == "data":
				data = append(data, value...)
			case len(bytes.TrimSpace(line)) == 0:
				if !yield(kind, data) {
					return
				}
				kind, data = "", nil
			}
		}
		yield(kind, data)
	}
}
