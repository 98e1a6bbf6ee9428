package clouds

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// The identity that [Azure.Env] gives a pod, and the tenant that exists at first.
const (
	AzureTenant = "11111111-1111-4111-8111-111111111111"
	AzureClient = "22222222-2222-4222-8222-222222222222"
)

// Azure is Microsoft Entra ID, with the client credentials grant of its v2.0 endpoint.
type Azure struct {
	Entra *Server
	issuer

	t testing.TB
	// tokenFile holds the pod's service account token.
	tokenFile string
	// applications maps "tenant/client" to its secret, which is empty for a federated one.
	applications, tenants sync.Map
}

// NewAzure starts Entra ID, with [AzureClient] federated in [AzureTenant].
func NewAzure(t testing.TB) *Azure {
	a := &Azure{t: t, tokenFile: writeFile(t, "azure-identity-token", "assertion-"+rand.Text())}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", a.discover)
	routes.HandleFunc("POST /{tenant}/oauth2/v2.0/token", a.token)
	a.Entra = serve(t, true, func(w http.ResponseWriter, status int) {
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "60")
			entraError(w, status, "temporarily_unavailable", 90055, "The server has terminated the request due to excessive request rate.")
			return
		}
		entraError(w, status, "temporarily_unavailable", 90033, "A transient error has occurred. Please try again.")
	}, routes)
	a.Federate(AzureTenant, AzureClient)
	return a
}

// Env is what Azure's workload identity webhook gives a pod, and trust in the servers.
func (a *Azure) Env() []string {
	return []string{
		"AZURE_CLIENT_ID=" + AzureClient, "AZURE_TENANT_ID=" + AzureTenant,
		"AZURE_FEDERATED_TOKEN_FILE=" + a.tokenFile, "AZURE_AUTHORITY_HOST=" + a.Entra.URL + "/",
		a.Entra.trust(a.t),
	}
}

// Federate lets the pod log in as a client.
func (a *Azure) Federate(tenant, client string) { a.Register(tenant, client, "") }

// Register adds a client that logs in with a secret.
func (a *Azure) Register(tenant, client, secret string) {
	a.tenants.Store(tenant, true)
	a.applications.Store(tenant+"/"+client, secret)
}

// RotateServiceAccountToken replaces the pod's token, as the kubelet does. The old one is refused.
func (a *Azure) RotateServiceAccountToken() {
	if err := os.WriteFile(a.tokenFile, []byte("assertion-"+rand.Text()), 0o600); err != nil {
		a.t.Fatal(err)
	}
}

// Check reports whether a token is good for a resource, such as https://storage.azure.com.
func (a *Azure) Check(token, resource string) bool {
	grant, ok := a.Grant(token)
	return ok && grant.Scope == resource
}

// Guard serves handler over HTTPS to those with a token for the resource.
func (a *Azure) Guard(resource string, handler http.Handler) *Server {
	return serve(a.t, true, http.ResponseWriter.WriteHeader, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.Check(bearer(r), resource) {
			w.Header().Set("x-ms-error-code", "InvalidAuthenticationInfo")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
}

func (a *Azure) knowsTenant(w http.ResponseWriter, tenant string) bool {
	_, known := a.tenants.Load(tenant)
	if !known {
		entraError(w, http.StatusBadRequest, "invalid_tenant", 90002, "Tenant '"+tenant+"' not found. Check to make sure you have the correct tenant ID and are signing into the correct cloud.")
	}
	return known
}

func (a *Azure) discover(w http.ResponseWriter, r *http.Request) {
	if tenant := r.PathValue("tenant"); a.knowsTenant(w, tenant) {
		base := "https://" + r.Host + "/" + tenant
		reply(w, http.StatusOK, object{
			"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize",
		})
	}
}

func (a *Azure) token(w http.ResponseWriter, r *http.Request) {
	tenant, client := r.PathValue("tenant"), r.PostFormValue("client_id")
	if !a.knowsTenant(w, tenant) {
		return
	}
	secret, registered := a.applications.Load(tenant + "/" + client)
	podToken, _ := os.ReadFile(a.tokenFile) // with no file, no assertion matches
	assertion := r.PostFormValue("client_assertion")
	// Microsoft's library adds OpenID's scopes after the resource's.
	scope, _, _ := strings.Cut(r.PostFormValue("scope"), " ")
	resource, isDefault := strings.CutSuffix(scope, "/.default")
	switch {
	case r.PostFormValue("grant_type") != "client_credentials":
		entraError(w, http.StatusBadRequest, "unsupported_grant_type", 70003, "The app requested an unsupported grant type.")
	case !registered:
		entraError(w, http.StatusBadRequest, "unauthorized_client", 700016, "Application with identifier '"+client+"' was not found in the directory '"+tenant+"'.")
	case assertion != "" && (secret != "" || assertion != string(podToken) || r.PostFormValue("client_assertion_type") != "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"):
		entraError(w, http.StatusUnauthorized, "invalid_client", 700213, "No matching federated identity record found for presented assertion subject 'system:serviceaccount:bellows:bellows'.")
	case assertion == "" && (secret == "" || secret != r.PostFormValue("client_secret")):
		entraError(w, http.StatusUnauthorized, "invalid_client", 7000215, "Invalid client secret provided. Ensure the secret being sent in the request is the client secret value, not the client secret ID.")
	case !isDefault:
		entraError(w, http.StatusBadRequest, "invalid_scope", 1002012, "The provided value for scope "+scope+" is not valid. Client credential flows must have a scope value with /.default suffixed to the resource identifier.")
	default:
		a.replyWithToken(w, client, resource)
	}
}

// entraError differs at each call, as the real one does.
func entraError(w http.ResponseWriter, status int, kind string, code int, text string) {
	trace, correlation, now := rand.Text(), rand.Text(), time.Now().UTC().Format("2006-01-02 15:04:05Z")
	reply(w, status, object{
		"error": kind, "error_codes": []int{code}, "timestamp": now, "trace_id": trace, "correlation_id": correlation,
		"error_description": fmt.Sprintf("AADSTS%d: %s Trace ID: %s Correlation ID: %s Timestamp: %s", code, text, trace, correlation, now),
	})
}
