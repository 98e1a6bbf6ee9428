// Package failure classifies an error once, by who must act. The class picks
// the condition reason, the event and the pace of retries.
package failure

import (
	"errors"
	"fmt"
)

// Class says what it takes for a failure to end.
type Class int

const (
	// Unavailable ends by waiting: a source, a plugin or the API server is down, slow or incoherent.
	Unavailable Class = iota
	// NoData ends when the source has something to report.
	NoData
	// Config ends when the user corrects the object.
	Config
	// Unsupported ends when the user installs a plugin or stops using a feature.
	Unsupported
	// Missing ends when something that the object names is created: a Secret, a key, a queue.
	Missing
	// Login ends when the source accepts the credentials.
	Login
)

// NeedsPerson reports whether retrying alone is unlikely to help.
func (c Class) NeedsPerson() bool { return c != Unavailable && c != NoData }

type classified struct {
	class Class
	error
}

func (e classified) Unwrap() error { return e.error }

// Errorf is fmt.Errorf with a class. The text reaches users: it names the
// cause and the cure, and no secret.
func Errorf(class Class, format string, args ...any) error {
	return classified{class, fmt.Errorf(format, args...)}
}

// ClassOf returns the outermost class in err's chain, or Unavailable if it has none.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[classified](err); ok {
		return e.class
	}
	return Unavailable
}
