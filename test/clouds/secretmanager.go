package clouds

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// A SecretManager answers AccessSecretVersion, for [GoogleProject].
type SecretManager struct {
	*Server
	google *Google

	mu      sync.Mutex
	readers map[string]bool
	secrets map[string][]*payload
}

type payload struct {
	data     []byte
	checksum uint32
	disabled bool
}

func newSecretManager(g *Google) *SecretManager {
	m := &SecretManager{google: g, readers: map[string]bool{}, secrets: map[string][]*payload{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/projects/{project}/secrets/{id}/versions/{call}", m.access)
	m.Server = serve(g.t, true, refuseAsGoogle, routes)
	return m
}

// Allow lets an account read every secret.
func (m *SecretManager) Allow(account string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readers[account] = true
}

// Set adds a version of a secret. They count from 1.
func (m *SecretManager) Set(id, value string) (version string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data := []byte(value)
	m.secrets[id] = append(m.secrets[id], &payload{data: data, checksum: crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))})
	return strconv.Itoa(len(m.secrets[id]))
}

// Disable turns off a secret's newest version, which "latest" still names.
func (m *SecretManager) Disable(id string) { m.change(id, func(p *payload) { p.disabled = true }) }

// Corrupt makes the newest version disagree with its checksum.
func (m *SecretManager) Corrupt(id string) { m.change(id, func(p *payload) { p.data[0] ^= 1 }) }

func (m *SecretManager) change(id string, edit func(*payload)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(m.secrets[id][len(m.secrets[id])-1])
}

func (m *SecretManager) access(w http.ResponseWriter, r *http.Request) {
	version, isAccess := strings.CutSuffix(r.PathValue("call"), ":access")
	if !isAccess {
		http.NotFound(w, r)
		return
	}
	principal, ok := m.google.admit(w, r, CloudPlatformScope)
	if !ok {
		return
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	secret, versions := "projects/1/secrets/"+r.PathValue("id"), m.secrets[r.PathValue("id")]
	number, _ := strconv.Atoi(version) // an alias is not found
	if version == "latest" {
		number = len(versions)
	}
	name := fmt.Sprintf("%s/versions/%d", secret, number)
	switch {
	case !m.readers[principal] || r.PathValue("project") != GoogleProject:
		googleError(w, http.StatusForbidden, "PERMISSION_DENIED", "Permission 'secretmanager.versions.access' denied for resource '"+
			strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), ":access")+"' (or it may not exist).")
	case len(versions) == 0:
		googleError(w, http.StatusNotFound, "NOT_FOUND", "Secret ["+secret+"] not found or has no versions.")
	case number < 1 || number > len(versions):
		googleError(w, http.StatusNotFound, "NOT_FOUND", "Secret Version ["+secret+"/versions/"+version+"] not found.")
	case versions[number-1].disabled:
		googleError(w, http.StatusBadRequest, "FAILED_PRECONDITION", "Secret Version ["+name+"] is in DISABLED state.")
	default:
		// The API writes a 64-bit integer as a string.
		p := versions[number-1]
		reply(w, http.StatusOK, object{"name": name, "payload": object{"data": p.data, "dataCrc32c": fmt.Sprint(p.checksum)}})
	}
}
