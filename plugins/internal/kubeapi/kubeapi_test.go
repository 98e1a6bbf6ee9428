package kubeapi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bellows-autoscaler/bellows/sdk"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return clientWith(t, fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL+"/prefix"))
}

func clientWith(t *testing.T, kubeconfig string) *Client {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	client, release := Acquire()
	t.Cleanup(func() { _ = release() })
	return client
}

func list(t *testing.T, client *Client, namespace string) (items []int, err error) {
	err = List(t.Context(), client, Selection{API: "api/v1", Resource: "pods", Namespace: namespace, Labels: "a in (b&c)"}, func(n int) { items = append(items, n) })
	return items, err
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that holds %q", err, words)
	}
}

func TestEveryPageIsRead(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/prefix/api/v1/namespaces/shop/pods" || r.FormValue("labelSelector") != "a in (b&c)" {
			t.Errorf("asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, map[string]string{
			"":  `{"kind":"PodList","metadata":{"continue":"2"},"items":[1,2]}`,
			"2": `{"kind":"PodList","metadata":{"continue":"3"},"items":[]}`,
			"3": `{"kind":"PodList","items":[3]}`,
		}[r.FormValue("continue")])
	})
	if got, err := list(t, client, "shop"); err != nil || !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestABadReplyIsNoEmptyList(t *testing.T) {
	for words, reply := range map[string]struct {
		status int
		body   string
	}{
		"refuses the plugin's login":                {401, ""},
		"may not list pods in the namespace shop":   {403, ""},
		"answered 429 Too Many Requests: slow down": {429, `{"kind":"Status","message":"slow down"}`},
		"answered 502 Bad Gateway":                  {502, "<html>"},
		"redirects elsewhere":                       {307, ""},
		"is unreadable":                             {200, `{"kind":"PodList","items":[1,`},
		"is no list":                                {200, `{}`},
		"more than 32 MiB":                          {200, `"` + strings.Repeat("a", maxPageBytes)},
	} {
		t.Run(words, func(t *testing.T) {
			_, err := list(t, clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/other")
				w.WriteHeader(reply.status)
				_, _ = io.WriteString(w, reply.body)
			}), "shop")
			wantError(t, err, words)
		})
	}
}

func TestARefusalByAServerThatIsStartingIsAnOutage(t *testing.T) {
	for readyz, wantOutage := range map[int]bool{200: false, 404: false, 403: true, 500: true} {
		t.Run(fmt.Sprint(readyz), func(t *testing.T) {
			_, err := list(t, clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/prefix/readyz" {
					w.WriteHeader(readyz)
					return
				}
				w.WriteHeader(http.StatusForbidden)
			}), "shop")
			wantError(t, err, "may not list pods")
			// An error with no class is an outage.
			if classed := reflect.TypeOf(err) == reflect.TypeOf(sdk.Unauthenticated("")); classed == wantOutage {
				t.Errorf("%v is a refused login: %t", err, classed)
			}
		})
	}
}

func TestAServerThatHasJustBecomeReadyIsAskedAgain(t *testing.T) {
	var ready atomic.Bool
	_, err := list(t, clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Swap(true) {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, `{"kind":"PodList","items":[]}`)
	}), "shop")
	if err != nil {
		t.Error(err)
	}
}

func TestOnlyOneNamespaceCanBeNamed(t *testing.T) {
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) })
	for _, namespace := range []string{"", "..", "shop/secrets?"} {
		_, err := list(t, client, namespace)
		wantError(t, err, "is not the name of a namespace")
	}
}

func TestAMissingLoginFailsTheRead(t *testing.T) {
	for words, kubeconfig := range map[string]string{"has no login to Kubernetes": "", "cannot be used": "clusters: 5"} {
		t.Run(words, func(t *testing.T) {
			_, err := list(t, clientWith(t, kubeconfig), "shop")
			wantError(t, err, words)
		})
	}
}
