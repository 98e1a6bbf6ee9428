package delegatedauth_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/util/cert"

	"github.com/bellows-autoscaler/bellows/core/internal/server/delegatedauth"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAuthenticate(t *testing.T) {
	proxies, clients, strangers := servers.NewAuthority(), servers.NewAuthority(), servers.NewAuthority()
	trust := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "extension-apiserver-authentication"},
		Data: map[string]string{
			"client-ca-file":                 string(clients.Cert),
			"requestheader-client-ca-file":   string(proxies.Cert),
			"requestheader-allowed-names":    `["proxy"]`,
			"requestheader-username-headers": `["X-Remote-User"]`,
		},
	}
	cluster := fake.NewClientset(trust)
	cluster.PrependReactor("create", "tokenreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authenticationv1.TokenReview)
		review.Status = authenticationv1.TokenReviewStatus{Authenticated: review.Spec.Token == "good", User: authenticationv1.UserInfo{Username: "robot"}}
		return true, review, nil
	})
	g := must(delegatedauth.New(cluster))
	// Every request claims, in the proxy's header, to be from the HPA controller.
	who := func(pair servers.KeyPair, token string) string {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("X-Remote-User", "hpa")
		r.Header.Set("Authorization", "Bearer "+token)
		if pair.Cert != nil {
			r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{must(cert.ParseCertsPEM(pair.Cert))[0]}}
		}
		caller, err := g.Authenticate(r)
		if apierrors.IsUnauthorized(err) {
			return "nobody"
		}
		return caller.GetName()
	}
	if got := who(proxies.Issue("proxy"), ""); g.Ready() == nil || got != "nobody" {
		t.Errorf("before Run, the auth is ready or knows %s", got)
	}
	go func() { _ = g.Run(t.Context()) }()
	// Half of the time for which a certificate is remembered.
	await := func(pair servers.KeyPair, want string) {
		t.Helper()
		if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
			return g.Ready() == nil && who(pair, "") == want, nil
		}); err != nil {
			t.Fatalf("the caller is not %s: %v", want, err)
		}
	}
	await(clients.Issue("ann"), "ann")
	for name, tc := range map[string]struct {
		pair        servers.KeyPair
		token, want string
	}{
		"the proxy speaks for others":             {proxies.Issue("proxy"), "", "hpa"},
		"another name from the proxy's CA cannot": {proxies.Issue("other"), "", "nobody"},
		"a client is only itself":                 {clients.Issue("proxy"), "", "proxy"},
		"an unknown CA":                           {strangers.Issue("proxy"), "", "nobody"},
		"the header alone":                        {servers.KeyPair{}, "", "nobody"},
		"a token":                                 {servers.KeyPair{}, "good", "robot"},
		"a bad token":                             {servers.KeyPair{}, "bad", "nobody"},
	} {
		if first, again := who(tc.pair, tc.token), who(tc.pair, tc.token); first != tc.want || again != tc.want {
			t.Errorf("%s: got %s and then %s, want %s", name, first, again, tc.want)
		}
	}

	proxy := proxies.Issue("proxy")
	for key, other := range map[string]string{"requestheader-allowed-names": `["other"]`, "requestheader-client-ca-file": string(strangers.Cert)} {
		await(proxy, "hpa")
		changed := trust.DeepCopy()
		changed.Data[key] = other
		must(cluster.CoreV1().ConfigMaps("kube-system").Update(t.Context(), changed, metav1.UpdateOptions{}))
		await(proxy, "nobody")
		must(cluster.CoreV1().ConfigMaps("kube-system").Update(t.Context(), trust, metav1.UpdateOptions{}))
	}
}

func TestAuthorizeRemembersEachAnswerApart(t *testing.T) {
	cluster := fake.NewSimpleClientset()
	// Outside the bubble, which its controllers' queues would outlive.
	g := must(delegatedauth.New(cluster))
	synctest.Test(t, func(t *testing.T) {
		var outage error
		cluster.PrependReactor("create", "subjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
			review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SubjectAccessReview)
			review.Status.Allowed = review.Spec.User == review.Spec.ResourceAttributes.Namespace
			return true, review, outage
		})
		expect := func(caller, namespace string, want metav1.StatusReason, reviews int) {
			t.Helper()
			cluster.ClearActions()
			err := g.Authorize(t.Context(), &user.DefaultInfo{Name: caller}, authorizationv1.ResourceAttributes{Namespace: namespace})
			synctest.Wait()
			if apierrors.ReasonForError(err) != want || (err == nil) != (want == "") || len(cluster.Actions()) != reviews {
				t.Errorf("%s in %s: got %v after %d reviews, want %q after %d", caller, namespace, err, len(cluster.Actions()), want, reviews)
			}
		}
		expect("ann", "ann", "", 1)
		expect("ann", "bob", metav1.StatusReasonForbidden, 1)
		expect("bob", "ann", metav1.StatusReasonForbidden, 1)
		time.Sleep(time.Minute)
		expect("ann", "ann", "", 0)
		expect("bob", "ann", metav1.StatusReasonForbidden, 1)
		// A permission in use is renewed early, so it outlasts an outage that begins just before it would expire.
		time.Sleep(3*time.Minute + 50*time.Second)
		expect("ann", "ann", "", 1)
		outage = errors.New("down")
		time.Sleep(4 * time.Minute)
		expect("ann", "ann", "", 1)
		expect("ann", "ann", "", 0)
		time.Sleep(2 * time.Minute)
		expect("ann", "ann", metav1.StatusReasonInternalError, 1)
	})
}
