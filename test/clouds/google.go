package clouds

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The cluster's project, the account of its pod, and the scope that covers every service.
const (
	GoogleProject      = "shop-project"
	GooglePod          = "bellows@shop-project.iam.gserviceaccount.com"
	CloudPlatformScope = "https://www.googleapis.com/auth/cloud-platform"
)

const (
	federatedPrincipal = "principal://iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/subject/bellows"
	poolAudience       = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"
)

// Google is Google Cloud's ways to a token, and Secret Manager.
type Google struct {
	// Tokens is the OAuth endpoint, the Security Token Service and IAM's generateAccessToken.
	Tokens *Server
	// Metadata is GKE's metadata server.
	Metadata *Server
	Secrets  *SecretManager
	issuer

	t        testing.TB
	podToken string
	accounts sync.Map
}

// signingKey serves every account, since making one is slow.
var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// NewGoogle starts the servers.
func NewGoogle(t testing.TB) *Google {
	g := &Google{t: t, podToken: "subject-" + rand.Text()}
	tokens := http.NewServeMux()
	tokens.HandleFunc("POST /token", g.exchangeAssertion)
	tokens.HandleFunc("POST /v1/token", g.exchangePodToken)
	tokens.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", g.impersonate)
	g.Tokens = serve(t, true, refuseAsGoogle, tokens)
	g.Metadata = serve(t, false, http.ResponseWriter.WriteHeader, http.HandlerFunc(g.metadata))
	g.Secrets = newSecretManager(g)
	return g
}

// Env is a pod on GKE: it points Google's clients at these servers, and trusts them.
func (g *Google) Env() []string {
	return []string{
		"GCE_METADATA_HOST=" + g.Metadata.Host(), "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER=" + g.Secrets.URL + "/",
		"GOOGLE_APPLICATION_CREDENTIALS=", "CLOUDSDK_CORE_PROJECT=", g.Tokens.trust(g.t),
	}
}

// FederatedEnv is a pod elsewhere, which exchanges its service account token and then acts as [GooglePod].
func (g *Google) FederatedEnv() []string {
	configuration := g.marshal(object{
		"type": "external_account", "audience": poolAudience, "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url":                         g.Tokens.URL + "/v1/token",
		"service_account_impersonation_url": g.Tokens.URL + "/v1/projects/-/serviceAccounts/" + GooglePod + ":generateAccessToken",
		"credential_source":                 object{"file": writeFile(g.t, "token", g.podToken)},
	})
	return append(g.Env(), "GOOGLE_APPLICATION_CREDENTIALS="+writeFile(g.t, "federation.json", configuration), "CLOUDSDK_CORE_PROJECT="+GoogleProject)
}

// Key creates a service account in [GoogleProject], and returns its key file's text.
func (g *Google) Key(account string) string {
	key, err := signingKey()
	if err != nil {
		g.t.Fatal(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		g.t.Fatal(err)
	}
	g.accounts.Store(account, &key.PublicKey)
	return g.marshal(object{
		"type": "service_account", "project_id": GoogleProject, "client_email": account, "token_uri": g.Tokens.URL + "/token",
		"private_key_id": "0123456789abcdef", "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	})
}

// DeleteKey makes the account's key worthless.
func (g *Google) DeleteKey(account string) { g.accounts.Delete(account) }

// Guard serves handler over HTTPS to those with a token for the scope.
func (g *Google) Guard(scope string, handler http.Handler) *Server {
	return serve(g.t, true, refuseAsGoogle, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := g.admit(w, r, scope); ok {
			handler.ServeHTTP(w, r)
		}
	}))
}

func (g *Google) admit(w http.ResponseWriter, r *http.Request, scope string) (principal string, ok bool) {
	switch grant, valid := g.Grant(bearer(r)); {
	case !valid:
		googleError(w, http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
	case !slices.Contains(strings.Fields(grant.Scope), scope):
		googleError(w, http.StatusForbidden, "PERMISSION_DENIED", "Request had insufficient authentication scopes.")
	default:
		return grant.Principal, true
	}
	return "", false
}

func (g *Google) exchangeAssertion(w http.ResponseWriter, r *http.Request) {
	assertion := r.PostFormValue("assertion")
	var claims struct {
		jwt.RegisteredClaims
		Scope string `json:"scope"`
	}
	_, _, err := jwt.NewParser().ParseUnverified(assertion, &claims)
	if err != nil || r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		oauthError(w, "invalid_request", "Bad Request")
		return
	}
	keyOfIssuer := func(*jwt.Token) (any, error) {
		key, _ := g.accounts.Load(claims.Issuer)
		return key, nil
	}
	switch _, err := jwt.Parse(assertion, keyOfIssuer, jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation()); {
	case err != nil:
		oauthError(w, "invalid_grant", "Invalid JWT Signature.")
	case !slices.Contains(claims.Audience, "https://"+r.Host+"/token"):
		oauthError(w, "invalid_grant", "Invalid JWT: Failed audience check.")
	case claims.ExpiresAt == nil || claims.IssuedAt == nil || claims.ExpiresAt.Before(time.Now()) || claims.ExpiresAt.Sub(claims.IssuedAt.Time) > 65*time.Minute:
		oauthError(w, "invalid_grant", "Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable timeframe.")
	case claims.Scope == "":
		oauthError(w, "invalid_scope", "Invalid OAuth scope or ID token audience provided.")
	default:
		g.replyWithToken(w, claims.Issuer, claims.Scope)
	}
}

func (g *Google) exchangePodToken(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange":
		oauthError(w, "unsupported_grant_type", "Invalid value for \"grant_type\".")
	case r.PostFormValue("audience") != poolAudience:
		oauthError(w, "invalid_target", "The target service indicated by the \"audience\" parameters is invalid.")
	case r.PostFormValue("subject_token") != g.podToken:
		oauthError(w, "invalid_grant", "Unable to verify the ID Token signature.")
	default:
		g.replyWithToken(w, federatedPrincipal, r.PostFormValue("scope"))
	}
}

func (g *Google) impersonate(w http.ResponseWriter, r *http.Request) {
	principal, ok := g.admit(w, r, CloudPlatformScope)
	if !ok {
		return
	}
	var request struct{ Scope []string }
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case err != nil || len(request.Scope) == 0:
		googleError(w, http.StatusBadRequest, "INVALID_ARGUMENT", "Request contains an invalid argument.")
	case principal != federatedPrincipal || r.PathValue("call") != GooglePod+":generateAccessToken":
		googleError(w, http.StatusForbidden, "PERMISSION_DENIED", "Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).")
	default:
		token, lifetime := g.issue(GooglePod, strings.Join(request.Scope, " "))
		reply(w, http.StatusOK, object{"accessToken": token, "expireTime": time.Now().Add(lifetime).UTC().Format(time.RFC3339)})
	}
}

func (g *Google) metadata(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Metadata-Flavor", "Google")
	switch {
	case r.Header.Get("Metadata-Flavor") != "Google":
		http.Error(w, `Missing required header "Metadata-Flavor": "Google"`, http.StatusForbidden)
	case r.URL.Path == "/computeMetadata/v1/project/project-id":
		_, _ = io.WriteString(w, GoogleProject)
	case r.URL.Path == "/computeMetadata/v1/instance/service-accounts/default/token":
		g.replyWithToken(w, GooglePod, strings.ReplaceAll(cmp.Or(r.FormValue("scopes"), CloudPlatformScope), ",", " "))
	default:
		http.NotFound(w, r)
	}
}

func (g *Google) marshal(value object) string {
	text, err := json.Marshal(value)
	if err != nil {
		g.t.Fatal(err)
	}
	return string(text)
}

func refuseAsGoogle(w http.ResponseWriter, status int) {
	if status == http.StatusTooManyRequests {
		googleError(w, status, "RESOURCE_EXHAUSTED", "Quota exceeded for quota metric 'Access requests' and limit 'Access requests per minute'.")
		return
	}
	googleError(w, status, "UNAVAILABLE", "The service is currently unavailable.")
}

func googleError(w http.ResponseWriter, status int, name, message string) {
	reply(w, status, object{"error": object{"code": status, "message": message, "status": name}})
}

func oauthError(w http.ResponseWriter, kind, description string) {
	reply(w, http.StatusBadRequest, object{"error": kind, "error_description": description})
}
