package sdk

import (
	"unique"

	"github.com/bellows-autoscaler/bellows/sdk/internal/redact"
)

// A Secret is a parameter that must not be shown. Printing or logging it, or a
// struct that holds it, hides its value. Secrets compare with ==, so they can
// be part of a [Pool] key. The zero Secret is empty.
type Secret struct {
	// A handle prints as an address, even where fmt cannot call String.
	value unique.Handle[string]
}

// NewSecret returns a Secret that holds value.
func NewSecret(value string) Secret {
	if value == "" {
		return Secret{}
	}
	return Secret{unique.Make(value)}
}

// Reveal returns the value.
func (s Secret) Reveal() string {
	if !s.IsSet() {
		return ""
	}
	return s.value.Value()
}

// IsSet reports whether there is a value.
func (s Secret) IsSet() bool { return s != Secret{} }

// String returns a placeholder.
func (Secret) String() string { return redact.Mask }

// UnmarshalText sets the value.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = NewSecret(string(text))
	return nil
}
