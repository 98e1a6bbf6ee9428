package kubernetesresource

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/kubecases"
)

type keys = map[string]string

// trigger belongs to an object in the namespace "default".
func trigger(kind, name string, more keys) sdktest.Trigger {
	metadata := keys{"resourceKind": kind, "resourceName": name, "key": "n", "targetValue": "2", "timeout": "25s"}
	maps.Copy(metadata, more)
	return sdktest.Trigger{Metadata: metadata}
}

func TestATriggerIsValidatedWithNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	plugin := sdktest.Start(t, kubernetesResource)
	spec, err := plugin.Spec(trigger("ConfigMap", "shop.backlog", keys{"key": "stats.json"}))
	if err != nil || spec.GetMetrics()[0].GetName() != "configmap-shop-backlog-stats-json" || spec.GetMetrics()[0].GetTarget() != 2 {
		t.Errorf("got %v, %v", spec, err)
	}
	for want, metadata := range map[string]keys{
		"resourceKind:":                         {"resourceKind": "Pod"},
		"resourceName: is required":             {"resourceName": ""},
		"only the trigger's own namespace":      {"resourceName": "../../kube-public/secrets/a"},
		"key: cannot be a key":                  {"key": "a/b"},
		"format:":                               {"format": "xml"},
		"targetValue:":                          {"targetValue": "0"},
		"valueLocation: has no meaning":         {"valueLocation": "a"},
		"valueLocation: is required with":       {"format": "json"},
		"valueLocation: is longer than 1024":    {"format": "json", "valueLocation": strings.Repeat("a", 1025)},
		"valueLocation: may hold at most":       {"format": "json", "valueLocation": "@pretty"},
		"valueLocation: must be names and numb": {"format": "yaml", "valueLocation": "a..b"},
	} {
		_, err := plugin.Spec(trigger("Secret", "backlog", metadata))
		sdktest.WantError(t, err, codes.InvalidArgument, want)
	}
}

func TestValues(t *testing.T) {
	for _, tc := range []struct {
		format, location, valueType, text string
		want                              float64
	}{
		{"number", "", "float64", "42", 42},
		{"number", "", "float64", " -1.5e2\n", -150},
		{"number", "", "float64", "500m", 0.5},
		{"number", "", "quantity", "2Ki\n", 2048},
		{"number", "", "int64", "25.7", 25},
		{"number", "", "int64", "1500m", 1},
		{"json", "queue.pending", "int64", `{"queue": {"pending": 25.7}}`, 25},
		{"json", "used", "quantity", `{"used": "512Mi"}`, 512 << 20},
		{"json", `#(name=="b").n`, "float64", "\uFEFF" + `[{"name": "a", "n": 1}, {"name": "b", "n": "500m"}]`, 0.5},
		{"yaml", "workers.1", "float64", "workers: [1, 500m]", 0.5},
		{"yaml", "count", "int64", "count: 0.5", 0.5},
	} {
		c := config{Format: tc.format, Location: tc.location, ValueType: tc.valueType}
		kubecases.Must(t, c.Validate())
		if got, err := c.valueIn(t.Context(), []byte(tc.text)); err != nil || got != tc.want {
			t.Errorf("%+v: got %v, %v", tc, got, err)
		}
	}
}
