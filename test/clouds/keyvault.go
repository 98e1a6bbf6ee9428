package clouds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A KeyVault answers Get Secret. Its resource is its own URL, as in a private cloud.
type KeyVault struct {
	*Server
	azure   *Azure
	readers []string

	mu      sync.Mutex
	secrets map[string][]secretVersion
}

type secretVersion struct {
	id, value string
	disabled  bool
}

// KeyVault starts a vault whose secrets these clients may read.
func (a *Azure) KeyVault(readers ...string) *KeyVault {
	v := &KeyVault{azure: a, readers: readers, secrets: map[string][]secretVersion{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /secrets/{name}", v.get)
	routes.HandleFunc("GET /secrets/{name}/{version...}", v.get)
	v.Server = serve(a.t, true, func(w http.ResponseWriter, status int) {
		if status == http.StatusTooManyRequests {
			vaultError(w, status, "Throttled", "", "Request was not processed because too many requests were received. Reason: VaultRequestTypeLimitReached")
			return
		}
		vaultError(w, status, "ServiceUnavailable", "", "The service is unavailable.")
	}, routes)
	return v
}

// Set adds a version of a secret. Names ignore case.
func (v *KeyVault) Set(name, value string) (version string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	name = strings.ToLower(name)
	version = fmt.Sprintf("%032x", 0xfeed0000+len(v.secrets[name]))
	v.secrets[name] = append(v.secrets[name], secretVersion{id: version, value: value})
	return version
}

// Disable turns off a secret's newest version.
func (v *KeyVault) Disable(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	versions := v.secrets[strings.ToLower(name)]
	versions[len(versions)-1].disabled = true
}

func (v *KeyVault) get(w http.ResponseWriter, r *http.Request) {
	resource, name := "https://"+r.Host, r.PathValue("name")
	grant, valid := v.azure.Grant(bearer(r))
	if !valid || grant.Scope != resource {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="%s/%s", resource=%q`, v.azure.Entra.URL, AzureTenant, resource))
		message := "AKV10000: Request is missing a Bearer or PoP token."
		if valid {
			message = fmt.Sprintf("AKV10022: Invalid audience. Expected %s, found: %s.", resource, grant.Scope)
		}
		vaultError(w, http.StatusUnauthorized, "Unauthorized", "", message)
		return
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	versions := v.secrets[strings.ToLower(name)]
	at := len(versions) - 1
	if id := r.PathValue("version"); id != "" {
		at = slices.IndexFunc(versions, func(s secretVersion) bool { return s.id == id })
	}
	switch {
	case !r.URL.Query().Has("api-version"):
		vaultError(w, http.StatusBadRequest, "BadParameter", "", "api-version must be specified")
	case !slices.Contains(v.readers, grant.Principal):
		vaultError(w, http.StatusForbidden, "Forbidden", "ForbiddenByRbac", "Caller is not authorized to perform action on resource.\r\n"+
			"Caller: appid="+grant.Principal+"\r\nAction: 'Microsoft.KeyVault/vaults/secrets/getSecret/action'\r\n")
	case at < 0:
		vaultError(w, http.StatusNotFound, "SecretNotFound", "", "A secret with (name/id) "+name+" was not found in this key vault.")
	case versions[at].disabled:
		vaultError(w, http.StatusForbidden, "Forbidden", "SecretDisabled", "Operation get is not allowed on a disabled secret.")
	default:
		reply(w, http.StatusOK, object{
			"value": versions[at].value, "id": resource + "/secrets/" + name + "/" + versions[at].id,
			"attributes": object{"enabled": true, "created": 1700000000, "updated": 1700000000, "recoveryLevel": "Recoverable+Purgeable"},
		})
	}
}

func vaultError(w http.ResponseWriter, status int, code, innerCode, message string) {
	details := object{"code": code, "message": message}
	if innerCode != "" {
		details["innererror"] = object{"code": innerCode}
	}
	reply(w, status, object{"error": details})
}
