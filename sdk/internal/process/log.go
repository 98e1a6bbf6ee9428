package process

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/bellows-autoscaler/bellows/sdk/internal/redact"
)

// live holds the secrets of every open instance, since a log line does not say whose it is.
var live = secretSet{holders: map[string]int{}}

// HideInLogs keeps secrets out of the log until forget is called.
func HideInLogs(secrets []string) (forget func()) {
	live.count(secrets, +1)
	return func() { live.count(secrets, -1) }
}

// NewLogger returns a logger that writes JSON lines without secrets.
func NewLogger(out io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: redactAttr}))
}

func redactAttr(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() != slog.KindString && attr.Value.Kind() != slog.KindAny {
		return attr
	}
	var text string
	if raw, ok := attr.Value.Any().([]byte); ok {
		text = string(raw)
	} else {
		text = fmt.Sprintf("%+v", attr.Value.Any())
	}
	return slog.String(attr.Key, live.redactor().Text(text))
}

type secretSet struct {
	mu      sync.Mutex
	holders map[string]int
	// current is nil after a change, until a line is logged.
	current *redact.Redactor
}

func (s *secretSet) count(secrets []string, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		before := s.holders[secret]
		s.holders[secret] = before + change
		if before+change == 0 {
			delete(s.holders, secret)
		}
		if before == 0 || before+change == 0 {
			s.current = nil
		}
	}
}

func (s *secretSet) redactor() *redact.Redactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		s.current = redact.New(slices.Collect(maps.Keys(s.holders))...)
	}
	return s.current
}
