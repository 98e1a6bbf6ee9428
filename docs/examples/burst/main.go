// Command burst receives CloudEvents, and says when a workload needs capacity
// beyond its maximum, and when it no longer does.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"sync"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
)

var (
	mu sync.Mutex
	// extra is the capacity that runs elsewhere, by subject.
	extra = map[string]int32{}
)

func receive(w http.ResponseWriter, r *http.Request) {
	var data payload.MaxReplicas
	event, err := cehttp.NewEventFromHTTPRequest(r)
	if err == nil {
		err = event.DataAs(&data)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest) // skipped; a 5xx would be sent again
		return
	}
	switch event.Type() {
	case "keda.workload.scaling.maxreplicas.v1":
		setExtra(event.Subject(), data.Target, data.WantedReplicas-data.MaxReplicas)
	case "keda.workload.scaling.scalein.v1", "keda.workload.scaletozero.v1":
		setExtra(event.Subject(), data.Target, 0)
	}
}

// setExtra sets a count and does not add to one, so an event that comes twice does no harm.
func setExtra(subject string, target payload.Target, replicas int32) {
	mu.Lock()
	defer mu.Unlock()
	if extra[subject] != replicas {
		extra[subject] = replicas
		fmt.Printf("%s/%s: run %d replicas in the other region\n", target.Namespace, target.Name, replicas)
	}
}

func main() {
	address := flag.String("listen", "localhost:8080", "address to listen on")
	flag.Parse()
	server := &http.Server{Addr: *address, Handler: http.HandlerFunc(receive), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
