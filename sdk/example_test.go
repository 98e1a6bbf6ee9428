package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
)

// A whole plugin that counts the files in a directory.
func Example() {
	type config struct {
		Dir    string  `param:"dir" doc:"Directory to count the files of."`
		Target float64 `param:"filesPerReplica,target" default:"5" doc:"Files per replica."`
	}
	sdk.Serve(sdk.Define("files", func(_ context.Context, c config) (sdk.Scaler, error) {
		read := func(context.Context) (sdk.Reading, error) {
			files, err := os.ReadDir(c.Dir)
			return sdk.Reading{Value: float64(len(files)), Active: len(files) > 0}, err
		}
		return sdk.Scaler{Metric: "files", Target: c.Target, Read: read, Hosts: []string{}}, nil
	}))
}

// A scaler that is active in the first half of each hour, and says so without waiting for a poll.
func ExampleWatches() {
	const half = 30 * time.Minute
	open := func(context.Context, struct{}) (sdk.Scaler, error) {
		return sdk.Scaler{
			Metric: "half-hour", Target: 1,
			Read: func(context.Context) (sdk.Reading, error) {
				if time.Now().UTC().Minute() < 30 {
					return sdk.Reading{Value: 1, Active: true}, nil
				}
				return sdk.Reading{}, nil
			},
			Watch: func(ctx context.Context, changed func()) error {
				for {
					select {
					case <-time.After(time.Until(time.Now().Truncate(half).Add(half))):
						changed()
					case <-ctx.Done():
						return nil
					}
				}
			},
		}, nil
	}
	sdk.Serve(sdk.Define("half-hour", open, sdk.Watches()))
}

// A Validate method returns every problem at once.
func ExampleInvalid() {
	fmt.Println(errors.Join(
		sdk.Invalid("password", "is required with username"),
		sdk.Invalid("pageSize", "must be at most %d", 500),
	))
	// Output:
	// password: is required with username
	// pageSize: must be at most 500
}

func ExampleSecret() {
	password := sdk.NewSecret("hunter2")
	fmt.Println(password, password.Reveal())
	// Output: [redacted] hunter2
}

type client struct{ address string }

func (c client) Close() error {
	fmt.Println("closed", c.address)
	return nil
}

// In open, acquire the client and make release the Scaler's Close.
func ExamplePool() {
	var clients sdk.Pool[string, client]
	acquire := func(address string) (release func() error) {
		_, release, _ = clients.Acquire(address, func() (client, error) {
			fmt.Println("created", address)
			return client{address}, nil
		})
		return release
	}

	first, second := acquire("broker:5672"), acquire("broker:5672")
	_, _ = first(), first()
	fmt.Println("one trigger is left")
	_ = second()
	_ = acquire("broker:5672")()
	// Output:
	// created broker:5672
	// one trigger is left
	// closed broker:5672
	// created broker:5672
	// closed broker:5672
}
