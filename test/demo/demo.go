package main

import (
	"fmt"
	"slices"
	"strings"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

// The load, in messages a second, and when it starts and ends.
const (
	loadRate           = 12
	loadStart, loadEnd = 3, 23
	giveUpAt           = 180
)

func demo(st stage) {
	plugin := st.Child("bellows-scaler-spool")
	fmt.Printf("Bellows is process %d, and reads the queue through %s, process %d.\n", st.Core.PID(), plugin.Name, plugin.PID)
	fmt.Printf("Each ready replica takes %d messages a second.\n\n", replicaRate)
	receiver := printEvents(st)
	fmt.Println("TIME  LOAD  WAITING  REPLICAS       REASON")

	history := st.worker.Record()
	for second := range st.seconds {
		load := 0
		if loadStart <= second && second < loadEnd {
			load = loadRate
		}
		st.Must(st.queue.send(load))
		waiting := st.work()
		replicas, err := st.worker.Replicas()
		st.Must(err)
		conditions, err := st.object.Conditions()
		st.Must(err)
		fmt.Printf("%3ds  %2d/s  %7d  %2d %-10s  %s\n", second, load, waiting, replicas, strings.Repeat("#", replicas), reason(conditions))
		if second >= giveUpAt || second >= loadEnd && waiting == 0 && replicas == 0 {
			break
		}
	}
	st.Must(st.T.Context().Err())

	counts := history.Counts()
	path := strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", " → ")
	if !grewAndSlept(counts) {
		st.T.Fatalf("the replicas went %s, not from 0 to several and back", path)
	}
	waitForLastEvent(st, receiver)
	fmt.Printf("\nThe replicas went %s. `make playground` leaves this cluster up for your own manifests.\n", path)
}

func grewAndSlept(counts []int) bool {
	return counts[0] == 0 && slices.Max(counts) > 1 && counts[len(counts)-1] == 0
}

func reason(conditions keda.Conditions) string {
	telling := conditions.Get(keda.ConditionReady)
	if telling.IsTrue() {
		telling = conditions.Get(keda.ConditionActive)
	}
	return telling.Reason + ": " + telling.Message
}
