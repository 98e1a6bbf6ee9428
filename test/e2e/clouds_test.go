package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/clouds"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

// A cloudGauge answers as a storage queue and as Prometheus do.
type cloudGauge struct{ count atomic.Int64 }

func (g *cloudGauge) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("x-ms-approximate-messages-count", fmt.Sprint(g.count.Load()))
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"scalar","result":[1,"%d"]}}`, g.count.Load())
}

func (g *cloudGauge) backlog() backlog {
	return backlog{add: func(count int) { g.count.Add(int64(count)) }, clear: func() { g.count.Store(0) }}
}

const cloudLoginWorker = `
{apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, metadata: {name: NAME}, spec: {LOGIN}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: NAME}
spec:
  scaleTargetRef: {name: NAME}
  pollingInterval: 1
  triggers:
    - type: prometheus
      metadata: {serverAddress: "ADDRESS", query: jobs, threshold: "10", authModes: "MODES"}
      authenticationRef: {kind: ClusterTriggerAuthentication, name: NAME}
`

func TestAzureAndGoogleLogins(t *testing.T) {
	const monitoring = "https://www.googleapis.com/auth/monitoring.read"
	azure, google := clouds.NewAzure(t), clouds.NewGoogle(t)
	c := harness.Isolated(t, harness.Options{Env: append(azure.Env(), google.Env()...)})

	var constant cloudGauge
	constant.count.Store(20)
	prometheus, token := google.Guard(monitoring, &constant), google.Token("shop", monitoring)
	vault := azure.KeyVault(clouds.AzureClient)
	vault.Set("token", token)
	google.Secrets.Allow(clouds.GooglePod)
	google.Secrets.Set("token", token)
	c.CaseIn(t, harness.CoreNamespace).Apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: google}, stringData: {key: %q}}`, google.Key("team@example.test")))

	var workers []*harness.Workload
	for name, tc := range map[string]struct{ modes, login string }{
		"key-vault": {"bearer", fmt.Sprintf(`azureKeyVault: {vaultUri: %[1]q, cloud: {type: Private, keyVaultResourceURL: %[1]q},
			podIdentity: {provider: azure-workload}, secrets: [{parameter: bearerToken, name: token}]}`, vault.URL)},
		"secret-manager": {"bearer", `gcpSecretManager: {podIdentity: {provider: gcp}, secrets: [{parameter: bearerToken, id: token}]}`},
		"google-key":     {"", `secretTargetRef: [{parameter: GoogleApplicationCredentials, name: google, key: key}]`},
	} {
		workers = append(workers, c.Deployment(name, 0))
		c.Apply(cloudLoginWorker, "NAME", name, "LOGIN", strings.Join(strings.Fields(tc.login), " "), "ADDRESS", prometheus.URL, "MODES", tc.modes)
	}

	var messages, jobs cloudGauge
	storage := azure.Guard("https://storage.azure.com", &messages)
	// The account 127 with the suffix 0.0.1 is on loopback.
	account, suffix, _ := strings.Cut(storage.Host(), ".")
	messages.backlog().drives(c, "azure-workload-identity.yaml", "shop.queue.core.windows.net", storage.Host(),
		"accountName: shop", fmt.Sprintf("accountName: %q\n        cloud: Private\n        endpointSuffix: %q", account, suffix))
	jobs.backlog().drives(c.NewCase(t), "gcp-workload-identity.yaml", "monitoring.googleapis.com", google.Guard(monitoring, &jobs).Host())

	for _, worker := range workers {
		worker.WaitReplicas(2)
	}
}
