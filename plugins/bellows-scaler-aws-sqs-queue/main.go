// Command bellows-scaler-aws-sqs-queue scales on the length of a queue in Amazon SQS.
package main

import (
	"context"
	_ "embed"

	"github.com/bellows-autoscaler/bellows/sdk"
)

//go:embed doc.md
var doc string

var sqsQueue = sdk.Define("aws-sqs-queue", open, sdk.Doc(doc))

func main() { sdk.Serve(sqsQueue) }

func open(ctx context.Context, c config) (sdk.Scaler, error) {
	q, err := newQueue(ctx, c)
	if err != nil {
		return sdk.Scaler{}, err
	}
	return sdk.Scaler{
		Metric:         "aws-sqs-" + c.name,
		Target:         float64(c.Target),
		Read:           q.read,
		Close:          q.transport.Close,
		Hosts:          q.transport.Hosts(),
		Need:           c.Need(c.Region),
		Timeout:        c.Timeout,
		CountsInFlight: true,
		Warnings:       c.warnings(),
	}, nil
}
