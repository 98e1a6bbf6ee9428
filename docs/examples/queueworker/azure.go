package main

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
)

type azureQueue struct{ client *azqueue.QueueClient }

func openAzure(ctx context.Context, connection, name string) (queue, error) {
	client, err := azqueue.NewQueueClientFromConnectionString(connection, name, nil)
	if err != nil {
		return nil, err
	}
	_, err = client.Create(ctx, nil) // succeeds if the queue exists
	return azureQueue{client}, err
}

func (q azureQueue) send(ctx context.Context, body string) error {
	_, err := q.client.EnqueueMessage(ctx, body, nil)
	return err
}

func (q azureQueue) take(ctx context.Context, workFor time.Duration) (*message, error) {
	// The message must stay hidden for longer than the work takes, or another Job gets it too.
	hidden := int32((workFor + time.Minute).Seconds())
	reply, err := q.client.DequeueMessage(ctx, &azqueue.DequeueMessageOptions{VisibilityTimeout: &hidden})
	if err != nil || len(reply.Messages) == 0 {
		return nil, err
	}
	m := reply.Messages[0]
	return &message{*m.MessageText, func() error {
		_, err := q.client.DeleteMessage(ctx, *m.MessageID, *m.PopReceipt, nil)
		return err
	}}, nil
}
