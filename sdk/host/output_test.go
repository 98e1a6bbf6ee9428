package host

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func logged(chunks ...string) (*output, *strings.Builder) {
	var log strings.Builder
	noTime := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	out := newOutput(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: noTime})), Redactor("hunter2!"))
	w := out.stream()
	for _, chunk := range chunks {
		_, _ = w.Write([]byte(chunk))
	}
	w.flush()
	return out, &log
}

func TestOutputIsLoggedAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		chunks []string
		want   string
	}{
		"slog's JSON keeps level and fields": {[]string{`{"time":"x","level":"WARN","msg":"slow","n":2,"ok":true}`}, "level=WARN msg=slow n=2 ok=true"},
		"so does hclog's":                    {[]string{`{"@level":"error","@message":"lost","q":"a"}`}, "level=ERROR msg=lost q=a"},
		"and Python's name for a level":      {[]string{`{"level":"WARNING","msg":"slow"}`}, "level=WARN msg=slow"},
		"fields of the wrong type are safe":  {[]string{`{"@message":7,"@level":[],"@timestamp":{}}`}, `level=INFO msg=""`},
		"a child cannot pose as another":     {[]string{`{"msg":"hi","plugin":"other"}`}, "level=INFO msg=hi"},
		"plain lines are joined and split":   {[]string{"one", " line\r\n\ntwo"}, "level=INFO msg=\"one line\"\nlevel=INFO msg=two"},
		"a panic is an error to its end":     {[]string{"panic: oops\nmain.go:7\n"}, "level=ERROR msg=\"panic: oops\"\nlevel=ERROR msg=main.go:7"},
		"a secret is hidden across writes":   {[]string{"with hunt", "er2!"}, `level=INFO msg="with [redacted]"`},
		"and in nested, escaped JSON":        {[]string{`{"msg":"m","a":{"b":["hunter2\u0021"]}}`}, "level=INFO msg=m a=map[b:[[redacted]]]"},
		"a long line is cut, secret and all": {
			[]string{strings.Repeat("x", maxFieldRunes-4) + "hunter2!" + strings.Repeat("y", 2*maxLineBytes) + "\nnext"},
			"level=INFO msg=" + strings.Repeat("x", maxFieldRunes-4) + "[red\nlevel=INFO msg=next",
		},
	} {
		if _, log := logged(tc.chunks...); strings.TrimSpace(log.String()) != tc.want {
			t.Errorf("%s: got %q, want %q", name, log, tc.want)
		}
	}
}

func TestAFloodIsSlowedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, log := logged(strings.Repeat("flood\n", 1000))
		if got := strings.Count(log.String(), "\n"); got != lineBurst {
			t.Errorf("logged %d lines, want %d", got, lineBurst)
		}
		time.Sleep(time.Second)
		began := time.Now()
		out.copy(strings.NewReader("calm\n" + strings.Repeat("x", 5*bytesPerSecond)))
		if want := "msg=calm droppedLines=800"; !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
		if took := time.Since(began); took < 4*time.Second {
			t.Errorf("5 MiB were read in %v", took)
		}
	})
}
