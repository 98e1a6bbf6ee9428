package httpsource_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

func oauth(tokenURL string) httpsource.Options {
	return httpsource.Options{Auth: httpsource.Auth{
		Modes: []string{"oauth"}, TokenURL: tokenURL, ClientID: "app", ClientSecret: secret, Scopes: []string{"a", "b"}, EndpointParams: "audience=metrics",
	}}
}

func TestOneTokenServesAllTriggersUntilItIsRefused(t *testing.T) {
	var issued, revoked atomic.Int64
	tokenURL := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if id, password, _ := r.BasicAuth(); id != "app" || password != secret.Reveal() || r.FormValue("scope") != "a b" || r.FormValue("audience") != "metrics" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"s3cr3t-token-%d","expires_in":3600}`, issued.Add(1))
	})
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if login := r.Header.Get("Authorization"); login != fmt.Sprint("Bearer s3cr3t-token-", revoked.Load()+1) {
			http.Error(w, "refused "+login, http.StatusUnauthorized)
		}
	})
	first, second := open(t, source, oauth(tokenURL)), open(t, source+"/other", oauth(tokenURL))
	for _, client := range []*httpsource.Client{first, second, first} {
		_, err := get(t, client)
		must(t, err)
	}

	revoked.Add(1)
	_, err := get(t, first)
	wantError(t, err, "401 Unauthorized (refused Bearer [redacted])")
	_, err = get(t, second)
	must(t, err)
	if issued.Load() != 2 {
		t.Errorf("%d tokens were issued, want 2", issued.Load())
	}
	if want := []string{strings.TrimPrefix(source, "http://"), strings.TrimPrefix(tokenURL, "http://")}; !slices.Equal(first.Hosts(), want) {
		t.Errorf("got the hosts %q, want %q", first.Hosts(), want)
	}
}

func TestTokenFailures(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) {
		t.Error("a request went on without a token, or followed a redirect")
	})
	for says, handler := range map[string]http.HandlerFunc{
		"answered 401 invalid_client bad [redacted]; check oauthTokenURI": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, `{"error":"invalid_client","error_description":"bad s3cr3t-value"}`)
		},
		"answered 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"get an OAuth token": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
	} {
		_, err := get(t, open(t, elsewhere, oauth(serve(t, handler))))
		wantError(t, err, says)
	}
}
