package e2e

import (
	"slices"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestTheHPAsStepsAreStillReportedAfterASleep(t *testing.T) {
	c := harness.Shared(t)
	sink := harness.NewReceiver(t)
	c.Subscribe("sink", sink)
	query, web := harness.NewSource(t).Query("backlog"), c.Deployment("web", 1)
	c.ScaledObject(web, "", query.Trigger(10))
	web.WaitReplicas(0)

	query.Set(30)
	web.WaitReplicas(3)
	c.Eventually("the sink has heard of the HPA's step", func() error {
		return harness.Equal(slices.ContainsFunc(sink.Events(), func(e harness.Received) bool { return e.Short() == "workload.scaling.scaleout" }), true)
	})
}
