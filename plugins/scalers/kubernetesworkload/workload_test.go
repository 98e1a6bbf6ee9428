package kubernetesworkload

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/kubecases"
)

type keys = map[string]string

// trigger belongs to an object in the namespace "default".
func trigger(selector string, more keys) sdktest.Trigger {
	metadata := keys{"podSelector": selector, "value": "2", "timeout": "25s"}
	maps.Copy(metadata, more)
	return sdktest.Trigger{Metadata: metadata}
}

func TestATriggerIsValidatedWithNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	plugin := sdktest.Start(t, workload)
	spec, err := plugin.Spec(trigger("app=web", nil))
	if err != nil || spec.GetMetrics()[0].GetName() != "workload-default" || spec.GetMetrics()[0].GetTarget() != 2 {
		t.Errorf("got %v, %v", spec, err)
	}
	_, err = plugin.Spec(trigger("app in web", keys{"value": "0"}))
	sdktest.WantError(t, err, codes.InvalidArgument, "podSelector: is not a label selector", "value:")
	_, err = plugin.Spec(trigger(" ", nil))
	sdktest.WantError(t, err, codes.InvalidArgument, "podSelector: is required")
	_, err = plugin.Read(trigger("app=web", nil))
	sdktest.WantError(t, err, codes.Unauthenticated, "no login to Kubernetes")
}

type controlPlane struct{ kubecases.ControlPlane }

func TestAgainstAControlPlane(t *testing.T) {
	c := controlPlane{kubecases.Start(t)}
	t.Run("counts", c.counts)
	t.Run("several pages", c.pages)
	t.Run("conformance", func(t *testing.T) { sdktest.Start(t, workload).Conform(trigger("app=web", nil)) })
	t.Run("a missing right is named until it is granted", c.rights)
	t.Run("a frozen API server fails the read, and reads recover", c.frozen)
}

// addPod makes the pod a Job's, since the stand-in node can then be told to leave it alone.
func (c controlPlane) addPod(t *testing.T, namespace, app, node string, phase corev1.PodPhase) {
	t.Helper()
	c.Node.RunJobs(namespace, cluster.JobPod{Pending: cluster.Forever})
	pods := c.Clientset.CoreV1().Pods(namespace)
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "pod-", Labels: keys{"app": app},
			// The garbage collector keeps what has an owner of an unknown group.
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Job", Name: "none", UID: "none", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{})
	kubecases.Must(t, err)
	if phase != corev1.PodPending {
		pod.Status.Phase = phase
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		kubecases.Must(t, err)
	}
}

func (c controlPlane) counts(t *testing.T) {
	c.addPod(t, "default", "web", "", corev1.PodPending)
	c.addPod(t, "default", "web", "a", corev1.PodRunning)
	c.addPod(t, "default", "web", "a", corev1.PodRunning)
	c.addPod(t, "default", "web", "b", corev1.PodRunning)
	c.addPod(t, "default", "web", "c", corev1.PodSucceeded)
	c.addPod(t, "default", "web", "d", corev1.PodFailed)
	c.addPod(t, "default", "api", "e", corev1.PodRunning)
	c.addPod(t, "kube-public", "web", "f", corev1.PodRunning)
	for name, tc := range map[string]struct {
		trigger sdktest.Trigger
		want    sdk.Reading
	}{
		"unfinished pods of the owner's namespace": {trigger("app=web", nil), sdk.Reading{Value: 4, Active: true}},
		"no key names another namespace":           {trigger("app=web", keys{"namespace": "kube-public"}), sdk.Reading{Value: 4, Active: true}},
		"a set":                                    {trigger("app in (web, api), !canary", nil), sdk.Reading{Value: 5, Active: true}},
		"nodes":                                    {trigger("app=web", keys{"groupByNode": "true"}), sdk.Reading{Value: 2, Active: true}},
		"the threshold itself is idle":             {trigger("app=web", keys{"activationValue": "4"}), sdk.Reading{Value: 4}},
		"no match":                                 {trigger("app=other", nil), sdk.Reading{}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := sdktest.Start(t, workload).Read(tc.trigger); err != nil || got != tc.want {
				t.Errorf("got %+v, %v, want %+v", got, err, tc.want)
			}
		})
	}
	spec, err := sdktest.Start(t, workload).Spec(trigger("app=web", nil))
	if want := strings.TrimPrefix(c.Config.Host, "https://"); err != nil || !slices.Equal(spec.GetHosts().GetNames(), []string{want}) {
		t.Errorf("got %v, %v, want the host %s", spec, err, want)
	}
}

func (c controlPlane) pages(t *testing.T) {
	const pods = 260
	for i := range pods {
		c.addPod(t, "default", "crowd", fmt.Sprint("node-", i), corev1.PodPending)
	}
	for _, byNode := range []string{"false", "true"} {
		if got, err := sdktest.Start(t, workload).Read(trigger("app=crowd", keys{"groupByNode": byNode})); err != nil || got.Value != pods {
			t.Errorf("got %+v, %v, want %d", got, err, pods)
		}
	}
}

func (c controlPlane) rights(t *testing.T) {
	c.DropRights(t)
	plugin := sdktest.Start(t, workload)
	_, err := plugin.Read(trigger("app=web", nil))
	sdktest.WantError(t, err, codes.Unauthenticated, "may not list pods in the namespace default")

	c.Grant(t, "list", "pods")
	kubecases.Eventually(t, func() error {
		_, err := plugin.Read(trigger("app=web", nil))
		return err
	})
}

func (c controlPlane) frozen(t *testing.T) {
	c.addPod(t, "default", "lone", "", corev1.PodPending)
	c.RecoversFromAFreeze(t, sdktest.Start(t, workload), trigger("app=lone", keys{"timeout": "1s"}))
}
