package sdk

import (
	"fmt"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk/internal/fault"
)

// Invalid says that the trigger is wrong, or that the source rejects what it
// asks. The message follows the parameter's name, which may be empty, and a colon.
//
// Users read every error in their object's conditions, so name the cause and
// the cure. These constructors format as [fmt.Errorf] does, and their errors
// may be wrapped. Any other error from a read means that the source is down.
func Invalid(parameter, format string, args ...any) error {
	return &fault.Fault{Code: codes.InvalidArgument, Parameter: parameter, Cause: fmt.Errorf(format, args...)}
}

// Unauthenticated says that the source refuses the login, or that the login lacks a right.
func Unauthenticated(format string, args ...any) error {
	return fault.Errorf(codes.Unauthenticated, format, args...)
}

// NotFound says that what the trigger names, such as a queue, is not in the source.
func NotFound(format string, args ...any) error {
	return fault.Errorf(codes.NotFound, format, args...)
}

// NoData says that the source answered, but has no value to give. It is a failed read, and not 0.
func NoData(format string, args ...any) error {
	return fault.Errorf(codes.FailedPrecondition, format, args...)
}

// Unsupported says that the trigger asks for something that this scaler cannot do, such as a kind of login.
func Unsupported(format string, args ...any) error {
	return fault.Errorf(codes.Unimplemented, format, args...)
}
