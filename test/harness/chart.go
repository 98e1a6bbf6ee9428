package harness

import (
	"fmt"
	"os"
	"os/exec"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// HelmEnv keeps Helm from the settings and the cluster of the person who runs the tests.
func HelmEnv(t servers.T, kubeconfig string) []string {
	home := t.TempDir()
	return []string{"KUBECONFIG=" + kubeconfig, "HOME=" + home, "HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home}
}

// Helm runs a version of Helm against the cluster.
func (c *Case) Helm(program *servers.Program, args ...string) {
	c.T.Helper()
	cmd := exec.CommandContext(c.T.Context(), servers.Require(c.T, program), args...)
	cmd.Env = append(os.Environ(), HelmEnv(c.T, c.Cluster.Kubeconfig)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		c.Must(fmt.Errorf("%s: %w\n%s", cmd, err, output))
	}
}

// WriteLogin writes a kubeconfig for a service account of the case's namespace. server is the
// API server's URL or a proxy's, and authority has signed its certificate.
func (c *Case) WriteLogin(path, serviceAccount, server string, authority []byte) {
	c.T.Helper()
	// The default of an hour would end a long soak.
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	reply, err := c.Cluster.Clientset.CoreV1().ServiceAccounts(c.Namespace).CreateToken(c.T.Context(), serviceAccount, request, metav1.CreateOptions{})
	c.Must(err)
	c.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"pod": {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"pod": {Token: reply.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"pod": {Cluster: "pod", AuthInfo: "pod"}},
		CurrentContext: "pod",
	}, path))
}
