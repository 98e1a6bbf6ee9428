package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	pageSize     = "250"
	maxPageBytes = 32 << 20
)

// A Selection names objects of one namespace.
type Selection struct {
	// API is the path of a group and version, such as "api/v1", and Resource a plural such as "pods".
	API, Resource, Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// MetadataOnly spares the server from sending the rest.
	MetadataOnly bool
}

type page[T any] struct {
	Kind     string
	Metadata struct{ Continue string }
	Items    []T
}

// List calls each for every selected object, decoded from JSON. All pages are of one moment.
func List[T any](ctx context.Context, c *Client, s Selection, each func(T)) error {
	for next := ""; ; {
		p, err := fetch[T](ctx, c, s, next)
		if err != nil {
			return err
		}
		for _, item := range p.Items {
			each(item)
		}
		if next = p.Metadata.Continue; next == "" {
			return nil
		}
	}
}

func fetch[T any](ctx context.Context, c *Client, s Selection, next string) (p page[T], err error) {
	r := request{
		verb: "list", what: s.Resource + " in the namespace " + s.Namespace,
		api: s.API, namespace: s.Namespace, resource: s.Resource,
		query: url.Values{"labelSelector": {s.Labels}, "fieldSelector": {s.Fields}, "limit": {pageSize}, "continue": {next}},
	}
	if s.MetadataOnly {
		r.as = "PartialObjectMetadataList"
	}
	response, err := c.send(ctx, r)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return p, r.refusal(response)
	}
	body := &io.LimitedReader{R: response.Body, N: maxPageBytes}
	switch err := json.NewDecoder(body).Decode(&p); {
	case err != nil && body.N == 0:
		return p, fmt.Errorf("cannot list %s: %s of them take more than %d MiB; select fewer", r.what, pageSize, maxPageBytes>>20)
	case err != nil:
		return p, fmt.Errorf("cannot list %s: the API server's reply is unreadable: %w", r.what, err)
	case !strings.HasSuffix(p.Kind, "List"):
		return p, fmt.Errorf("cannot list %s: the reply of %s is no list; check that it is Kubernetes' API server", r.what, c.server.Host)
	}
	return p, nil
}
