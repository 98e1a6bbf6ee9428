package main

import (
	"strings"
	"testing"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

func TestRender(t *testing.T) {
	files, err := render([]page{{Binary: "bellows-scaler-queue", Example: "kind: ScaledObject\n", TriggerType: &scalerv1.TriggerType{
		Name: "queue", Doc: "Counts\nmessages. Quickly.\n\n## Limits\n\nNone.",
		Parameters: []*scalerv1.Parameter{{
			Name: "modes", Aliases: []string{"mode"}, Type: scalerv1.ParameterType_PARAMETER_TYPE_LIST, AllowedValues: []string{"a", "b"}, Required: true, Doc: "a|<b>",
			Sources: []scalerv1.ParameterSource{scalerv1.ParameterSource_PARAMETER_SOURCE_CREDENTIALS, scalerv1.ParameterSource_PARAMETER_SOURCE_ENV},
		}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ file, want string }{
		{"README.md", "| [`queue`](queue.md) | `bellows-scaler-queue` | Counts messages |\n"},
		{"queue.md", "Quickly.\n\nThe plugin is `bellows-scaler-queue`.\n\n## Example\n\n```yaml\nkind: ScaledObject\n```\n"},
		{"queue.md", "| `modes`, `mode` | list of `a`, `b` | required | auth, env | a\\|&lt;b> |\n\n## Limits\n\nNone.\n"},
	} {
		if !strings.Contains(files[tc.file], tc.want) {
			t.Errorf("want %q in:\n%s", tc.want, files[tc.file])
		}
	}
}
