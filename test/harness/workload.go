package harness

import (
	"fmt"
	"strconv"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Workload is an object with spec.replicas.
type Workload struct{ *Object }

// Workload returns a handle on a Deployment, StatefulSet or Widget that a manifest makes.
func (c *Case) Workload(kind, name string) *Workload {
	c.T.Helper()
	return &Workload{c.Object(kind, name)}
}

const podWorkload = `
apiVersion: apps/v1
kind: $KIND
metadata: {name: $NAME}
spec:
  replicas: $REPLICAS
  selector: {matchLabels: {app: $NAME}}
  template:
    metadata: {labels: {app: $NAME}}
    spec: {containers: [{name: main, image: example.com/main}]}
`

// Nothing runs a Widget, so its manifest states the status that an HPA needs.
const widget = `
apiVersion: example.com/v1
kind: $KIND
metadata: {name: $NAME}
spec: {replicas: $REPLICAS}
status: {replicas: 1, selector: app=$NAME}
`

// Deployment creates one with a container named main.
func (c *Case) Deployment(name string, replicas int) *Workload {
	c.T.Helper()
	return c.createWorkload(podWorkload, "Deployment", name, replicas)
}

// StatefulSet creates one with a container named main.
func (c *Case) StatefulSet(name string, replicas int) *Workload {
	c.T.Helper()
	return c.createWorkload(podWorkload, "StatefulSet", name, replicas)
}

// Widget creates a custom resource that has /scale and no pods.
func (c *Case) Widget(name string, replicas int) *Workload {
	c.T.Helper()
	return c.createWorkload(widget, widgetKind.Kind, name, replicas)
}

func (c *Case) createWorkload(manifest, kind, name string, replicas int) *Workload {
	c.T.Helper()
	c.Apply(manifest, "$KIND", kind, "$NAME", name, "$REPLICAS", strconv.Itoa(replicas))
	return c.Workload(kind, name)
}

// Replicas returns spec.replicas.
func (w *Workload) Replicas() (int, error) {
	object, err := w.Read()
	return replicasOf(object), err
}

// WaitReplicas waits until spec.replicas is want.
func (w *Workload) WaitReplicas(want int) {
	w.c.T.Helper()
	w.c.Eventually(fmt.Sprintf("%s has %d replicas", w, want), func() error {
		got, err := w.Replicas()
		if err != nil {
			return err
		}
		return Equal(got, want)
	})
}

// Holds fails unless spec.replicas is want throughout that time, however short a change is.
func (w *Workload) Holds(want int, duration time.Duration) {
	w.c.T.Helper()
	history := w.Record()
	defer history.stop()
	w.c.Consistently(fmt.Sprintf("%s has %d replicas", w, want), duration, func() error {
		counts, _ := history.seen()
		return sameCounts(counts, []int{want})
	})
	history.Is(want)
}

func replicasOf(object *unstructured.Unstructured) int {
	replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return int(replicas)
}

var widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

func widgetCRD(t servers.T) (crd *apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(`
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources:
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
`), &crd))
	return crd
}
