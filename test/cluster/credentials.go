package cluster

import (
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

const (
	adminKubeconfig   = "kubeconfig"
	managerKubeconfig = "controller-manager.kubeconfig"
	proxyUser         = "front-proxy-client"
)

func writeCredentials(dir, serverURL string) error {
	authority, proxyAuthority := servers.NewAuthority(), servers.NewAuthority()
	server, proxy := authority.Issue("kube-apiserver"), proxyAuthority.Issue(proxyUser)
	for name, content := range map[string][]byte{
		"ca.crt": authority.Cert, "server.crt": server.Cert, "server.key": server.Key,
		"proxy-ca.crt": proxyAuthority.Cert, "proxy.crt": proxy.Cert, "proxy.key": proxy.Key,
		"tokens.key": authority.Issue("tokens").Key,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	for name, user := range map[string]servers.KeyPair{
		adminKubeconfig:   authority.Issue("admin", "system:masters"),
		managerKubeconfig: authority.Issue("system:kube-controller-manager"),
	} {
		config := clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: serverURL, CertificateAuthorityData: authority.Cert}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {ClientCertificateData: user.Cert, ClientKeyData: user.Key}},
			Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
			CurrentContext: "local",
		}
		if err := clientcmd.WriteToFile(config, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
