package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

var vault = Declare(&Program{Name: "vault", Sources: []Source{Conda("vault=2.0.1")}, Hint: "install micromamba"})

// Unlike a development server, this one keeps its data, and takes no port but those given.
const vaultConfig = `disable_mlock = true
api_addr = "http://%[1]s"
cluster_addr = "https://%[2]s"
storage "file" { path = "data" }
listener "tcp" {
  address = %[1]q
  cluster_address = %[2]q
  tls_disable = true
}
`

// A VaultServer is a real HashiCorp Vault with nothing mounted. Its data survives a restart, and each start unseals it.
type VaultServer struct {
	*Process
	// Address is a URL, and Token is the root token.
	Address, Token string

	unsealKey string
}

// Vault starts a Vault that the test may stop, freeze and seal.
func Vault(t T) *VaultServer {
	t.Helper()
	v, command, err := newVault(Require(t, vault), t.TempDir())
	check(t, err)
	v.Process = Run(t, command)
	return v
}

var sharedVault = sync.OnceValues(func() (*VaultServer, error) {
	path, err := vault.Path()
	if err != nil {
		return nil, err
	}
	dir, _, err := ScratchDir()
	if err != nil {
		return nil, err
	}
	v, command, err := newVault(path, dir)
	if err != nil {
		return nil, err
	}
	v.Process, err = Start(context.Background(), command)
	return v, err
})

// SharedVault returns a Vault that lasts as long as this process.
func SharedVault(t T) *VaultServer {
	t.Helper()
	Require(t, vault)
	v, err := sharedVault()
	check(t, err)
	return v
}

func newVault(path, dir string) (*VaultServer, Command, error) {
	var addresses [2]string
	for i := range addresses {
		port, err := FreePort()
		if err != nil {
			return nil, Command{}, err
		}
		addresses[i] = Loopback(port)
	}
	v := &VaultServer{Address: "http://" + addresses[0]}
	command := Command{Path: path, Args: []string{"server", "-config=vault.hcl"}, Env: []string{"HOME=" + dir}, Dir: dir, Ready: v.Unseal}
	return v, command, os.WriteFile(filepath.Join(dir, "vault.hcl"), fmt.Appendf(nil, vaultConfig, addresses[0], addresses[1]), 0o600)
}

// Unseal makes the Vault ready for use, and initialises it the first time.
func (v *VaultServer) Unseal(ctx context.Context) error {
	if v.unsealKey == "" {
		var secrets struct {
			Keys  []string `json:"keys"`
			Token string   `json:"root_token"`
		}
		if err := v.call(ctx, http.MethodPut, "sys/init", map[string]any{"secret_shares": 1, "secret_threshold": 1}, &secrets); err != nil {
			return err
		}
		v.unsealKey, v.Token = secrets.Keys[0], secrets.Token
	}
	if err := v.call(ctx, http.MethodPut, "sys/unseal", map[string]any{"key": v.unsealKey}, nil); err != nil {
		return err
	}
	return Serving(v.Address + "/v1/sys/health")(ctx)
}

func (v *VaultServer) call(ctx context.Context, method, path string, input, output any) error {
	return callJSON(ctx, method, v.Address+"/v1/"+path, http.Header{"X-Vault-Token": {v.Token}}, input, output)
}

// A VaultReply is the body of an answer.
type VaultReply struct {
	Data map[string]any `json:"data"`
	Auth struct {
		Token string `json:"client_token"`
	} `json:"auth"`
}

// Call makes a request as root. The path has no /v1/.
func (v *VaultServer) Call(t T, method, path string, data map[string]any) VaultReply {
	t.Helper()
	var reply VaultReply
	check(t, v.call(t.Context(), method, path, data, &reply))
	return reply
}

// Write is `vault write`. For version 2 of KV, the path has its data/, and the values go under the key "data".
func (v *VaultServer) Write(t T, path string, data map[string]any) VaultReply {
	t.Helper()
	return v.Call(t, http.MethodPost, path, data)
}

// Mount enables an engine of the type "kv", "kv-v2" or "pki" at a new path, which it returns.
func (v *VaultServer) Mount(t T, engine string) string {
	t.Helper()
	path := freshName(engine)
	v.Write(t, "sys/mounts/"+path, map[string]any{"type": engine})
	if engine == "kv-v2" {
		// The engine refuses requests until it has set itself up.
		for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
			if err := v.call(t.Context(), http.MethodGet, path+"/config", nil, nil); err == nil || time.Since(start) > startLimit {
				check(t, err)
				break
			}
		}
	}
	return path
}

// Policy makes a policy that may read and write all under the mounts, and returns its name.
func (v *VaultServer) Policy(t T, mounts ...string) string {
	t.Helper()
	var rules strings.Builder
	for _, mount := range mounts {
		fmt.Fprintf(&rules, "path %q { capabilities = [\"read\", \"update\"] }\n", mount+"/*")
	}
	name := freshName("policy")
	v.Write(t, "sys/policies/acl/"+name, map[string]any{"policy": rules.String()})
	return name
}

// TrustKubernetes enables the Kubernetes login at a new mount, which it returns. Vault asks the API server about each
// token with that same token, so the ServiceAccount needs the ClusterRole system:auth-delegator.
func (v *VaultServer) TrustKubernetes(t T, apiServerURL string, ca []byte) string {
	t.Helper()
	mount := freshName("kubernetes")
	v.Write(t, "sys/auth/"+mount, map[string]any{"type": "kubernetes"})
	v.Write(t, "auth/"+mount+"/config", map[string]any{
		"kubernetes_host": apiServerURL, "kubernetes_ca_cert": string(ca), "disable_local_ca_jwt": true,
	})
	return mount
}

// KubernetesRole lets one ServiceAccount log in at a mount of [VaultServer.TrustKubernetes].
func (v *VaultServer) KubernetesRole(t T, mount, role, namespace, serviceAccount, policy string) {
	t.Helper()
	v.Write(t, "auth/"+mount+"/role/"+role, map[string]any{
		"bound_service_account_namespaces": namespace, "bound_service_account_names": serviceAccount,
		"token_policies": policy, "token_ttl": "1h",
	})
}

func freshName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }
