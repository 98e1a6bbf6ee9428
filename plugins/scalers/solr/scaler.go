// Package solr scales on the number of documents that match a Solr query.
package solr

import (
	"context"
	_ "embed"
	"errors"
	"net/url"

	"github.com/bellows-autoscaler/bellows/plugins/internal/httplogin"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

//go:embed doc.md
var doc string

// Types are the trigger types that this package defines.
var Types = []sdk.Type{sdk.Define("solr", open, sdk.Doc(doc))}

type config struct {
	Host       string     `param:"host" doc:"The server's base URL, without /solr."`
	Collection string     `param:"collection" doc:"The collection, alias or core."`
	Query      string     `param:"query" default:"*:*" doc:"The query, which is sent as the parameter q."`
	Target     float64    `param:"targetQueryValue,target" doc:"The documents that one replica handles."`
	Activation float64    `param:"activationTargetQueryValue" default:"0" doc:"The trigger is active above this count."`
	Username   string     `param:"username,optional" from:"auth,metadata" doc:"The user for a basic login."`
	Password   sdk.Secret `param:"password,optional" from:"auth,metadata" doc:"The user's password."`
	UnsafeSSL  bool       `param:"unsafeSsl" doc:"Accepts any server certificate."`
	httplogin.Transport

	options httpsource.Options
}

func (c *config) Validate() error {
	address, addressErr := httpsource.ParseURL("host", c.Host)
	auth, loginErr := httplogin.Of(c.Username, c.Password, c.PEM)
	c.options = httpsource.Options{URL: address, Auth: auth, SkipVerify: c.UnsafeSSL}
	return errors.Join(addressErr, loginErr)
}

func open(_ context.Context, c config) (sdk.Scaler, error) {
	client, err := httpsource.New(c.options)
	if err != nil {
		return sdk.Scaler{}, err
	}
	path := "solr/" + url.PathEscape(c.Collection) + "/select"
	read := func(ctx context.Context) (sdk.Reading, error) { return count(ctx, client, path, c.Query, c.Activation) }
	return sdk.Scaler{Metric: "solr", Target: c.Target, Read: read, Close: client.Close, Hosts: client.Hosts(), Timeout: c.Timeout}, nil
}
