//go:build !linux

package main

import (
	"context"
	"errors"
)

func confine(context.Context) (bool, error) {
	return false, errors.New("PEER needs Linux: KEDA listens on every interface, so it is run in a network namespace")
}
