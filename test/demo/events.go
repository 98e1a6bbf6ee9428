package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

// printEvents subscribes a receiver that prints each CloudEvent as it arrives.
func printEvents(st stage) *harness.Receiver {
	receiver := harness.NewReceiver(st.T)
	receiver.Gate(func(_ *http.Request, e *event.Event) int {
		var data payload.Summary
		if e.DataAs(&data) != nil {
			return http.StatusBadRequest
		}
		fmt.Printf("      CloudEvent %s: %s\n", e.Type(), data.Message)
		return http.StatusOK
	})
	st.Subscribe("demo", receiver)
	return receiver
}

func waitForLastEvent(st stage, receiver *harness.Receiver) {
	st.Eventually("the last step's event has arrived", func() error {
		var types []string
		for _, e := range receiver.Events() {
			types = append(types, e.Short())
		}
		return harness.Contains(strings.Join(types, " "), "workload.scaletozero")
	})
}
