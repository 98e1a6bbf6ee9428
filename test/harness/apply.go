package harness

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply applies YAML documents on the server's side, in the case's namespace
// whichever they name. Each old, new pair is replaced first, and so is $NAMESPACE.
func (c *Case) Apply(manifest string, oldNew ...string) {
	c.T.Helper()
	_, err := c.TryApply(manifest, oldNew...)
	c.Must(err)
}

// ApplyExample is [Case.Apply] for a file under docs/examples.
func (c *Case) ApplyExample(name string, oldNew ...string) {
	c.T.Helper()
	manifest, err := os.ReadFile(Path(c.T, "docs", "examples", name))
	c.Must(err)
	c.Apply(string(manifest), oldNew...)
}

// TryApply is [Case.Apply] that returns the API server's warnings and its first refusal.
func (c *Case) TryApply(manifest string, oldNew ...string) (warnings []string, err error) {
	c.T.Helper()
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(manifest, oldNew[i]) {
			c.T.Fatalf("the manifest has no %q to replace", oldNew[i])
		}
	}
	manifest = strings.ReplaceAll(strings.NewReplacer(oldNew...).Replace(manifest), "$NAMESPACE", c.Namespace)
	ctx := context.WithValue(c.T.Context(), warningCollector{}, &warnings)
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return warnings, nil
		}
		c.Must(err)
		if len(object.Object) == 0 {
			continue
		}
		if err := c.apply(ctx, object); err != nil {
			return warnings, err
		}
	}
}

func (c *Case) apply(ctx context.Context, object *unstructured.Unstructured) error {
	namespaced, err := c.Client.IsObjectNamespaced(object)
	if err != nil {
		return err
	}
	if namespaced {
		object.SetNamespace(c.Namespace)
	} else {
		c.clusterScoped = append(c.clusterScoped, object)
	}
	return c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership)
}

// warningCollector hands a request's warnings to the slice that its context holds under this same type.
type warningCollector struct{}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(warningCollector{}).(*[]string); ok {
		*warnings = append(*warnings, text)
	}
}
