package e2e

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

const dashboardLimits = `
apiVersion: bellows.dev/v1alpha1
kind: ScalingBudget
metadata: {name: small}
spec: {capacity: 2, members: [{}]}
---
apiVersion: bellows.dev/v1alpha1
kind: ScalingSchedule
metadata: {name: plan}
spec: {windows: [{name: launch, start: "2020-01-01T00:00", end: "2099-01-01T00:00", maxReplicaCount: 9}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: viewer}
rules: [{apiGroups: [keda.sh, bellows.dev, explain.bellows.dev], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: viewer}]
`

func TestTheDashboardShowsWhatItsUserMayRead(t *testing.T) {
	c := harness.Shared(t)
	c.Apply(dashboardLimits)
	c.ScaledObject(c.Deployment("web", 0), directOverlay, harness.NewSource(t).Query("load").Set(50).Trigger(10))
	kubeconfig := contextsFor(c, "viewer")
	config, err := clientcmd.LoadFromFile(kubeconfig)
	c.Must(err)
	config.Contexts["viewer"].Namespace = c.Namespace
	c.Must(clientcmd.WriteToFile(*config, kubeconfig))

	dashboard, _ := c.StartDashboard("--kubeconfig", kubeconfig, "--context", "viewer")
	c.WaitPage(dashboard, "viewer · "+c.Namespace, "OverBudget", "1–1 of 1")
	c.WaitPage(dashboard+"/scaledobjects/"+c.Namespace+"/web", "grants 2 of 5 wanted", "in its window launch")
	c.WaitPage(dashboard+"/budgets", "<b>2</b> granted of <b>2</b> replicas", "Short", "ClusterScalingBudgets are left out")
	c.WaitPage(dashboard+"/schedules", "launch is in force", "Next change in")
	_, err = harness.GetPage(t.Context(), dashboard+"/plugins")
	c.Must(harness.Contains(errorText(err), "403", "may not read this"))
}
