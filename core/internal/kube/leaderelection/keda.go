package leaderelection

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
)

const (
	// kedaLeaseName is the Lease that KEDA's operator holds while it runs. It stays behind, expired, when KEDA stops.
	kedaLeaseName = "operator.keda.sh"
	// maxKEDALeaseDuration bounds how long that Lease counts after a renewal, whatever it states.
	maxKEDALeaseDuration = 5 * time.Minute
	// findEvery is how often KEDA's registration is read while a Lease is held outside the known namespaces.
	findEvery = 10 * time.Second
	// findTimeout is short because the leader does not renew its own Lease meanwhile.
	findTimeout = 2 * time.Second
)

// kedaWatch follows KEDA's Lease in every namespace.
type kedaWatch struct {
	client     clientset.Interface
	namespaces []string
	find       func(context.Context) ([]string, error)

	// Only Elector.Run uses these. logged maps the namespace of each Lease in the log to whether it held the cluster.
	logged                   map[string]bool
	found                    []string
	foundAt                  time.Time
	listFailing, findFailing bool

	// updating keeps watch events back during a list, whose result could otherwise undo a later event.
	updating sync.Mutex

	mu sync.Mutex
	// leases are by namespace.
	leases map[string]kedaLease
}

type kedaLease struct {
	// renewTime is as the Lease states it, and the other two are on our clock.
	renewTime        *metav1.MicroTime
	renewed, expires time.Time
	// clusterWide says that it stops Bellows everywhere.
	clusterWide bool
}

func (l kedaLease) held() bool { return time.Now().Before(l.expires) }

func kedaLeaseIn(namespace string) string { return namespace + "/" + kedaLeaseName }

func newKEDAWatch(o Options) *kedaWatch {
	return &kedaWatch{client: o.Client, namespaces: o.KEDANamespaces, find: o.FindKEDA, leases: map[string]kedaLease{}}
}

func onlyKEDA(options metav1.ListOptions) metav1.ListOptions {
	options.FieldSelector = "metadata.name=" + kedaLeaseName
	return options
}

func (k *kedaWatch) run(ctx context.Context) {
	leases := k.client.CoordinationV1().Leases(metav1.NamespaceAll)
	informer := cache.NewSharedInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return leases.List(ctx, onlyKEDA(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return leases.Watch(ctx, onlyKEDA(options))
		},
	}, k.client), &coordinationv1.Lease{}, 0)
	// This fails only once the informer has stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.onUpdate,
		UpdateFunc: func(_, obj any) { k.onUpdate(obj) },
		DeleteFunc: k.onDelete,
	})
	informer.RunWithContext(ctx)
}

func (k *kedaWatch) onUpdate(obj any) {
	k.updating.Lock()
	defer k.updating.Unlock()
	k.record(obj.(*coordinationv1.Lease))
}

func (k *kedaWatch) onDelete(obj any) {
	k.updating.Lock()
	defer k.updating.Unlock()
	if name, _ := cache.DeletionHandlingObjectToName(obj); name.Name == kedaLeaseName {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.leases, name.Namespace)
	}
}

// relist reads the Leases from the API server, and reports whether that worked.
func (k *kedaWatch) relist(ctx context.Context) bool {
	k.updating.Lock()
	defer k.updating.Unlock()
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := k.client.CoordinationV1().Leases(metav1.NamespaceAll).List(call, onlyKEDA(metav1.ListOptions{}))
	if err != nil && !k.listFailing && ctx.Err() == nil {
		slog.Warn("cannot tell whether KEDA is running, so Bellows does not act; it needs list and watch on the Leases named "+kedaLeaseName+" in all namespaces", "error", err)
	}
	if k.listFailing = err != nil; k.listFailing {
		return false
	}
	for i := range list.Items {
		k.record(&list.Items[i])
	}
	return true
}

func (k *kedaWatch) record(lease *coordinationv1.Lease) {
	if lease.Name != kedaLeaseName {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	before := k.leases[lease.Namespace]
	next := kedaLease{renewTime: cmp.Or(lease.Spec.RenewTime, lease.Spec.AcquireTime)}
	// A running KEDA keeps the whole cluster even if its registration is removed first, as in a migration.
	next.clusterWide = slices.Contains(k.namespaces, lease.Namespace) || (before.clusterWide && before.held())
	switch {
	case next.renewTime == nil:
	case next.renewTime.Equal(before.renewTime):
		next.renewed = before.renewed
	case before.renewTime.Before(next.renewTime):
		// A renewal that we see counts from now, however far KEDA's clock is from ours.
		next.renewed = time.Now()
	default:
		next.renewed = lastRenewal(lease, next.renewTime.Time)
	}
	if holderOf(lease.Spec) != "" {
		next.expires = next.renewed.Add(min(durationOf(lease.Spec), maxKEDALeaseDuration))
	}
	k.leases[lease.Namespace] = next
}

// lastRenewal returns when a Lease that is new to us was renewed. In place of a stated time in the
// future it takes that of the last write, so that the Lease does not count again after each restart.
func lastRenewal(lease *coordinationv1.Lease, stated time.Time) time.Time {
	now := time.Now()
	if !stated.After(now) {
		return stated
	}
	var written time.Time
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	if written.IsZero() || written.After(now) {
		return now
	}
	return written
}

// locate marks each held Lease that is in a namespace where KEDA is registered
// as holding the cluster. It returns false if the registration could not be read.
func (k *kedaWatch) locate(ctx context.Context) bool {
	if k.find == nil || len(k.heldLeases(false)) == 0 {
		k.foundAt = time.Time{}
		return true
	}
	if time.Since(k.foundAt) >= findEvery {
		call, cancel := context.WithTimeout(ctx, findTimeout)
		defer cancel()
		found, err := k.find(call)
		if err != nil && !k.findFailing && ctx.Err() == nil {
			slog.Warn("cannot read where KEDA is installed; trying again", "error", err)
		}
		if k.findFailing = err != nil; k.findFailing {
			return false
		}
		k.found, k.foundAt = found, time.Now()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, namespace := range k.found {
		if lease := k.leases[namespace]; lease.held() {
			lease.clusterWide = true
			k.leases[namespace] = lease
		}
	}
	return true
}

// heldLeases returns the sorted namespaces of the Leases that hold the cluster, or of those that hold only their namespace.
func (k *kedaWatch) heldLeases(clusterWide bool) (namespaces []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for namespace, lease := range k.leases {
		if lease.clusterWide == clusterWide && lease.held() {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return namespaces
}

// clusterLease returns the name of a Lease that holds the whole cluster, or "".
func (k *kedaWatch) clusterLease() string {
	if namespaces := k.heldLeases(true); len(namespaces) > 0 {
		return kedaLeaseIn(namespaces[0])
	}
	return ""
}

// heldNamespaces returns the namespaces that have a Lease which holds only them. It also logs each Lease that is taken or released.
func (k *kedaWatch) heldNamespaces() map[string]bool {
	held, current := map[string]bool{}, map[string]bool{}
	for _, namespace := range k.heldLeases(false) {
		held[namespace], current[namespace] = true, false
	}
	for _, namespace := range k.heldLeases(true) {
		current[namespace] = true
	}
	for namespace, clusterWide := range current {
		switch was, logged := k.logged[namespace]; {
		case logged && was == clusterWide:
		case clusterWide:
			slog.Warn("KEDA's operator holds its Lease, so Bellows only serves metrics and admission; it starts to act once KEDA is stopped and that Lease expires", "lease", kedaLeaseIn(namespace))
		default:
			slog.Warn("KEDA's Lease is held in one namespace, so Bellows leaves that namespace alone; if that KEDA scales the whole cluster, list the namespace in --keda-namespaces", "lease", kedaLeaseIn(namespace))
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(k.logged)) {
		if _, still := current[namespace]; !still {
			slog.Info("KEDA's operator no longer holds its Lease", "lease", kedaLeaseIn(namespace))
		}
	}
	k.logged = current
	return held
}
