package e2e

import (
	"testing"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/plugins"
)

func TestScalesThroughThePythonExample(t *testing.T) {
	dir := plugins.Dir(t)
	c := harness.Isolated(t, harness.Options{PluginDir: dir})
	plugins.PythonScript(t, plugins.PythonWithSDK(t), "examples/backlog.py", dir, "backlog")
	url, setLoad := backlogSource(t)
	trigger := keda.ScaleTrigger{Type: "backlog", Metadata: map[string]string{"url": url, "itemsPerReplica": "10"}}
	wakesGrowsAndSleeps(c, c.Deployment("web", 0), trigger, "s0-backlog", setLoad)
}

func TestScalesThroughTheTypeScriptExample(t *testing.T) {
	c := harness.Shared(t)
	url, setLoad := backlogSource(t)
	address, _ := harness.Listen(t, plugins.TypeScriptExample(t))
	trigger := keda.ScaleTrigger{Type: "external", Metadata: map[string]string{"scalerAddress": address, "url": url, "itemsPerReplica": "10"}}
	wakesGrowsAndSleeps(c, c.Deployment("web", 0), trigger, "s0-backlog", setLoad)
}
