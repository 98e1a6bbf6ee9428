// Package delegatedauth has the cluster authenticate and authorise the callers of an
// aggregated API: the API server's proxy, and those who come directly with a
// certificate or a token.
package delegatedauth

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/request/union"
	"k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
)

// trustConfigMap is where the API server publishes whom it trusts.
const trustConfigMap = "extension-apiserver-authentication"

// Auth authenticates and authorises requests. It verifies client certificates
// itself, so the TLS server must ask for them and leave them unverified.
type Auth struct {
	cluster           kubernetes.Interface
	proxyCA, clientCA *dynamiccertificates.ConfigMapCAController
	headers           *headerrequest.RequestHeaderAuthRequestController
	authenticator     authenticator.Request

	tokens, decisions, proxies *cache.LRUExpireCache
}

// New returns an Auth that trusts no certificate until Run has read what the cluster trusts.
func New(cluster kubernetes.Interface) (a *Auth, err error) {
	newCache := func() *cache.LRUExpireCache { return cache.NewLRUExpireCache(maxCached) }
	a = &Auth{cluster: cluster, tokens: newCache(), decisions: newCache(), proxies: newCache()}
	watchCA := func(key string) (*dynamiccertificates.ConfigMapCAController, error) {
		return dynamiccertificates.NewDynamicCAFromConfigMapController(key, metav1.NamespaceSystem, trustConfigMap, key, cluster)
	}
	if a.proxyCA, err = watchCA("requestheader-client-ca-file"); err != nil {
		return nil, err
	}
	if a.clientCA, err = watchCA("client-ca-file"); err != nil {
		return nil, err
	}
	a.headers = headerrequest.NewRequestHeaderAuthRequestController(trustConfigMap, metav1.NamespaceSystem, cluster,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	a.authenticator = group.NewAuthenticatedGroupAdder(union.New(
		a.proxyAuthenticator(),
		x509.NewDynamic(a.clientCA.VerifyOptions, x509.CommonNameUserConversion),
		bearertoken.New(authenticator.TokenFunc(a.reviewToken)),
	))
	return a, nil
}

// Run follows what the cluster trusts until ctx ends.
func (a *Auth) Run(ctx context.Context) error {
	var all sync.WaitGroup
	for _, run := range []func(context.Context, int){a.proxyCA.Run, a.clientCA.Run, a.headers.Run} {
		all.Go(func() { run(ctx, 1) })
	}
	all.Wait()
	return nil
}

// Ready returns nil once it can recognise the API server's proxy.
func (a *Auth) Ready() error {
	if len(a.proxyCA.CurrentCABundleContent()) == 0 || len(a.headers.UsernameHeaders()) == 0 {
		return fmt.Errorf("the ConfigMap %s/%s has not been read, or names no proxy; kube-apiserver needs its --requestheader-* and --proxy-client-* flags, and Bellows the Role %[2]s-reader",
			metav1.NamespaceSystem, trustConfigMap)
	}
	return nil
}

// Authenticate returns who made the request, or an Unauthorized status.
func (a *Auth) Authenticate(r *http.Request) (user.Info, error) {
	response, ok, err := a.authenticator.AuthenticateRequest(r)
	if err != nil || !ok {
		slog.Debug("a caller was not authenticated", "from", r.RemoteAddr, "error", err)
		return nil, apierrors.NewUnauthorized("Unauthorized")
	}
	return response.User, nil
}
