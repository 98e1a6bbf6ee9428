package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const replicaSet = `
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: $NAME}
spec:
  selector: {matchLabels: {app: $NAME}}
  template:
    metadata: {labels: {app: $NAME}}
    spec: {containers: [{name: main, image: example.com/main}]}`

// A pool is what the pods of one ReplicaSet do. One of them has all the load, and so is busy by its metric. soak.mu guards it.
type pool struct {
	*observer.Pool
	pods []string
	// working is the span of the pod that has the load, or nil.
	working *observer.Span
}

func (s *soak) createPools() {
	byName := map[string]*pool{}
	for i := range s.extras() {
		p := &pool{Pool: &observer.Pool{Load: 2, Removed: map[string]time.Time{}}}
		p.Name, p.Specs, p.Counts = fmt.Sprint("pool-", i), neverEdited(observer.Direct), []observer.Count{{At: time.Now(), Replicas: 1}}
		byName[p.Name] = p
		s.locked(func() {
			s.pools, s.history.Pools, s.counted[p.Name] = append(s.pools, p), append(s.history.Pools, p.Pool), &p.Object
		})
	}
	servers := s.c.ServePods(func(ctx context.Context, pod *corev1.Pod) http.HandlerFunc {
		return s.runPod(ctx, byName[pod.Labels["app"]], pod.Name)
	})
	for _, p := range s.pools {
		s.c.Apply(replicaSet, "$NAME", p.Name)
		s.c.ScaledObject(s.c.Workload("ReplicaSet", p.Name),
			fmt.Sprintf("{metadata: {annotations: {bellows.dev/autoscaler-class: direct}}, spec: {pollingInterval: %.0f, minReplicaCount: 1, maxReplicaCount: %d}}", pollingInterval.Seconds(), mostMax),
			servers.Trigger(threshold, "metric", "requests", "busyAbove", "0"))
	}
}

func (s *soak) runPod(ctx context.Context, p *pool, name string) http.HandlerFunc {
	s.locked(func() {
		p.Starting = append(p.Starting, &observer.Span{Pod: name, From: time.Now(), To: time.Now()})
		if p.pods = append(p.pods, name); p.working == nil {
			p.giveLoadTo(name)
		}
	})
	context.AfterFunc(ctx, func() {
		s.locked(func() {
			if s.Context().Err() != nil {
				return
			}
			p.pods, p.Removed[name] = slices.DeleteFunc(p.pods, func(pod string) bool { return pod == name }), time.Now()
			if p.working.Pod == name && len(p.pods) > 0 {
				p.giveLoadTo(p.pods[0])
			}
		})
	})
	return func(w http.ResponseWriter, _ *http.Request) {
		var silent bool
		var requests int
		s.locked(func() {
			silent = slices.ContainsFunc(p.Silent, func(span *observer.Span) bool { return span.Pod == name && time.Now().Before(span.To) })
			if p.working.Pod == name {
				requests = p.Load * threshold
			}
		})
		if silent {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "requests", requests)
	}
}

func (p *pool) giveLoadTo(pod string) {
	// The span ends a moment later, so that it still covers a removal that is recorded now.
	if p.working != nil {
		p.working.To = time.Now().Add(time.Millisecond)
	}
	p.working = &observer.Span{Pod: pod, From: time.Now()}
	p.Busy = append(p.Busy, p.working)
}

// disturbPool changes a pool's load, moves it to another pod, silences a pod, or annotates one as busy.
func (s *soak) disturbPool(random *rand.Rand) error {
	p, until := pick(random, s.pools...), time.Now().Add(pick(random, 4*time.Second, 20*time.Second)).Truncate(time.Second)
	var annotate string
	s.locked(func() {
		if len(p.pods) == 0 {
			return
		}
		switch pod := pick(random, p.pods...); random.IntN(8) {
		case 0:
			p.Silent = append(p.Silent, &observer.Span{Pod: pod, From: time.Now(), To: until})
		case 1:
			p.giveLoadTo(pod)
		case 2, 3:
			// A second annotation could end the first one early.
			if !slices.ContainsFunc(p.Busy, func(span *observer.Span) bool { return span.Pod == pod && span.To.After(time.Now()) }) {
				annotate = pod
			}
			// Two busy pods and work for one make a hold, which chance alone may not bring about in a whole soak.
			if annotate != "" && pod != p.working.Pod {
				p.Load = 1
			}
		default:
			p.Load = 1 + random.IntN(mostMax)
		}
	})
	if annotate == "" {
		return nil
	}
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = s.c.Namespace, annotate
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"bellows.dev/busy-until": %q}}}`, until.Format(time.RFC3339))
	// The pod may have gone, or the API server be down.
	if s.c.Client.Patch(s.Context(), pod, client.RawPatch(types.MergePatchType, patch)) == nil {
		s.locked(func() { p.Busy = append(p.Busy, &observer.Span{Pod: annotate, From: time.Now(), To: until}) })
	}
	return nil
}
