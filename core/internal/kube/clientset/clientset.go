// Package clientset has typed clients for the API groups that the core uses. client-go's own
// clientset would link those of every group, which add 5 MB to the program.
package clientset

import (
	"errors"
	"net/http"

	"k8s.io/client-go/kubernetes"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Interface is the part of kubernetes.Interface that the core uses.
type Interface interface {
	AuthenticationV1() authenticationv1.AuthenticationV1Interface
	AuthorizationV1() authorizationv1.AuthorizationV1Interface
	CoordinationV1() coordinationv1.CoordinationV1Interface
	CoreV1() corev1.CoreV1Interface
}

type groups struct {
	authentication authenticationv1.AuthenticationV1Interface
	authorization  authorizationv1.AuthorizationV1Interface
	coordination   coordinationv1.CoordinationV1Interface
	core           corev1.CoreV1Interface
}

// NewForConfig returns clients with an HTTP client of their own.
func NewForConfig(config *rest.Config) (Interface, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return NewForConfigAndClient(config, httpClient)
}

// NewForConfigAndClient returns clients that send their requests through httpClient.
func NewForConfigAndClient(config *rest.Config, httpClient *http.Client) (Interface, error) {
	var g groups
	var errs [4]error
	g.authentication, errs[0] = authenticationv1.NewForConfigAndClient(config, httpClient)
	g.authorization, errs[1] = authorizationv1.NewForConfigAndClient(config, httpClient)
	g.coordination, errs[2] = coordinationv1.NewForConfigAndClient(config, httpClient)
	g.core, errs[3] = corev1.NewForConfigAndClient(config, httpClient)
	return g, errors.Join(errs[:]...)
}

func (g groups) AuthenticationV1() authenticationv1.AuthenticationV1Interface {
	return g.authentication
}
func (g groups) AuthorizationV1() authorizationv1.AuthorizationV1Interface { return g.authorization }
func (g groups) CoordinationV1() coordinationv1.CoordinationV1Interface    { return g.coordination }
func (g groups) CoreV1() corev1.CoreV1Interface                            { return g.core }

// Widen returns c for a library that asks for a client of every group. It must use only the groups of Interface.
func Widen(c Interface) kubernetes.Interface {
	type otherGroups struct{ kubernetes.Interface }
	return struct {
		Interface
		otherGroups
	}{Interface: c}
}
