package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bellows-autoscaler/bellows/sdk"
)

const maxStatusBytes = 64 << 10

// A request is one GET within a namespace.
type request struct {
	// verb and what describe the request in errors.
	verb, what string
	// name is empty for a collection.
	api, namespace, resource, name string
	query                          url.Values
	// as, if set, is the kind of meta.k8s.io/v1 to ask for in place of the whole object.
	as string
}

// send returns the reply, whatever its status. An API server that has just started
// refuses every request until it has loaded its roles, and that is an outage.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	response, err := c.sendOnce(ctx, r)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	_ = response.Body.Close()
	if c.starting(ctx) {
		return nil, fmt.Errorf("the API server is not ready, and may not have loaded its roles yet; if this lasts, %w", r.forbidden())
	}
	return c.sendOnce(ctx, r) // it may have become ready only since
}

// starting reports whether the API server fails its readiness check, or refuses even that, which its roles allow to everybody.
func (c *Client) starting(ctx context.Context) bool {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.JoinPath("readyz").String(), nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(get)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusInternalServerError
}

func (c *Client) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	// An empty namespace would mean every namespace, and one with slashes any path.
	if len(validation.IsDNS1123Label(r.namespace)) > 0 {
		return nil, sdk.Invalid("", "%q is not the name of a namespace", r.namespace)
	}
	if c.err != nil {
		return nil, c.err
	}
	address := c.server.JoinPath(r.api, "namespaces", r.namespace, r.resource, r.name)
	address.RawQuery = r.query.Encode()
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	get.Header.Set("Accept", "application/json")
	if r.as != "" {
		get.Header.Set("Accept", "application/json;as="+r.as+";g=meta.k8s.io;v=v1,application/json")
	}
	response, err := c.http.Do(get)
	if err != nil {
		return nil, fmt.Errorf("cannot %s %s: %w; check that Kubernetes' API server is up", r.verb, r.what, errors.Unwrap(err))
	}
	return response, nil
}

// refusal explains a reply whose status is not 200.
func (r request) refusal(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return sdk.Unauthenticated("Kubernetes refuses the plugin's login; check its token or kubeconfig")
	case http.StatusForbidden:
		return sdk.Unauthenticated("%w", r.forbidden())
	}
	var status struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxStatusBytes)).Decode(&status) // a proxy's reply has no message
	return fmt.Errorf("cannot %s %s: the API server answered %s", r.verb, r.what, strings.TrimSuffix(response.Status+": "+status.Message, ": "))
}

func (r request) forbidden() error {
	return fmt.Errorf("the plugin may not %s %s; grant that to its service account, which for a child is Bellows' own", r.verb, r.what)
}
