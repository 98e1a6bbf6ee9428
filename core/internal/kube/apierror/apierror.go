// Package apierror tells a refusal by the API server from an error that may pass by itself.
package apierror

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
)

// IsRefusal reports whether the API server turned a request down for what it asks.
func IsRefusal(err error) bool {
	code := statusCode(err)
	return code >= http.StatusBadRequest && code != http.StatusConflict && !isTransientCode(code)
}

// MayBeStored reports whether a write that failed may have been stored all the same, as when its answer was lost.
func MayBeStored(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); err == nil || (ok && op.Op == "dial") {
		return false
	}
	return !errors.Is(err, leaderelection.ErrNotLeading) && !IsRefusal(err) && !apierrors.IsTooManyRequests(err) && !apierrors.IsConflict(err)
}

// IsTransient reports whether a request to the API server failed for a reason
// that says nothing of the object: the server was unreachable, slow or overloaded.
// Use it only on the error of such a request, since any network error counts.
func IsTransient(err error) bool {
	if IsMarkedTransient(err) || statusCode(err) != 0 {
		return IsMarkedTransient(err)
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, context.Canceled) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Mark takes the error of a request to the API server. If that may pass by itself,
// as the lack of any answer may, it marks it for IsMarkedTransient.
func Mark(err error) error {
	if code := statusCode(err); err != nil && (code == 0 || isTransientCode(code)) && !failure.ClassOf(err).NeedsPerson() {
		return transient{err}
	}
	return err
}

// IsMarkedTransient is IsTransient for an error that may also come from another server.
func IsMarkedTransient(err error) bool {
	_, marked := errors.AsType[transient](err)
	return marked || isTransientCode(statusCode(err))
}

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

func isTransientCode(code int32) bool {
	return code >= http.StatusInternalServerError || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
}

// statusCode is 0 if the API server did not answer.
func statusCode(err error) int32 {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code
	}
	return 0
}
