package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

const wakeCooldown = 4 * time.Second

// A wakeCase is a workload that has woken and gone to sleep once, with its core behind a proxy.
type wakeCase struct {
	*harness.Case
	proxy  *jobProxy
	query  *harness.Query
	web    *harness.Workload
	object *harness.Object
	// scaleWrite and statusWrite are keys of the proxy's faults.
	scaleWrite, statusWrite string
	lastScaleWrite          atomic.Pointer[time.Time]
}

func TestAWakeGoesBeforeItsStatus(t *testing.T) {
	for _, class := range []string{"hpa", "direct"} {
		t.Run(class, func(t *testing.T) {
			c := harness.Isolated(t, harness.Options{NoCore: true})
			w := &wakeCase{
				Case: c, proxy: startCoreBehindJobProxy(t, c), query: harness.NewSource(t).Query("backlog").Set(10), web: c.Deployment("web", 0),
				scaleWrite:  "PUT/apis/apps/v1/namespaces/" + c.Namespace + "/deployments/web/scale",
				statusWrite: "PUT/apis/keda.sh/v1alpha1/namespaces/" + c.Namespace + "/scaledobjects/web/status",
			}
			w.proxy.faults.Store(w.scaleWrite, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				var stored keda.ScaledObject
				if err := c.Get("web", &stored); err != nil || stored.Status.OriginalReplicaCount == nil || *stored.Status.OriginalReplicaCount != 0 {
					t.Errorf("the count is written while the original count of 0 is not stored: %+v, %v", stored.Status, err)
				}
				w.lastScaleWrite.Store(new(time.Now()))
				w.proxy.forward.ServeHTTP(rw, r)
			}))
			history := w.web.Record()
			// Without a record of the wake, either the first cooldown's end or an initial cooldown of 0 would mean sleep at once.
			w.object = c.ScaledObject(w.web, ofClass(class, "spec: {cooldownPeriod: 4, initialCooldownPeriod: 0}"), w.query.Trigger(10))
			w.web.WaitReplicas(1)
			w.query.Set(0)
			w.web.WaitReplicas(0)

			w.aKillBetweenTheWritesLeavesAWholeCooldown()
			history.Is(0, 1, 0, 1, 0)
			w.aWakeThatRacedAPauseIsUndone()
			history.Is(0, 1, 0, 1, 0, 1, 0)
		})
	}
}

func (w *wakeCase) aKillBetweenTheWritesLeavesAWholeCooldown() {
	var held atomic.Bool
	w.proxy.faults.Store(w.statusWrite, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		// Only the wake's status is held, since a late one from the sleep would block the wake itself.
		body, _ := io.ReadAll(r.Body)
		var next keda.ScaledObject
		if json.Unmarshal(body, &next) == nil && next.Status.Conditions.Get(keda.ConditionActive).IsTrue() {
			held.Store(true)
			<-r.Context().Done()
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		w.proxy.forward.ServeHTTP(rw, r)
	}))
	w.query.Set(10)
	w.web.WaitReplicas(1)
	w.Eventually("the status of the wake is held", func() error { return harness.Equal(held.Load(), true) })
	w.Core.Kill()
	w.Must(w.object.HasCondition(keda.ConditionActive, "False", keda.ReasonNotActive))

	w.query.Set(0)
	w.proxy.faults.Delete(w.statusWrite)
	restart := time.Now().Truncate(time.Second)
	w.Must(w.Core.Start(w.T.Context()))
	w.web.WaitReplicas(0)
	var stored keda.ScaledObject
	w.Must(w.Get("web", &stored))
	if began, slept := stored.Status.LastActiveTime, w.lastScaleWrite.Load(); began.Time.Before(restart) || slept.Sub(began.Time) < wakeCooldown {
		w.T.Fatalf("the core restarted at %v, the cooldown began at %v, and the workload slept at %v", restart, began, slept)
	}
}

func (w *wakeCase) aWakeThatRacedAPauseIsUndone() {
	var held atomic.Bool
	paused := make(chan struct{})
	w.proxy.faults.Store(w.scaleWrite, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		held.Store(true)
		select {
		case <-paused:
			w.proxy.forward.ServeHTTP(rw, r)
		case <-w.T.Context().Done():
		}
	}))
	w.query.Set(10)
	w.Eventually("the wake is held", func() error { return harness.Equal(held.Load(), true) })
	w.object.Patch("%s", annotated(keda.AnnotationPaused, "true"))
	close(paused)
	w.object.WaitCondition(keda.ConditionPaused, "True")
	w.web.WaitReplicas(0)
}
