package sdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/sdk/internal/redact"
)

// Invalid says that the trigger is wrong, or that the source rejects what it
// asks. The message follows the parameter's name, which may be empty, and a colon.
//
// Users read every error in their object's conditions, so name the cause and
// the cure. These constructors format as [fmt.Errorf] does, and their errors
// may be wrapped. Any other error from a read means that the source is down.
func Invalid(parameter, format string, args ...any) error {
	return &fault{codes.InvalidArgument, parameter, fmt.Errorf(format, args...)}
}

// Unauthenticated says that the source refuses the login, or that the login lacks a right.
func Unauthenticated(format string, args ...any) error {
	return faultf(codes.Unauthenticated, format, args...)
}

// NotFound says that what the trigger names, such as a queue, is not in the source.
func NotFound(format string, args ...any) error {
	return faultf(codes.NotFound, format, args...)
}

// NoData says that the source answered, but has no value to give. It is a failed read, and not 0.
func NoData(format string, args ...any) error {
	return faultf(codes.FailedPrecondition, format, args...)
}

// Unsupported says that the trigger asks for something that this scaler cannot do, such as a kind of login.
func Unsupported(format string, args ...any) error {
	return faultf(codes.Unimplemented, format, args...)
}

type fault struct {
	code      codes.Code
	parameter string
	cause     error
}

func faultf(code codes.Code, format string, args ...any) error {
	return &fault{code: code, cause: fmt.Errorf(format, args...)}
}

func (f *fault) Unwrap() error { return f.cause }

func (f *fault) Error() string {
	if f.parameter == "" {
		return f.cause.Error()
	}
	return f.parameter + ": " + f.cause.Error()
}

func codeOf(err error) codes.Code {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.code
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return codes.DeadlineExceeded
	case errors.Is(err, context.Canceled):
		return codes.Canceled
	}
	return codes.Unavailable
}

// faultsOf splits joined errors. One that has no class is taken for a mistake in the trigger.
func faultsOf(err error) []*fault {
	switch e := err.(type) { //nolint:errorlint // only the outermost layer is taken apart
	case nil:
		return nil
	case *fault:
		return []*fault{e}
	case interface{ Unwrap() []error }:
		var all []*fault
		for _, part := range e.Unwrap() {
			all = append(all, faultsOf(part)...)
		}
		return all
	}
	if f, ok := errors.AsType[*fault](err); ok {
		return []*fault{{code: f.code, cause: err}}
	}
	return []*fault{{code: codes.InvalidArgument, cause: err}}
}

// refusal is every reason why a trigger cannot be opened.
type refusal []*fault

func (r refusal) Error() string {
	messages := make([]string, len(r))
	for i, f := range r {
		messages[i] = f.Error()
	}
	return strings.ReplaceAll(strings.Join(messages, ". "), "?. ", "? ")
}

// code puts what is not supported first, since correcting the rest would not help.
func (r refusal) code() codes.Code {
	for _, f := range r {
		if f.code != codes.InvalidArgument {
			return f.code
		}
	}
	return codes.InvalidArgument
}

// localPort is the start of "10.0.0.1:54321->10.0.0.2:9090" in a network error. It
// differs at each attempt, and each new message is a write to the object's status.
var localPort = regexp.MustCompile(`[\da-f.:\[\]]+:\d+->`)

// statusOf is the one way for an error to leave the plugin.
func statusOf(err error, secrets *redact.Redactor) error {
	code := codeOf(err)
	faults, refused := errors.AsType[refusal](err)
	if refused {
		code = faults.code()
	} else if f, ok := errors.AsType[*fault](err); ok {
		faults = refusal{f}
	}
	result := status.New(code, presentable(localPort.ReplaceAllString(err.Error(), ""), secrets))
	if code != codes.InvalidArgument {
		return result.Err()
	}
	details := &scalerv1.InvalidParameters{}
	for _, f := range faults {
		details.Problems = append(details.Problems, &scalerv1.Problem{Parameter: f.parameter, Message: presentable(f.cause.Error(), secrets)})
	}
	if detailed, err := result.WithDetails(details); err == nil {
		result = detailed
	}
	return result.Err()
}

// maxTextBytes bounds each text that is sent for people to read.
const maxTextBytes = 2048

// presentable redacts before it shortens, or a cut could leave half of a secret.
func presentable(text string, secrets *redact.Redactor) string {
	if text == "" {
		return ""
	}
	if text = secrets.Text(text); len(text) > maxTextBytes {
		text = text[:maxTextBytes] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
