package clouds

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A Grant is what a token stands for.
type Grant struct {
	// Principal is an Azure client ID or a Google account.
	Principal string
	// Scope is an Azure resource, or Google's scopes with spaces between them.
	Scope   string
	Expires time.Time
}

// An issuer remembers the tokens of one cloud.
type issuer struct {
	mu       sync.Mutex
	lifetime time.Duration
	grants   map[string]Grant
}

// SetLifetime changes how long new tokens last, from an hour. It counts in whole seconds.
func (i *issuer) SetLifetime(lifetime time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.lifetime = lifetime
}

// Issued counts the tokens given out.
func (i *issuer) Issued() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return len(i.grants)
}

// Grant finds a token that has not expired.
func (i *issuer) Grant(token string) (Grant, bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	grant := i.grants[token]
	return grant, time.Now().Before(grant.Expires)
}

// Token issues one with no login.
func (i *issuer) Token(principal, scope string) string {
	token, _ := i.issue(principal, scope)
	return token
}

func (i *issuer) issue(principal, scope string) (token string, lifetime time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.grants == nil {
		i.grants = map[string]Grant{}
	}
	if lifetime = i.lifetime; lifetime == 0 {
		lifetime = time.Hour
	}
	token = "token-" + rand.Text()
	i.grants[token] = Grant{principal, scope, time.Now().Add(lifetime)}
	return token, lifetime
}

// replyWithToken is OAuth's answer, which all the token endpoints share.
func (i *issuer) replyWithToken(w http.ResponseWriter, principal, scope string) {
	token, lifetime := i.issue(principal, scope)
	reply(w, http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": int(lifetime.Seconds())})
}

func bearer(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}
