package check

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/manifest"
	"github.com/bellows-autoscaler/bellows/core/internal/resolve"
	"github.com/bellows-autoscaler/bellows/core/internal/validate"
)

func (c *checker) authentication(ctx context.Context, o *object, spec *keda.TriggerAuthenticationSpec) {
	o.refuse(Error, validate.Authentication(spec, !o.kind.namespaced))
	for _, err := range resolve.Unsupported(spec) {
		p := o.fieldOf(err.Error(), at("spec"))
		if p.String() == "spec.podIdentity" {
			p = p.to("provider")
		}
		o.judge(Error, p, "%v", err)
	}
	namespace := o.namespace
	if !o.kind.namespaced {
		namespace = c.CoreNamespace
	}
	if namespace != "" {
		c.keys(ctx, o, at("spec.secretTargetRef"), secretKind, namespace, spec.SecretTargetRef)
		c.keys(ctx, o, at("spec.configMapTargetRef"), configMapKind, namespace, spec.ConfigMapTargetRef)
	}
}

func (c *checker) keys(ctx context.Context, o *object, list path, kind schema.GroupVersionKind, namespace string, refs []keda.AuthTargetRef) {
	for i, ref := range refs {
		p, key := list.to(manifest.Index(i)), client.ObjectKey{Namespace: namespace, Name: ref.Name}
		store, err := c.world.get(ctx, kind, key)
		if err != nil {
			c.dangling(o, p.to("name"), kind, key, err)
			continue
		}
		_, inData, _ := unstructured.NestedFieldNoCopy(store, "data", ref.Key)
		_, inStringData, _ := unstructured.NestedFieldNoCopy(store, "stringData", ref.Key)
		if !inData && !inStringData {
			o.judge(Error, p.to("key"), "%s %.253q has no key %.253q; add it, or correct the key", kind.Kind, ref.Name, ref.Key)
		}
	}
}

// lookUpAuthentication returns the names of all that a reference supplies, or nil if they are not known.
func (c *checker) lookUpAuthentication(ctx context.Context, o *object, p path, ref keda.AuthenticationRef) []string {
	kind, key := keda.GroupVersion.WithKind(keda.KindTriggerAuthentication), client.ObjectKey{Namespace: o.namespace, Name: ref.Name}
	if ref.IsCluster() {
		kind.Kind, key.Namespace = ref.Kind, ""
	}
	value, err := c.world.get(ctx, kind, key)
	if errors.Is(err, errNotInFiles) && !c.dangling(o, p.to("name"), kind, key, err) {
		o.judge(Warning, p.to("name"), "%s %.253q is not in the files, so the login was not checked; add it with -f, or make sure that it is in the cluster", kind.Kind, ref.Name)
	}
	var found keda.TriggerAuthentication
	if err != nil || decode(value, &found) != nil {
		return nil
	}
	return resolve.Parameters(&found.Spec)
}
