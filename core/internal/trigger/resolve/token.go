package resolve

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/apierror"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
)

const (
	// tokenLifetime is what is asked for. A token is renewed half-way through
	// the lifetime that it really got.
	tokenLifetime = time.Hour
	// mintRetry spaces requests while there is no valid token, and renewRetry
	// while the old one is still valid.
	mintRetry  = 2 * time.Second
	renewRetry = 30 * time.Second
)

func serviceAccount(namespace, name string) object {
	return coreObject("ServiceAccount", "serviceaccounts", namespace, name)
}

// boundToken returns a token of a ServiceAccount, and when to ask again.
func (p *resolution) boundToken(ctx context.Context, in scope, name string) (string, time.Time, error) {
	if p.inspecting {
		return "", time.Time{}, errOnlyInCore
	}
	account := serviceAccount(in.namespace, name)
	found, err := p.account(ctx, account)
	if err == nil {
		err = p.guardOwnToken(ctx, in, name)
	}
	if err != nil {
		return "", time.Time{}, err
	}
	return p.tokens.Use(accountKey{account, found.uid}, tokenLifetime).get(ctx, p.options.Client, account)
}

// accountKey has the UID because a token becomes invalid when its ServiceAccount
// is deleted, even if another takes the name.
type accountKey struct {
	object
	uid types.UID
}

// token is the current token of one ServiceAccount, shared by all its users.
type token struct {
	mu      sync.Mutex
	value   string
	expires time.Time
	renewAt time.Time
	// err is why there is no valid value.
	err error
}

func (t *token) get(ctx context.Context, client clientset.Interface, account object) (string, time.Time, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !time.Now().Before(t.renewAt) {
		t.renew(ctx, client, account)
	}
	return t.value, t.renewAt, t.err
}

func (t *token) renew(ctx context.Context, client clientset.Interface, account object) {
	value, lifetime, err := mint(ctx, client, account)
	now := time.Now()
	switch {
	case err == nil:
		t.value, t.err = value, nil
		t.expires, t.renewAt = now.Add(lifetime), now.Add(max(lifetime/2, mintRetry))
	case now.Before(t.expires):
		slog.Warn("cannot renew a ServiceAccount token, so the old one stays in use", "expires", t.expires, "error", err)
		t.renewAt = now.Add(min(renewRetry, t.expires.Sub(now)))
	default:
		t.value, t.err, t.renewAt = "", err, now.Add(mintRetry)
	}
}

func mint(ctx context.Context, client clientset.Interface, account object) (string, time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	reply, err := client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return "", 0, failure.Errorf(failure.Config, "Bellows may not request a token for %s; grant its ServiceAccount create on serviceaccounts/token for that name", account)
	}
	if err != nil {
		return "", 0, fmt.Errorf("cannot get a token for %s: %w", account, apierror.Mark(err))
	}
	// The server may grant less than was asked. An expiry in the past says only that our clocks differ.
	lifetime := tokenLifetime
	if left := time.Until(reply.Status.ExpirationTimestamp.Time); left > 0 {
		lifetime = min(lifetime, left)
	}
	return reply.Status.Token, lifetime, nil
}
