package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A History holds every count that a workload has had since [Workload.Record]. It
// comes from a watch, so it misses no dip.
type History struct {
	workload *Workload
	stop     func()

	mu         sync.Mutex
	counts     []int
	generation int64
}

// Record starts a history with the workload's present count.
func (w *Workload) Record() *History {
	c := w.c
	c.T.Helper()
	first, err := w.Read()
	c.Must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(c.T.Context(), first.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(w.kind.GroupVersion().WithKind(w.kind.Kind + "List"))
			return c.Client.Watch(ctx, list, &client.ListOptions{Raw: &options},
				client.InNamespace(c.Namespace), client.MatchingFields{"metadata.name": w.Name})
		},
	})
	c.Must(err)
	h := &History{workload: w, stop: watcher.Stop}
	h.add(first)
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				h.add(object)
			}
		}
	}()
	return h
}

func (h *History) add(object *unstructured.Unstructured) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts, h.generation = slices.Compact(append(h.counts, replicasOf(object))), object.GetGeneration()
}

func (h *History) seen() (counts []int, generation int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.counts), h.generation
}

// Counts returns the counts up to now, with no repeats.
func (h *History) Counts() (counts []int) {
	c := h.workload.c
	c.T.Helper()
	now, err := h.workload.Read()
	c.Must(err)
	c.Eventually("the watch has caught up", func() error {
		var generation int64
		if counts, generation = h.seen(); generation < now.GetGeneration() {
			return fmt.Errorf("it is at generation %d of %d", generation, now.GetGeneration())
		}
		return nil
	})
	return counts
}

// Is fails unless the counts up to now are exactly these.
func (h *History) Is(want ...int) {
	h.workload.c.T.Helper()
	if err := sameCounts(h.Counts(), want); err != nil {
		h.workload.c.fatalf("%s: %v", h.workload, err)
	}
}

// NeverBelow fails if the workload has had fewer replicas.
func (h *History) NeverBelow(floor int) {
	h.workload.c.T.Helper()
	if counts := h.Counts(); slices.Min(counts) < floor {
		h.workload.c.fatalf("%s: the replicas went %v, want never below %d", h.workload, counts, floor)
	}
}

func sameCounts(got, want []int) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("the replicas went %v, want %v", got, want)
	}
	return nil
}
