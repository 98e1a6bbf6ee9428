package delegatedauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
)

const (
	maxCached = 8192
	tokenTTL  = 10 * time.Second
	// allowTTL is long, or each sync of an HPA would cost a review. A revoked
	// right still ends at once at the API server, which checks what it passes on.
	allowTTL = 5 * time.Minute
	denyTTL  = time.Second
	// A permission that is in use is reviewed again from this age on, and after a failure every refreshRetry.
	// So it does not expire in the first minutes in which this replica cannot reach the API server.
	refreshAfter, refreshRetry = allowTTL / 2, 15 * time.Second
)

// decision is a cached answer of the API server.
type decision struct {
	allowed bool
	// refreshAt is the Unix time from which a request starts a new review.
	refreshAt atomic.Int64
}

func (a *Auth) reviewToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	key := sha256.Sum256([]byte(token))
	cached, ok := a.tokens.Get(key)
	if !ok {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		review, err := a.cluster.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, false, err
		}
		cached = review.Status
		a.tokens.Add(key, cached, tokenTTL)
	}
	status := cached.(authenticationv1.TokenReviewStatus)
	if !status.Authenticated {
		return nil, false, nil
	}
	caller := &user.DefaultInfo{Name: status.User.Username, UID: status.User.UID, Groups: status.User.Groups, Extra: convertExtra[[]string](status.User.Extra)}
	return &authenticator.Response{User: caller}, true, nil
}

// Authorize returns nil if the cluster allows the caller that access, and otherwise an API status.
func (a *Auth) Authorize(ctx context.Context, caller user.Info, access authorizationv1.ResourceAttributes) error {
	allowed, err := a.reviewAccess(ctx, authorizationv1.SubjectAccessReviewSpec{
		User: caller.GetName(), UID: caller.GetUID(), Groups: caller.GetGroups(),
		Extra:              convertExtra[authorizationv1.ExtraValue](caller.GetExtra()),
		ResourceAttributes: &access,
	})
	switch {
	case err != nil:
		return apierrors.NewInternalError(fmt.Errorf("asking the API server what the caller may do: %w", err))
	case !allowed:
		return apierrors.NewForbidden(schema.GroupResource{Group: access.Group, Resource: access.Resource}, access.Name,
			fmt.Errorf("user %q cannot %s it in the namespace %q", caller.GetName(), access.Verb, access.Namespace))
	}
	return nil
}

func (a *Auth) reviewAccess(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return false, err
	}
	key := sha256.Sum256(text)
	cached, ok := a.decisions.Get(key)
	if !ok {
		return a.decide(ctx, key, spec)
	}
	d, now := cached.(*decision), time.Now()
	if due := d.refreshAt.Load(); now.Unix() >= due && d.refreshAt.CompareAndSwap(due, now.Add(refreshRetry).Unix()) {
		// If this fails, the decision stands until it expires.
		go func() { _, _ = a.decide(context.WithoutCancel(ctx), key, spec) }()
	}
	return d.allowed, nil
}

func (a *Auth) decide(ctx context.Context, key [sha256.Size]byte, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	review, err := a.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	ttl := denyTTL
	if review.Status.Allowed {
		ttl = allowTTL
	}
	d := &decision{allowed: review.Status.Allowed}
	d.refreshAt.Store(time.Now().Add(refreshAfter).Unix())
	a.decisions.Add(key, d, ttl)
	return review.Status.Allowed, nil
}

func convertExtra[To, From ~[]string](from map[string]From) map[string]To {
	to := make(map[string]To, len(from))
	for key, values := range from {
		to[key] = To(values)
	}
	return to
}
