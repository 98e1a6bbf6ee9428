package check

import (
	"cmp"
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/watchscope"
)

// defaultName is the chart's release, namespace and ServiceAccount, as the docs install it.
const defaultName = "bellows"

// install is what the chart's Deployment says of Bellows, or the defaults if there is none yet.
type install struct {
	found                              bool
	release, namespace, serviceAccount string
	// flags are those of `bellows run` that are written as --name=value or --name.
	flags map[string]string
}

func (c *checker) findInstall(ctx context.Context) install {
	in := install{release: defaultName, namespace: cmp.Or(c.CoreNamespace, defaultName), serviceAccount: defaultName, flags: map[string]string{}}
	if d, flags := c.findProgram(ctx, defaultName, "run"); d != nil {
		in.found, in.flags = true, flags
		in.release, in.serviceAccount = cmp.Or(d.Labels["app.kubernetes.io/instance"], in.release), cmp.Or(d.Spec.Template.Spec.ServiceAccountName, "default")
	}
	return in
}

// catchAllNamespaces returns the namespaces whose routes may match every host, if the proxy runs beside the core.
func (c *checker) catchAllNamespaces(ctx context.Context) []string {
	d, flags := c.findProgram(ctx, "http", "--proxy-listen=")
	if d == nil {
		return nil
	}
	return strings.Split(cmp.Or(flags["catch-all-namespaces"], c.CoreNamespace), ",")
}

// findProgram returns the Deployment with a container of that name whose first argument starts so, and that container's flags.
// It looks only in the namespace that the user named, since a tenant can give a Deployment any label.
func (c *checker) findProgram(ctx context.Context, name, firstArg string) (*appsv1.Deployment, map[string]string) {
	if c.CoreNamespace == "" {
		return nil, nil
	}
	for _, d := range listOf[appsv1.Deployment](ctx, c.source, appsv1.SchemeGroupVersion.WithKind("Deployment"), c.CoreNamespace) {
		for _, container := range d.Spec.Template.Spec.Containers {
			if container.Name != name || len(container.Args) == 0 || !strings.HasPrefix(container.Args[0], firstArg) {
				continue
			}
			flags := map[string]string{}
			for _, arg := range container.Args[1:] {
				flag, value, hasValue := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
				if flags[flag] = value; !hasValue {
					flags[flag] = "true"
				}
			}
			return &d, flags
		}
	}
	return nil, nil
}

func (in install) list(flag string) []string {
	return strings.FieldsFunc(in.flags[flag], func(r rune) bool { return r == ',' })
}

// takes reports whether the install runs beside KEDA, and has the object in its scope.
func (in install) takes(obj client.Object) bool {
	scope, err := watchscope.Parse(in.list("watch-namespaces"), in.flags["watch-selector"])
	return err == nil && in.flags["beside-keda"] == "true" && scope.Covers(obj)
}
