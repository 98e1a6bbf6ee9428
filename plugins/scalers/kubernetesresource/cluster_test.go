package kubernetesresource

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/kubecases"
)

var kinds = []string{"ConfigMap", "Secret"}

type controlPlane struct{ kubecases.ControlPlane }

func TestAgainstAControlPlane(t *testing.T) {
	c := controlPlane{kubecases.Start(t)}
	t.Run("only the owner's namespace is read", c.namespaces)
	t.Run("a bad value fails the read and is not quoted", c.badValues)
	t.Run("a token is not read", c.token)
	t.Run("the largest object is read", c.largest)
	t.Run("changes are pushed", c.pushes)
	t.Run("conformance", func(t *testing.T) {
		c.put(t, "default", "conform", "3")
		sdktest.Start(t, kubernetesResource).Conform(trigger("Secret", "conform", nil))
	})
	t.Run("get and watch on the one object are enough", c.rights)
	t.Run("a frozen API server fails the read, and reads recover", c.frozen)
}

// put writes the key n of both a ConfigMap and a Secret.
func (c controlPlane) put(t *testing.T, namespace, name, text string) {
	t.Helper()
	meta, data := metav1.ObjectMeta{Name: name}, keys{"n": text, "canary": ""}
	configMaps, configMap := c.Clientset.CoreV1().ConfigMaps(namespace), &corev1.ConfigMap{ObjectMeta: meta, Data: data}
	secrets, secret := c.Clientset.CoreV1().Secrets(namespace), &corev1.Secret{ObjectMeta: meta, StringData: data}
	_, err := configMaps.Update(t.Context(), configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(t.Context(), configMap, metav1.CreateOptions{})
		kubecases.Must(t, err)
		_, err = secrets.Create(t.Context(), secret, metav1.CreateOptions{})
	} else if err == nil {
		_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	}
	kubecases.Must(t, err)
}

func wantNext(t *testing.T, next func() (sdk.Reading, error), want sdk.Reading) {
	t.Helper()
	if got, err := next(); err != nil || got != want {
		t.Fatalf("got %+v, %v, want %+v", got, err, want)
	}
}

func (c controlPlane) namespaces(t *testing.T) {
	c.put(t, "default", "backlog", "500m")
	c.put(t, "kube-public", "backlog", "9")
	c.put(t, "kube-public", "elsewhere", "9")
	plugin := sdktest.Start(t, kubernetesResource)
	for _, kind := range kinds {
		for activation, active := range map[string]bool{"0": true, "0.5": false} {
			got, err := plugin.Read(trigger(kind, "backlog", keys{"namespace": "kube-public", "activationTargetValue": activation}))
			if want := (sdk.Reading{Value: 0.5, Active: active}); err != nil || got != want {
				t.Errorf("%s: got %+v, %v, want %+v", kind, got, err, want)
			}
		}
		_, err := plugin.Read(trigger(kind, "elsewhere", nil))
		sdktest.WantError(t, err, codes.NotFound, "there is no "+kind+` "elsewhere" in the namespace default`)
	}
	spec, err := plugin.Spec(trigger("Secret", "backlog", nil))
	if want := strings.TrimPrefix(c.Config.Host, "https://"); err != nil || !slices.Equal(spec.GetHosts().GetNames(), []string{want}) {
		t.Errorf("got %v, %v, want the host %s", spec, err, want)
	}
}

func (c controlPlane) badValues(t *testing.T) {
	plugin := sdktest.Start(t, kubernetesResource)
	json, yaml := keys{"format": "json", "valueLocation": "a"}, keys{"format": "yaml", "valueLocation": "a"}
	for _, tc := range []struct {
		text  string
		more  keys
		code  codes.Code
		words string
	}{
		{"canary", keys{"key": "other"}, codes.NotFound, `has no key "other"`},
		{"canary", nil, codes.InvalidArgument, "neither a number nor a quantity"},
		{"5 canary", nil, codes.InvalidArgument, "neither a number nor a quantity"},
		{"1,000", nil, codes.InvalidArgument, "neither a number nor a quantity"},
		{"", nil, codes.FailedPrecondition, "null, empty or NaN"},
		{`{"a": "canary"}`, json, codes.InvalidArgument, "something other than a number"},
		{`{"a": 1, "canary`, json, codes.InvalidArgument, "format: is json"},
		{`{"canary": 1}`, json, codes.NotFound, "nothing at valueLocation"},
		{`{"a": null}`, json, codes.FailedPrecondition, "null, empty or NaN"},
		{"a: canary", yaml, codes.InvalidArgument, "something other than a number"},
		{"a: !!int canary", yaml, codes.InvalidArgument, "something other than a number"},
		{"a: [canary]", yaml, codes.InvalidArgument, "something other than a number"},
		{"a: *canary", yaml, codes.InvalidArgument, "format: is yaml"},
	} {
		c.put(t, "default", "bad", tc.text)
		for _, kind := range kinds {
			_, err := plugin.Read(trigger(kind, "bad", tc.more))
			sdktest.WantError(t, err, tc.code, tc.words)
			if whole := status.Convert(err).Proto().String(); strings.Contains(whole, "canary") {
				t.Errorf("the error quotes the %s: %s", kind, whole)
			}
		}
	}
}

func (c controlPlane) token(t *testing.T) {
	_, err := c.Clientset.CoreV1().ServiceAccounts("default").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "bellows"}}, metav1.CreateOptions{})
	kubecases.Must(t, err)
	_, err = c.Clientset.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "token", Annotations: keys{corev1.ServiceAccountNameKey: "bellows"}},
		Type:       corev1.SecretTypeServiceAccountToken, StringData: keys{"n": "1"},
	}, metav1.CreateOptions{})
	kubecases.Must(t, err)
	_, err = sdktest.Start(t, kubernetesResource).Read(trigger("Secret", "token", nil))
	sdktest.WantError(t, err, codes.InvalidArgument, "resourceName: names the token of a ServiceAccount")
}

func (c controlPlane) largest(t *testing.T) {
	// The API server sends each < as six bytes of JSON.
	data := keys{"n": "7", "filling": strings.Repeat("<", corev1.MaxSecretSize-1)}
	err := c.Clientset.CoreV1().RESTClient().Post().UseProtobufAsDefault().Namespace("default").Resource("configmaps").
		Body(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: data}).Do(t.Context()).Error()
	kubecases.Must(t, err)
	if got, err := sdktest.Start(t, kubernetesResource).Read(trigger("ConfigMap", "large", nil)); err != nil || got.Value != 7 {
		t.Errorf("got %+v, %v, want 7", got, err)
	}
}

func (c controlPlane) pushes(t *testing.T) {
	plugin := sdktest.Start(t, kubernetesResource)
	for kind, resource := range (keys{"ConfigMap": "configmaps", "Secret": "secrets"}) {
		name := "pushed-" + resource
		c.put(t, "default", name, "0")
		next := plugin.Watch(t.Context(), trigger(kind, name, nil))
		wantNext(t, next, sdk.Reading{})
		for _, value := range []float64{5, 6, 7, 0} {
			c.put(t, "default", name, fmt.Sprint(value))
			wantNext(t, next, sdk.Reading{Value: value, Active: value > 0})
		}
		kubecases.Must(t, c.Clientset.CoreV1().RESTClient().Delete().Namespace("default").Resource(resource).Name(name).Do(t.Context()).Error())
		_, err := next()
		sdktest.WantError(t, err, codes.NotFound, "there is no "+kind)
	}
}

func (c controlPlane) rights(t *testing.T) {
	c.DropRights(t)
	c.put(t, "default", "guarded", "0")
	plugin, guarded := sdktest.Start(t, kubernetesResource), trigger("Secret", "guarded", nil)
	_, err := plugin.Read(guarded)
	sdktest.WantError(t, err, codes.Unauthenticated, `may not get Secret "guarded" in the namespace default`)

	c.Grant(t, "get", "secrets", "guarded")
	kubecases.Eventually(t, func() error {
		_, err := plugin.Read(guarded)
		return err
	})
	next := plugin.Watch(t.Context(), guarded)
	wantNext(t, next, sdk.Reading{})
	_, err = next()
	sdktest.WantError(t, err, codes.Unimplemented, "may not watch")

	c.Grant(t, "watch", "secrets", "guarded")
	value := 0
	kubecases.Eventually(t, func() error {
		next := plugin.Watch(t.Context(), guarded)
		_, err := next()
		kubecases.Must(t, err)
		value++
		c.put(t, "default", "guarded", fmt.Sprint(value))
		_, err = next()
		return err
	})
}

func (c controlPlane) frozen(t *testing.T) {
	c.put(t, "default", "lone", "1")
	c.RecoversFromAFreeze(t, sdktest.Start(t, kubernetesResource), trigger("ConfigMap", "lone", keys{"timeout": "1s"}))
}
