// Command gauge is a well-behaved plugin for tests. Its trigger type is what
// follows "bellows-scaler-" in the name of its file.
package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
)

type config struct {
	File      string        `param:"file,optional" doc:"File that holds the value. Without one, the value is the plugin's process ID."`
	Target    float64       `param:"target,target" default:"10" doc:"Value per replica."`
	Delay     time.Duration `param:"delay,optional" doc:"How long a read takes."`
	Token     sdk.Secret    `param:"token,optional" doc:"The login."`
	WantToken string        `param:"wantToken,optional" doc:"The login that the source accepts."`
}

func main() {
	sdk.Serve(sdk.Define(strings.TrimPrefix(filepath.Base(os.Args[0]), "bellows-scaler-"), open, sdk.Watches()))
}

func open(_ context.Context, c config) (sdk.Scaler, error) {
	return sdk.Scaler{Metric: "gauge", Target: c.Target, Hosts: []string{}, Read: c.read, Watch: watch}, nil
}

func (c config) read(context.Context) (sdk.Reading, error) {
	if c.Delay > time.Minute {
		slog.Info("a long read has begun")
	}
	time.Sleep(c.Delay)
	if c.Token.Reveal() != c.WantToken {
		return sdk.Reading{}, sdk.Unauthenticated("the token is wrong")
	}
	if c.File == "" {
		return sdk.Reading{Value: float64(os.Getpid()), Active: true}, nil
	}
	text, err := os.ReadFile(c.File)
	if err != nil {
		return sdk.Reading{}, err
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return sdk.Reading{Value: value, Active: value > 0}, err
}

// watch leaves it to the SDK to send only what differs.
func watch(ctx context.Context, changed func()) error {
	for {
		changed()
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(100 * time.Millisecond):
		}
	}
}
