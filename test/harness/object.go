package harness

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

// An Object is a handle on an object of the case, which need not exist yet.
type Object struct {
	Name string

	c    *Case
	kind schema.GroupVersionKind
}

// Object returns a handle for one of Bellows' or Kubernetes' kinds, or Widget.
func (c *Case) Object(kind, name string) *Object {
	c.T.Helper()
	if kind == widgetKind.Kind {
		return &Object{Name: name, c: c, kind: widgetKind}
	}
	// The scheme also knows old versions, which the server's mapper does not.
	for known := range c.Client.Scheme().AllKnownTypes() {
		if known.Kind != kind || known.Group == "extensions" {
			continue
		}
		if mapping, err := c.Client.RESTMapper().RESTMapping(known.GroupKind()); err == nil {
			return &Object{Name: name, c: c, kind: mapping.GroupVersionKind}
		}
	}
	c.T.Fatalf("the cluster serves no kind %q", kind)
	return nil
}

func (o *Object) String() string { return o.kind.Kind + " " + o.Name }

func (o *Object) blank() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(o.kind)
	object.SetNamespace(o.c.Namespace)
	object.SetName(o.Name)
	return object
}

// Read returns the object as it is now.
func (o *Object) Read() (*unstructured.Unstructured, error) {
	object := o.blank()
	return object, o.c.Get(o.Name, object)
}

// Patch applies a merge patch written in YAML, such as `spec: {maxReplicaCount: 2}`. null removes a field.
func (o *Object) Patch(format string, args ...any) {
	o.c.T.Helper()
	patch, err := yaml.YAMLToJSONStrict(fmt.Appendf(nil, format, args...))
	o.c.Must(err)
	o.c.Must(o.c.Client.Patch(o.c.T.Context(), o.blank(), client.RawPatch(types.MergePatchType, patch),
		client.FieldValidation(metav1.FieldValidationStrict)))
}

// Delete deletes the object and waits until it is gone.
func (o *Object) Delete() {
	o.c.T.Helper()
	o.c.Must(o.c.Client.Delete(o.c.T.Context(), o.blank(), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	o.WaitGone()
}

// WaitGone waits until the object does not exist.
func (o *Object) WaitGone() {
	o.c.T.Helper()
	o.c.Eventually(o.String()+" is gone", func() error {
		object, err := o.Read()
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("it has the finalizers %v", object.GetFinalizers()))
	})
}

// Conditions returns the conditions in the object's status.
func (o *Object) Conditions() (keda.Conditions, error) {
	object, err := o.Read()
	if err != nil {
		return nil, err
	}
	text, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var typed struct {
		Status struct{ Conditions keda.Conditions }
	}
	err = json.Unmarshal(text, &typed)
	return typed.Status.Conditions, err
}

// HasCondition returns an error unless the condition has that status, and every part in its reason or message.
func (o *Object) HasCondition(kind keda.ConditionType, status metav1.ConditionStatus, parts ...string) error {
	conditions, err := o.Conditions()
	if err != nil {
		return err
	}
	got := conditions.Get(kind)
	if got.Status != status {
		return fmt.Errorf("it is %s (%s: %s)", got.Status, got.Reason, got.Message)
	}
	return Contains(got.Reason+": "+got.Message, parts...)
}

// WaitCondition waits for [Object.HasCondition], as in WaitCondition("Ready", "False", "no such queue").
func (o *Object) WaitCondition(kind keda.ConditionType, status metav1.ConditionStatus, parts ...string) {
	o.c.T.Helper()
	o.c.Eventually(fmt.Sprintf("%s has %s=%s", o, kind, status), func() error { return o.HasCondition(kind, status, parts...) })
}

// WaitReady waits for Ready=True.
func (o *Object) WaitReady() {
	o.c.T.Helper()
	o.WaitCondition(keda.ConditionReady, metav1.ConditionTrue)
}

// Events returns the Kubernetes Events about the object.
func (o *Object) Events() ([]corev1.Event, error) {
	var events corev1.EventList
	err := o.c.Client.List(o.c.T.Context(), &events, client.InNamespace(o.c.Namespace),
		client.MatchingFields{"involvedObject.kind": o.kind.Kind, "involvedObject.name": o.Name})
	return events.Items, err
}

// WaitEvent waits for a Kubernetes Event with that reason, and every part in its message.
func (o *Object) WaitEvent(reason string, parts ...string) (found corev1.Event) {
	o.c.T.Helper()
	o.c.Eventually(fmt.Sprintf("%s has the Event %s %q", o, reason, parts), func() error {
		events, err := o.Events()
		for _, found = range events {
			if found.Reason == reason && Contains(found.Message, parts...) == nil {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("it has %d others", len(events)))
	})
	return found
}
