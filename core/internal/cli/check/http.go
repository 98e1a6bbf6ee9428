package check

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/manifest"
	httpv1alpha1 "github.com/bellows-autoscaler/bellows/http/api/v1alpha1"
	httpv1beta1 "github.com/bellows-autoscaler/bellows/http/api/v1beta1"
)

var serviceKind = corev1.SchemeGroupVersion.WithKind("Service")

func (c *checker) interceptorRoute(ctx context.Context, o *object, spec *httpv1beta1.InterceptorRouteSpec) {
	o.addRouteProblems(spec.Problems())
	if len(spec.Rules) == 0 {
		o.ruleFinding(Warning, at("spec.rules"), "the route has no rules, so it matches no request; add one")
	}
	for i, rule := range spec.Rules {
		c.routeHosts(ctx, o, at("spec.rules").to(manifest.Index(i), "hosts"), rule.Hosts)
	}
	c.routeService(ctx, o, at("spec.target.service"), spec.Target.Service, spec.Target.ServicePort)
	if cold := spec.ColdStart; cold != nil && cold.Fallback != nil && cold.Fallback.Service != nil {
		c.routeService(ctx, o, at("spec.coldStart.fallback.service.name"), cold.Fallback.Service.Name, cold.Fallback.Service.ServicePort)
	}
}

func (c *checker) httpScaledObject(ctx context.Context, o *object, typed *httpv1alpha1.HTTPScaledObject) {
	o.addRouteProblems(typed.Problems())
	c.routeHosts(ctx, o, at("spec.hosts"), typed.Spec.Hosts)
	target := typed.Spec.ScaleTargetRef
	c.routeService(ctx, o, at("spec.scaleTargetRef.service"), target.Service, target.ServicePort)
	if failover := typed.Spec.ColdStartTimeoutFailoverRef; failover != nil {
		c.routeService(ctx, o, at("spec.coldStartTimeoutFailoverRef.service"), failover.Service, failover.ServicePort)
	}
	if target.Name != "" && typed.WantsScaledObject() {
		_, _ = c.target(ctx, o, &keda.ScaledObject{Spec: keda.ScaledObjectSpec{ // it adds its own findings
			ScaleTargetRef: keda.ScaleTarget{Name: target.Name, APIVersion: target.APIVersion, Kind: target.Kind},
		}})
	}
}

func (o *object) addRouteProblems(problems httpv1beta1.Problems) {
	for _, problem := range problems {
		p := at("spec").to(step.FindAllString(problem.Field, -1)...)
		// A field that the schema refused is missing here, which is no second mistake.
		if !slices.ContainsFunc(o.rejected, func(rejected path) bool { return len(rejected) > len(p) && slices.Equal(rejected[:len(p)], p) }) {
			o.ruleFinding(Error, p, "%s", problem)
		}
	}
}

// routeHosts warns of a rule that matches every host, unless its namespace is known to be allowed one.
func (c *checker) routeHosts(ctx context.Context, o *object, p path, hosts []string) {
	warn := func(p path, what string) {
		if !slices.Contains(c.catchAllNamespaces(ctx), o.namespace) {
			o.ruleFinding(Warning, p, "%s, and gets requests only if its namespace is in the chart's http.catchAllNamespaces; list its hosts, or have the namespace added there", what)
		}
	}
	if len(hosts) == 0 {
		warn(p, "a rule with no hosts matches every host")
	}
	for i, host := range hosts {
		if httpv1beta1.IsCatchAll(httpv1beta1.NormalizeHost(host)) {
			warn(p.to(manifest.Index(i)), "the rule matches every host, or a whole top-level domain")
		}
	}
}

// routeService checks a port of a Service that a route leads to.
func (c *checker) routeService(ctx context.Context, o *object, p path, name string, port httpv1beta1.ServicePort) {
	if name == "" {
		return
	}
	key := client.ObjectKey{Namespace: o.namespace, Name: name}
	value, err := c.source.get(ctx, serviceKind, key)
	if err != nil {
		c.warnIfDangling(o, p, serviceKind, key, err)
		return
	}
	var spec corev1.ServiceSpec
	if decodeUnchecked(value["spec"], &spec) != nil || port == (httpv1beta1.ServicePort{}) {
		return
	}
	isPort := func(sp corev1.ServicePort) bool {
		return sp.Port == port.Port || port.PortName != "" && sp.Name == port.PortName
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		o.ruleFinding(Error, p, "Service %.253q is of type ExternalName, and a route reaches only its own namespace's pods; name the workload's own Service", name)
	} else if !slices.ContainsFunc(spec.Ports, isPort) {
		field := p[:len(p)-1].to(map[bool]string{true: "port", false: "portName"}[port.Port != 0])
		o.ruleFinding(Error, field, "Service %.253q has no such port; give the Service's port, and not its targetPort", name)
	}
}

// routeReferences warns of a trigger of bellows-http that names no route. The scaler takes either kind under either key.
func (c *checker) routeReferences(ctx context.Context, o *object, triggers []keda.ScaleTrigger) {
	kinds := map[string]schema.GroupVersionKind{
		"interceptorRoute": httpv1beta1.GroupVersion.WithKind(httpv1beta1.Kind),
		"httpScaledObject": httpv1alpha1.GroupVersion.WithKind(httpv1alpha1.Kind),
	}
	for i, trigger := range triggers {
		field, other := "interceptorRoute", "httpScaledObject"
		if trigger.Metadata[field] == "" {
			field, other = other, field
		}
		key := client.ObjectKey{Namespace: o.namespace, Name: strings.TrimSpace(trigger.Metadata[field])}
		if key.Name == "" || !strings.HasPrefix(trigger.Type, "external") {
			continue
		}
		if _, err := c.source.get(ctx, kinds[field], key); err != nil {
			if _, otherErr := c.source.get(ctx, kinds[other], key); otherErr != nil {
				c.warnIfDangling(o, path{"spec", "triggers", manifest.Index(i), "metadata", field}, kinds[field], key, err)
			}
		}
	}
}
