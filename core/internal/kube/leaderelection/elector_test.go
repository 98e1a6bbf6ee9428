package leaderelection

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

var leases = coordinationv1.SchemeGroupVersion.WithResource("leases")

// world is an API server that checks versions, and the replicas that use it.
type world struct {
	*testing.T
	store clienttesting.ObjectTracker

	mu       sync.Mutex
	version  int
	replicas []*replica
	// registered are the namespaces that KEDA's APIService and webhooks point to.
	registered []string
	findErr    error
}

type replica struct {
	*Elector
	cutOff atomic.Bool
	terms  atomic.Int32
	stop   func()
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(&world{T: t, store: fake.NewSimpleClientset().Tracker()}) })
}

func (w *world) start(lease string) *replica {
	r, client := &replica{}, fake.NewSimpleClientset()
	client.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher, err := w.store.Watch(leases, "")
		return true, watcher, err
	})
	client.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if r.cutOff.Load() {
			return true, nil, errors.New("connection refused")
		}
		return w.serve(action)
	})
	r.Elector = New(Options{Client: client, Namespace: "bellows", Lease: lease, KEDANamespaces: []string{"keda"}, FindKEDA: w.findKEDA})
	r.OnStartedLeading(func(context.Context) { r.terms.Add(1) })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	w.Cleanup(r.stop)
	w.replicas = append(w.replicas, r)
	synctest.Wait()
	return r
}

func (w *world) findKEDA(context.Context) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.registered, w.findErr
}

func (w *world) serve(action clienttesting.Action) (bool, runtime.Object, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if write, ok := action.(clienttesting.CreateAction); ok {
		lease := write.GetObject().(*coordinationv1.Lease)
		if stored, err := w.store.Get(leases, "bellows", lease.Name); err == nil && stored.(*coordinationv1.Lease).ResourceVersion != lease.ResourceVersion {
			return true, nil, apierrors.NewConflict(leases.GroupResource(), lease.Name, errors.New("modified"))
		}
		w.version++
		lease.ResourceVersion = strconv.Itoa(w.version)
	}
	return clienttesting.ObjectReaction(w.store)(action)
}

func (r *replica) mayWrite() bool {
	_, done, err := r.Permit(context.Background())
	if err == nil {
		done()
	}
	return err == nil
}

// pass lets time go by, during which no two replicas may write, and then wants that writer, or none.
func (w *world) pass(d time.Duration, want *replica) {
	w.Helper()
	var writer *replica
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		writer = nil
		for _, r := range w.replicas {
			if !r.mayWrite() {
				continue
			}
			if writer != nil {
				w.Fatal("two replicas may write at once")
			}
			writer = r
		}
	}
	if writer != want {
		w.Fatalf("after %v the writer is %p, want %p of %v", d, writer, want, w.replicas)
	}
}

func (w *world) wantTerms(r *replica, want int32) {
	w.Helper()
	if got := r.terms.Load(); got != want {
		w.Errorf("the replica has had %d terms, want %d", got, want)
	}
}

func TestAGracefulStopHandsOverOnceItsLastWriteHasLanded(t *testing.T) {
	inWorld(t, func(w *world) {
		first, second := w.start("bellows"), w.start("bellows")
		w.pass(time.Minute, first)
		_, landed, err := first.Permit(w.Context())
		if err != nil {
			t.Fatal(err)
		}
		go first.stop()
		w.pass(time.Second, nil)
		landed()
		w.pass(time.Second, second)
	})
}

func TestALeaderThatIsCutOffStopsWritingBeforeAnotherStarts(t *testing.T) {
	inWorld(t, func(w *world) {
		first, second := w.start("bellows"), w.start("bellows")
		w.pass(5*time.Second, first)
		first.cutOff.Store(true)
		w.pass(10*time.Second, nil)
		w.pass(6*time.Second, second)
		first.cutOff.Store(false)
		w.pass(time.Second, second)
		if first.Leading() {
			t.Error("the old leader has not stepped down")
		}
		second.stop()
		w.pass(time.Second, first)
		w.wantTerms(first, 2)
	})
}

func TestATermGoesOnThroughAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		first, second := w.start("bellows"), w.start("bellows")
		first.cutOff.Store(true)
		second.cutOff.Store(true)
		w.pass(time.Minute, nil)
		resumed := first.Changed()
		second.cutOff.Store(false)
		w.pass(time.Second, nil)
		first.cutOff.Store(false)
		w.pass(time.Second, first)
		<-resumed
		w.wantTerms(first, 1)
	})
}

func TestDeletingTheLeaseMakesNoSecondLeader(t *testing.T) {
	inWorld(t, func(w *world) {
		first, second := w.start("bellows"), w.start("bellows")
		w.pass(3*time.Second, first)
		if err := w.store.Delete(leases, "bellows", "bellows"); err != nil {
			t.Fatal(err)
		}
		first.cutOff.Store(true)
		w.pass(17*time.Second, second)
	})
}

func TestAWriteEndsBeforeASuccessorCanBegin(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("bellows")
		r.cutOff.Store(true)
		w.pass(9*time.Second, r)
		ctx, done, err := r.Permit(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		defer done()
		if deadline, _ := ctx.Deadline(); time.Until(deadline) != 6*time.Second {
			t.Errorf("the write may take %v, want what is left of the Lease", time.Until(deadline))
		}
	})
}

func TestAwaitLeaseWaitsFromTheLeasesExpiryUntilItIsRenewed(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("bellows")
		w.pass(time.Second, r)
		r.cutOff.Store(true)
		time.AfterFunc(time.Minute, func() { r.cutOff.Store(false) })
		for _, want := range []time.Duration{0, 36 * time.Second} {
			time.Sleep(12 * time.Second)
			began := time.Now()
			if err := r.AwaitLease(w.Context()); err != nil || (time.Since(began)-want).Abs() > time.Second {
				t.Errorf("waited %v for %v, want %v", time.Since(began), err, want)
			}
		}
	})
}
