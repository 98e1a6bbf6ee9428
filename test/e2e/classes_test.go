package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestClassDirectGoesFromZeroToManyInOneWrite(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog")
	store := c.Widget("store", 0)
	history := store.Record()
	object := c.ScaledObject(store, ofClass("direct", "spec: {advanced: null}"), query.Trigger(10))
	object.WaitReady()
	query.Set(500)
	store.WaitReplicas(50)
	query.Set(0)
	store.WaitReplicas(0)
	history.Is(0, 50, 0)
	waitHPANames(c)
}

func TestClassDirectRestsAtAnIdleCountAboveZero(t *testing.T) {
	c := harness.Shared(t)
	web, _, query := busy(c, ofClass("direct", "spec: {idleReplicaCount: 1, minReplicaCount: 2}"))
	query.Set(0)
	web.WaitReplicas(1)
	web.Holds(1, 3*time.Second)
	query.Set(1)
	web.WaitReplicas(2)
}

func TestClassDirectSettlesWhereTheRealHPADoes(t *testing.T) {
	t.Parallel()
	// Each history has steps inside the tolerance, whose outcome depends on the way there.
	for name, tc := range map[string]struct {
		spec          string
		loads, counts []int
	}{
		"with no limits": {"{}", []int{95, 104, 131, 129, 41, 5}, []int{10, 10, 14, 14, 5, 1}},
		"within bounds":  {"{minReplicaCount: 3, maxReplicaCount: 12}", []int{5, 500, 115, 61, 0}, []int{3, 12, 12, 7, 3}},
		"under policies and windows": {`{advanced: {horizontalPodAutoscalerConfig: {behavior: {
			scaleUp: {stabilizationWindowSeconds: 2, policies: [{type: Percent, value: 100, periodSeconds: 1}]},
			scaleDown: {stabilizationWindowSeconds: 2, policies: [{type: Pods, value: 3, periodSeconds: 1}]}}}}}`,
			[]int{120, 125, 30}, []int{12, 12, 3}},
		"with a long period": {`{advanced: {horizontalPodAutoscalerConfig: {behavior: {
			scaleUp: {policies: [{type: Pods, value: 4, periodSeconds: 1800}]}, scaleDown: {selectPolicy: Disabled}}}}}`,
			[]int{30, 200, 10}, []int{3, 5, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			query := harness.NewSource(t).Query("backlog").Set(float64(tc.loads[0]))
			var workloads []*harness.Workload
			for _, class := range []string{"hpa", "direct"} {
				workloads = append(workloads, c.Widget(class, 0))
				c.ScaledObject(workloads[len(workloads)-1], ofClass(class, "spec: "+strings.ReplaceAll(tc.spec, "\t", " ")), query.Trigger(10))
			}
			for i, load := range tc.loads {
				query.Set(float64(load))
				for _, w := range workloads {
					w.WaitReplicas(tc.counts[i])
				}
				// The HPA's tolerance goes by the status. A Deployment's passes through the counts in between, where the HPA could settle.
				workloads[0].Patch("status: {replicas: %d}", tc.counts[i])
				c.Consistently(fmt.Sprintf("both stay settled under a load of %d", load), 3*time.Second, func() error {
					byHPA, _ := workloads[0].Replicas()
					direct, _ := workloads[1].Replicas()
					return harness.Equal([2]int{byHPA, direct}, [2]int{tc.counts[i], tc.counts[i]})
				})
			}
		})
	}
}

func TestClassExternalServesTheUsersHPAAndWritesNothing(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog")
	web := c.Deployment("web", 1)
	c.Apply(hpaOnOurMetric)
	object := c.ScaledObject(web, ofClass("external"), query.Trigger(10))
	object.WaitReady()
	web.Holds(1, 3*time.Second)
	query.Set(40)
	web.WaitReplicas(4)
	object.Patch("%s", annotated(keda.AnnotationPausedReplicas, "9"))
	object.WaitCondition("Paused", "True")
	web.Holds(4, 2*time.Second)
	waitHPANames(c, "mine")
}

func TestClassNoneOnlySaysWhatItWouldSet(t *testing.T) {
	c := harness.Shared(t)
	query := harness.NewSource(t).Query("backlog")
	web := c.Deployment("web", 2)
	history := web.Record()
	c.ScaledObject(web, ofClass("none"), query.Trigger(10))
	for _, want := range []int32{7, 1, 0} {
		query.Set(float64(10 * want))
		waitStatus(c, "web", fmt.Sprint("it would set ", want), func(s keda.ScaledObjectStatus) error {
			return harness.Equal(s.DesiredReplicas != nil && *s.DesiredReplicas == want, true)
		})
	}
	history.Is(2)
	waitHPANames(c)
}

func TestChangingClassUnderLoadNeverDipsAndLeavesNoHPA(t *testing.T) {
	c := harness.Shared(t)
	web, object, query := busy(c, "")
	history := web.Record()
	want := []int{3}
	for _, class := range []string{"direct", "hpa", "none", "direct", "external", "hpa", "external"} {
		object.Patch("%s", ofClass(class))
		if class == "hpa" {
			waitHPANames(c, "keda-hpa-web")
		} else {
			waitHPANames(c)
		}
		if keda.AutoscalerClass(class).Acts() {
			want = append(want, want[len(want)-1]+1) // below 10, so that each count is outside the last one's tolerance
			query.Set(float64(10 * want[len(want)-1]))
			web.WaitReplicas(want[len(want)-1])
		}
	}
	history.Is(want...)
}
