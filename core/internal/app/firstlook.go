package app

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

const firstLookPoll = 100 * time.Millisecond

// firstLook keeps a replica that has just started out of the Service until it has reconciled the
// ScaledObjects that it found. Until then it would answer an HPA with an error, while another replica could answer.
type firstLook struct {
	cache      client.Reader
	reconciled func() []types.NamespacedName
	done       atomic.Bool
}

func (f *firstLook) run(ctx context.Context) error {
	var waiting sets.Set[types.NamespacedName]
	// This fails only as the process stops.
	_ = wait.PollUntilContextCancel(ctx, firstLookPoll, true, func(ctx context.Context) (bool, error) {
		var list keda.ScaledObjectList
		if listed := f.cache.List(ctx, &list, client.UnsafeDisableDeepCopy) == nil; !listed {
			return false, nil
		}
		// Objects that come later do not count, or a steady stream of them would keep the replica unready.
		still := sets.New[types.NamespacedName]()
		for i := range list.Items {
			if name := client.ObjectKeyFromObject(&list.Items[i]); waiting == nil || waiting.Has(name) {
				still.Insert(name)
			}
		}
		waiting = still.Delete(f.reconciled()...)
		f.done.Store(len(waiting) == 0)
		return len(waiting) == 0, nil
	})
	return nil
}

func (f *firstLook) ready() error {
	if !f.done.Load() {
		return errors.New("some ScaledObjects have not been read yet")
	}
	return nil
}
