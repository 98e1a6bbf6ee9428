// Command bellows-scaler-spool is the demo's plugin. Its queue is a folder, and each file there is a message.
package main

import (
	"context"
	"os"

	"github.com/bellows-autoscaler/bellows/sdk"
)

type config struct {
	Folder string  `param:"folder" doc:"Folder that holds one file for each message."`
	Target float64 `param:"queueLength,target" default:"5" doc:"Waiting messages per replica."`
}

func main() { sdk.Serve(sdk.Define("spool", open, sdk.Doc("Counts the files in a folder."))) }

func open(_ context.Context, c config) (sdk.Scaler, error) {
	read := func(context.Context) (sdk.Reading, error) {
		files, err := os.ReadDir(c.Folder)
		return sdk.Reading{Value: float64(len(files)), Active: len(files) > 0}, err
	}
	return sdk.Scaler{Metric: "spool", Target: c.Target, Read: read, Hosts: []string{}}, nil
}
