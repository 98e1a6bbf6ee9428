// Package kubecases holds what the tests of the scalers that read the Kubernetes API share.
package kubecases

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// limitedUser has only the rights that Grant gives.
const limitedUser = "limited"

// A ControlPlane is what KUBECONFIG leads to for the length of a test.
type ControlPlane struct{ *cluster.Cluster }

// Start runs a control plane that makes no pods, and logs the test's scalers in as its administrator.
func Start(t *testing.T) ControlPlane {
	t.Helper()
	if err := cluster.Fetch(); err != nil {
		servers.Missing(t, err)
	}
	started, err := cluster.Start(t.Context(), cluster.Options{NoPods: true})
	Must(t, err)
	t.Cleanup(started.Stop)
	t.Setenv("KUBECONFIG", started.Kubeconfig)
	return ControlPlane{started}
}

// DropRights logs the test's scalers in as a user who has only what [ControlPlane.Grant] gives.
func (c ControlPlane) DropRights(t *testing.T) {
	t.Helper()
	login, err := clientcmd.LoadFromFile(c.Kubeconfig)
	Must(t, err)
	for _, user := range login.AuthInfos {
		user.Impersonate = limitedUser
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(*login, path))
	t.Setenv("KUBECONFIG", path)
}

// Grant gives that user one verb on a core resource in the namespace "default", or on the named objects only.
func (c ControlPlane) Grant(t *testing.T, verb, resource string, names ...string) {
	t.Helper()
	meta := metav1.ObjectMeta{Name: verb + "-" + resource}
	_, err := c.Clientset.RbacV1().Roles("default").Create(t.Context(), &rbacv1.Role{
		ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: names, Verbs: []string{verb}}},
	}, metav1.CreateOptions{})
	Must(t, err)
	_, err = c.Clientset.RbacV1().RoleBindings("default").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: limitedUser}},
	}, metav1.CreateOptions{})
	Must(t, err)
}

// RecoversFromAFreeze checks that a trigger whose value is 1 times out while the API server is frozen, and reads again afterwards.
func (c ControlPlane) RecoversFromAFreeze(t *testing.T, plugin *sdktest.Plugin, trigger sdktest.Trigger) {
	t.Helper()
	readsOne := func() error {
		got, err := plugin.Read(trigger)
		if err == nil && got.Value != 1 {
			t.Fatalf("got %+v, want 1", got)
		}
		return err
	}
	Eventually(t, readsOne)
	c.APIServer.Signal(syscall.SIGSTOP)
	sdktest.WantError(t, readsOne(), codes.DeadlineExceeded, "did not answer")
	c.APIServer.Signal(syscall.SIGCONT)
	Eventually(t, readsOne)
}

// Must fails the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits up to two minutes until state returns nil.
func Eventually(t *testing.T, state func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := state(); err != nil; err = state() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
