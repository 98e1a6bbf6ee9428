package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/manifest"
	httpv1alpha1 "github.com/bellows-autoscaler/bellows/http/api/v1alpha1"
	httpv1beta1 "github.com/bellows-autoscaler/bellows/http/api/v1beta1"
)

// maxFindings is the most errors, and the most warnings, that are listed for one object.
const maxFindings = 100

// path leads to a field. Its steps are keys, and indices in brackets.
type path []string

func at(dotted string) path { return strings.Split(dotted, ".") }

func (p path) to(steps ...string) path { return slices.Concat(p, steps) }

var listIndex = regexp.MustCompile(`^\[\d+\]$`)

// plainKey matches the part of a key that is safe to print. A missing space makes the value part of the key, as in
// {password:secret}.
var plainKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_./-]{0,100}`) })

func (p path) String() string {
	var text strings.Builder
	for i, step := range p {
		if !listIndex.MatchString(step) {
			if plain := plainKey().FindString(step); plain != step {
				step = plain + "…"
			}
			if i > 0 {
				text.WriteByte('.')
			}
		}
		text.WriteString(step)
	}
	return text.String()
}

// object is an object being checked, with its findings so far.
type object struct {
	file string
	node *manifest.Node
	kind *kind
	// namespace is the stated namespace, or else the default one.
	namespace string
	// value is the part of node that fits the schema. typed is value decoded, or nil if that failed.
	value map[string]any
	typed client.Object
	// rejected lists the fields whose values the schema refused. Each already has a finding.
	rejected []path
	findings []Finding
	counts   map[Severity]int
	// partlyChecked counts its triggers that were checked only in part.
	partlyChecked int
}

func newObject(file string, node *manifest.Node, k *kind, defaultNamespace string) *object {
	o := &object{file: file, node: node, kind: k, counts: map[Severity]int{}}
	if k.namespaced {
		o.namespace = namespaceOf(node, defaultNamespace)
	}
	o.value, _ = o.validateSchema(node, k.schema, nil, nil).(map[string]any)
	o.checkMetadata()
	typed := emptyOf(k.Kind)
	if meta, ok := o.value["metadata"].(map[string]any); ok {
		delete(meta, "managedFields")
	}
	if decode(o.value, typed) != nil {
		o.add(Error, nil, "the autoscaler could not decode this object; look for a number or a quantity that is out of range")
		return o
	}
	typed.SetNamespace(o.namespace)
	o.typed = typed
	return o
}

func namespaceOf(node *manifest.Node, defaultNamespace string) string {
	if stated := node.Get("metadata", "namespace").Text(); stated != "" {
		return stated
	}
	return defaultNamespace
}

func emptyOf(kind string) client.Object {
	switch kind {
	case keda.KindScaledObject:
		return &keda.ScaledObject{}
	case keda.KindScaledJob:
		return &keda.ScaledJob{}
	case keda.KindTriggerAuthentication, keda.KindClusterTriggerAuthentication:
		return &keda.TriggerAuthentication{}
	case "CloudEventSource", "ClusterCloudEventSource":
		return &eventing.CloudEventSource{}
	case bellows.KindScalingSchedule:
		return &bellows.ScalingSchedule{}
	case bellows.KindScalingBudget, bellows.KindClusterScalingBudget:
		return &bellows.ScalingBudget{}
	case httpv1beta1.Kind:
		return &httpv1beta1.InterceptorRoute{}
	case httpv1alpha1.Kind:
		return &httpv1alpha1.HTTPScaledObject{}
	case "ScalerPlugin":
		return &bellows.ScalerPlugin{}
	}
	return &metav1.PartialObjectMetadata{}
}

func (o *object) add(severity Severity, p path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	switch o.counts[severity]++; {
	case o.counts[severity] > maxFindings+1:
		return
	case o.counts[severity] > maxFindings:
		message = fmt.Sprintf("there are more than %d %ss in this object; fix those, and check again", maxFindings, severity)
	}
	o.findings = append(o.findings, Finding{
		Severity: severity, File: o.file, Line: o.node.LineOf(p...), Field: p.String(), Message: message, Kind: o.kind.Kind,
		Namespace: fmt.Sprintf("%.253s", o.node.Get("metadata", "namespace").Text()), Name: fmt.Sprintf("%.253s", o.node.Get("metadata", "name").Text()),
	})
}

// fieldError adds an error whose message begins with the field's path.
func (o *object) fieldError(p path, format string, args ...any) {
	o.add(Error, p, "%s %s", p, fmt.Sprintf(format, args...))
}

// rejectField is fieldError for a value that the rules cannot use.
func (o *object) rejectField(p path, format string, args ...any) {
	o.fieldError(p, format, args...)
	if len(o.rejected) <= maxFindings {
		o.rejected = append(o.rejected, p)
	}
}

// ruleFinding adds what a rule found, unless it concerns a rejected field. One mistake then gives one finding.
func (o *object) ruleFinding(severity Severity, p path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	follows := func(rejected path) bool {
		// A rule that compares two settings, such as the counts, names both.
		compared := len(rejected) == 2 && len(p) == 2 && strings.Contains(message, rejected[1]+" (")
		return compared || (len(rejected) <= len(p) && slices.Equal(rejected, p[:len(rejected)]))
	}
	if !slices.ContainsFunc(o.rejected, follows) {
		o.add(severity, p, "%s", message)
	}
}
