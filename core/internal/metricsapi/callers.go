package metricsapi

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
)

const (
	// trustConfigMap is where the API server publishes whom it trusts.
	trustConfigMap = "extension-apiserver-authentication"

	// allowTTL is long, or each sync of each HPA would cost a review. A revoked
	// right still ends at once at the API server, which checks what it passes on.
	allowTTL = 5 * time.Minute
	denyTTL  = time.Second
	tokenTTL = 10 * time.Second
)

// reviewBackoff is short because an HPA worker is waiting.
var reviewBackoff = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 2}

// callers holds what it takes to recognise the API server's proxy.
type callers struct {
	proxyCA dynamiccertificates.CAContentProvider
	headers *headerrequest.RequestHeaderAuthRequestController
}

// delegate has the cluster authenticate and authorise the server's callers:
// its proxy, and those who come directly with a certificate or a token.
func delegate(config *genericapiserver.Config, cluster kubernetes.Interface) (*callers, error) {
	clientCA, err := watchCA(config, cluster, "client-ca-file")
	if err != nil {
		return nil, err
	}
	proxyCA, err := watchCA(config, cluster, "requestheader-client-ca-file")
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(trustConfigMap, metav1.NamespaceSystem, cluster,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	config.Authentication.RequestHeaderConfig = &authenticatorfactory.RequestHeaderConfig{
		CAContentProvider:   proxyCA,
		UsernameHeaders:     headerrequest.StringSliceProviderFunc(headers.UsernameHeaders),
		UIDHeaders:          headerrequest.StringSliceProviderFunc(headers.UIDHeaders),
		GroupHeaders:        headerrequest.StringSliceProviderFunc(headers.GroupHeaders),
		ExtraHeaderPrefixes: headerrequest.StringSliceProviderFunc(headers.ExtraHeaderPrefixes),
		AllowedClientNames:  headerrequest.StringSliceProviderFunc(headers.AllowedClientNames),
	}
	config.Authentication.Authenticator, _, err = authenticatorfactory.DelegatingAuthenticatorConfig{
		RequestHeaderConfig:                config.Authentication.RequestHeaderConfig,
		ClientCertificateCAContentProvider: clientCA,
		TokenAccessReviewClient:            cluster.AuthenticationV1(),
		TokenAccessReviewTimeout:           requestTimeout,
		WebhookRetryBackoff:                &reviewBackoff,
		CacheTTL:                           tokenTTL,
	}.New()
	if err != nil {
		return nil, err
	}
	config.Authorization.Authorizer, err = authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: cluster.AuthorizationV1(),
		WebhookRetryBackoff:       &reviewBackoff,
		AllowCacheTTL:             allowTTL,
		DenyCacheTTL:              denyTTL,
	}.New()
	return &callers{proxyCA: proxyCA, headers: headers}, err
}

// watchCA returns a CA that the server keeps current while it runs.
func watchCA(config *genericapiserver.Config, cluster kubernetes.Interface, key string) (dynamiccertificates.CAContentProvider, error) {
	ca, err := dynamiccertificates.NewDynamicCAFromConfigMapController(key, metav1.NamespaceSystem, trustConfigMap, key, cluster)
	if err != nil {
		return nil, err
	}
	return ca, config.Authentication.ApplyClientCert(ca, config.SecureServing)
}

var errNoProxy = fmt.Errorf("the ConfigMap %s/%s has not been read, or names no proxy; kube-apiserver needs its --requestheader-* and --proxy-client-* flags, and Bellows the Role %s-reader",
	metav1.NamespaceSystem, trustConfigMap, trustConfigMap)

func (c *callers) ready() error {
	if len(c.proxyCA.CurrentCABundleContent()) == 0 || len(c.headers.UsernameHeaders()) == 0 {
		return errNoProxy
	}
	return nil
}
