// Package wake lets code outside the informers ask a controller to reconcile.
package wake

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// urgent outranks everything that the informers enqueue.
const urgent = 100

// Queue is a source.Source. Until its controller starts it drops requests,
// which loses nothing: a controller begins by reconciling every object.
type Queue struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start implements source.Source.
func (q *Queue) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	q.queue.Store(&queue)
	return nil
}

// Add asks for a reconcile. It never blocks.
func (q *Queue) Add(name types.NamespacedName) { q.add(name, 0) }

// AddUrgent asks for a reconcile ahead of housekeeping.
func (q *Queue) AddUrgent(name types.NamespacedName) { q.add(name, urgent) }

func (q *Queue) add(name types.NamespacedName, priority int) {
	queue := q.queue.Load()
	if queue == nil {
		return
	}
	request := reconcile.Request{NamespacedName: name}
	if prioritised, ok := (*queue).(priorityqueue.PriorityQueue[reconcile.Request]); ok {
		prioritised.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, request)
		return
	}
	(*queue).Add(request)
}
