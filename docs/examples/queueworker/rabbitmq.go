package main

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type rabbitQueue struct {
	channel *amqp.Channel
	name    string
}

func openRabbitMQ(url, name string) (queue, error) {
	conn, err := amqp.Dial(url)
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	if _, err := channel.QueueDeclare(name, true, false, false, false, nil); err != nil {
		return nil, err
	}
	return rabbitQueue{channel, name}, channel.Confirm(false)
}

func (q rabbitQueue) send(ctx context.Context, body string) error {
	confirmation, err := q.channel.PublishWithDeferredConfirmWithContext(ctx, "", q.name, false, false,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)})
	if err == nil && !confirmation.Wait() {
		return errors.New("the broker refused a message")
	}
	return err
}

func (q rabbitQueue) take(context.Context, time.Duration) (*message, error) {
	delivery, found, err := q.channel.Get(q.name, false)
	if err != nil || !found {
		return nil, err
	}
	// Closing waits for the broker, so the acknowledgement is not lost with the process.
	return &message{string(delivery.Body), func() error { return errors.Join(delivery.Ack(false), q.channel.Close()) }}, nil
}
