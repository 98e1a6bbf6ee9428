// Package secrets makes a Bellows plugin for a secret store or a cloud's identities.
//
//	func main() { secrets.Serve("vault", secrets.Store("hashiCorpVault", fetch)) }
//
// The SDK owns the transport, decoding and validation, panics, and keeping
// secrets out of errors and of the log. The core owns caching, renewal and
// retries. Return the errors of package sdk: Invalid, Unauthenticated, NotFound
// and Unsupported. Any other means that the store is down.
package secrets

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/internal/process"
)

// An Offer is one thing that a plugin serves. [Store] and [Provider] make them.
type Offer struct {
	name  string
	store *store
	mint  func(context.Context, MintRequest) (sdk.Credential, error)
}

// A Value is one secret from a store.
type Value struct {
	Secret sdk.Secret
	// Expires is when it stops working, as an issued certificate does. The core
	// fetches it again only as that time nears, together with all that expire with
	// it. Leave it zero for a stored secret, which is fetched every few minutes.
	Expires time.Time
}

// An Identity is the one that the cloud gives the plugin's pod, or another that
// the pod may take on. An empty field means the pod's own. With no Provider, the
// plugin must not use the pod's identity at all.
type Identity struct {
	// Provider is sdk.ProviderAWS, sdk.ProviderAzure or sdk.ProviderGCP.
	Provider string
	// For Azure: identityId, identityTenantId and identityAuthorityHost.
	ClientID, TenantID, AuthorityHost string
	// For AWS: the role to assume, and externalID.
	RoleARN, ExternalID string
}

// A MintRequest asks for a short-lived credential.
type MintRequest struct {
	Identity
	// Scope is the OAuth scope of a token for Azure or Google.
	Scope string
	// Region is where AWS keys will be used. Empty means the pod's own.
	Region string
	// ServiceAccountKey is a Google JSON key to log in with, in place of the pod's identity.
	ServiceAccountKey sdk.Secret
}

// Provider offers the credentials of a podIdentity provider, such as sdk.ProviderAWS.
func Provider(name string, mint func(ctx context.Context, request MintRequest) (sdk.Credential, error)) Offer {
	return Offer{name: name, mint: mint}
}

// Serve is a plugin's whole main function, and does not return. Started by
// Bellows, it serves as a child. With --listen unix://DIR/secrets-NAME.sock it serves as a sidecar.
func Serve(name string, offers ...Offer) {
	service, err := newService(name, offers)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(process.Run(service))
}

// ServeListener serves as --listen does, inside a program that has a main function
// of its own. When ctx ends it finishes the calls in flight and closes the listener.
func ServeListener(ctx context.Context, listener net.Listener, name string, offers ...Offer) error {
	service, err := newService(name, offers)
	if err != nil {
		_ = listener.Close()
		return err
	}
	return process.Serve(ctx, listener, service)
}
