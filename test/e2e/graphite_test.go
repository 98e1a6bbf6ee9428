package e2e

import (
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestAGraphiteSeriesWakesGrowsAndRestsItsWorkers(t *testing.T) {
	c := harness.Shared(t)
	graphite, waiting := servers.Graphite(t), 0
	set := func(count int) {
		waiting = count
		graphite.Set(t, "shop.orders.waiting", float64(count), 0)
	}
	set(0)
	backlog{
		add:   func(count int) { set(waiting + count) },
		clear: func() { set(0) },
	}.drives(c, "graphite.yaml", "http://graphite.monitoring.svc:8080", graphite.URL)
}
