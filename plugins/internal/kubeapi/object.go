package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bellows-autoscaler/bellows/sdk"
)

// maxObjectBytes holds the largest ConfigMap, even if JSON escapes each of its bytes.
const maxObjectBytes = 8 << 20

// An Object names one object of a namespace. API and Resource are as in a [Selection].
type Object struct {
	API, Resource, Kind, Namespace, Name string
}

func (o Object) String() string {
	return fmt.Sprintf("%s %q in the namespace %s", o.Kind, o.Name, o.Namespace)
}

func (o Object) request(verb string) (request, error) {
	// A name with slashes could lead to another namespace, and one with commas to another selector.
	if len(validation.IsDNS1123Subdomain(o.Name)) > 0 {
		return request{}, sdk.Invalid("", "%.253q cannot be the name of a %s", o.Name, o.Kind)
	}
	return request{verb: verb, what: o.String(), api: o.API, namespace: o.Namespace, resource: o.Resource}, nil
}

// Get returns the object, decoded from JSON. No error quotes it, since it may be a Secret.
func Get[T any](ctx context.Context, c *Client, o Object) (object T, err error) {
	r, err := o.request("get")
	if err != nil {
		return object, err
	}
	r.name = o.Name
	response, err := c.send(ctx, r)
	if err != nil {
		return object, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return object, sdk.NotFound("there is no %s; create it, or correct the name", o)
	case response.StatusCode != http.StatusOK:
		return object, r.refusal(response)
	case json.NewDecoder(io.LimitReader(response.Body, maxObjectBytes)).Decode(&object) != nil:
		return object, fmt.Errorf("cannot get %s: the API server's reply broke off, is not JSON, or is over %d MiB", o, maxObjectBytes>>20)
	}
	return object, nil
}

// Watch calls changed once it has subscribed, and then whenever the object is created, changed or
// deleted. It asks for metadata only. It returns when ctx ends or the API server ends the watch.
func Watch(ctx context.Context, c *Client, o Object, changed func()) error {
	r, err := o.request("watch")
	if err != nil {
		return err
	}
	// Version 0 starts from the server's cache. That may be behind, but every later change follows.
	r.query = url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=" + o.Name}, "resourceVersion": {"0"}}
	r.as = "PartialObjectMetadata"
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusForbidden: // The core tries an unsupported watch only once a minute.
		return sdk.Unsupported("%w", r.refusal(response))
	case response.StatusCode != http.StatusOK:
		return r.refusal(response)
	}
	body := &io.LimitedReader{R: response.Body}
	for events := json.NewDecoder(body); ; {
		changed()
		body.N = maxObjectBytes
		var event struct{ Type string }
		if events.Decode(&event) != nil || event.Type == "ERROR" {
			return fmt.Errorf("the watch of %s has ended", o)
		}
	}
}
