package main

import (
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// replicaRate is how many messages a ready replica takes in a second.
const replicaRate = 2

// A queue is a folder with a file for each message.
type queue string

func (q queue) send(count int) error {
	for range count {
		file, err := os.CreateTemp(string(q), "message-")
		if err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// take removes up to count messages, and returns how many are left.
func (q queue) take(count int) (int, error) {
	files, err := os.ReadDir(string(q))
	if err != nil {
		return 0, err
	}
	count = min(count, len(files))
	for _, file := range files[:count] {
		if err := os.RemoveAll(filepath.Join(string(q), file.Name())); err != nil {
			return 0, err
		}
	}
	return len(files) - count, nil
}

// work does one second's work for the worker's ready pods, which run no container.
func (st stage) work() (waiting int) {
	var worker appsv1.Deployment
	st.Must(client.IgnoreNotFound(st.Get(st.worker.Name, &worker)))
	waiting, err := st.queue.take(replicaRate * int(worker.Status.ReadyReplicas))
	st.Must(err)
	return waiting
}

// seconds yields 0, 1, 2 and so on, one a second, until Ctrl-C.
func (st stage) seconds(yield func(int) bool) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 0; yield(second); second++ {
		select {
		case <-ticker.C:
		case <-st.T.Context().Done():
			return
		}
	}
}
