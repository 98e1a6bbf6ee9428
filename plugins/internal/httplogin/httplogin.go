// Package httplogin makes the login of an HTTP source whose trigger has no authModes.
package httplogin

import (
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
	"github.com/bellows-autoscaler/bellows/sdk/tlsconfig"
)

// Transport holds the keys for reaching such a source. The key that turns off the check of its
// certificate is not among them, since KEDA's types spell it differently.
type Transport struct {
	Timeout time.Duration `param:"timeout,optional" doc:"The deadline for each read, in place of 3 seconds."`
	tlsconfig.PEM
}

// Of returns a login that sends what is given: a basic login, a client certificate, both or neither.
func Of(username string, password sdk.Secret, pem tlsconfig.PEM) (httpsource.Auth, error) {
	auth := httpsource.Auth{Username: username, Password: password, PEM: pem}
	switch {
	case username != "":
		auth.Modes = append(auth.Modes, "basic")
	case password.IsSet():
		return auth, sdk.Invalid("username", "is required with password")
	}
	if pem.Cert != "" || pem.Key.IsSet() {
		auth.Modes = append(auth.Modes, "tls")
	}
	return auth, auth.Validate()
}
