package e2e

import (
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestRowsInATableDriveWorkers(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		start                     func(servers.T) *servers.Database
		connection, table, metric string
	}{
		"postgresql": {servers.PostgreSQL, "postgresql://scaler:change-me@postgresql.databases.svc:5432/shop", "jobs", "s0-postgresql"},
		"mysql":      {servers.MariaDB, "scaler:change-me@tcp(mysql.databases.svc:3306)/shop", "shop.jobs", "s0-mysql-shop"},
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Shared(t)
			database, worker := tc.start(t), c.Deployment("worker", 2)
			history := worker.Record()
			c.ApplyExample(name+".yaml", tc.connection, database.Connection, "pollingInterval: 5", "pollingInterval: 1", "cooldownPeriod: 60", "cooldownPeriod: 2")
			so := c.Object("ScaledObject", "worker")
			so.WaitCondition("Ready", "False", "jobs", "check the names")
			history.Is(2)

			database.Exec(t, "CREATE TABLE "+tc.table+" (state TEXT)", "INSERT INTO "+tc.table+" VALUES ('done')"+strings.Repeat(", ('queued')", 30))
			so.WaitMetric(tc.metric, 30)
			worker.WaitReplicas(3)
			database.Exec(t, "UPDATE "+tc.table+" SET state = 'done'")
			worker.WaitReplicas(0)
		})
	}
}
