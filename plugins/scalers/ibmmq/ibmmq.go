// Package ibmmq scales on the depth of IBM MQ queues, which it reads through the administrative REST API.
package ibmmq

import (
	"context"
	_ "embed"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/plugins/internal/httplogin"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

const (
	maxNames = 100
	// parallelRequests is low, since a queue manager has one command server.
	parallelRequests = 4
	// maxReply holds about 20,000 queues.
	maxReply = 4 << 20
)

//go:embed doc.md
var doc string

// Types are the trigger types that this package defines.
var Types = []sdk.Type{sdk.Define("ibmmq", open, sdk.Doc(doc))}

// validName is MQ's rule for a name or a generic name. The server turns
// the request into an MQSC command, to which any other text could add.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Za-z0-9._/%]{1,48}\*?|\*)$`) })

type config struct {
	Host       string     `param:"host" doc:"The queue manager's MQSC resource, such as https://mq:9443/ibmmq/rest/v2/admin/action/qmgr/QM1/mqsc."`
	Names      []string   `param:"queueName" alias:"queueNames" doc:"The local queues to measure, 100 names at most. A name that ends in * stands for each queue that starts so."`
	Operation  string     `param:"operation" enum:"max,avg,sum" default:"max" doc:"How the depths of several queues combine."`
	Target     float64    `param:"queueDepth,target" default:"20" doc:"The depth that one replica handles."`
	Activation float64    `param:"activationQueueDepth" default:"0" doc:"The trigger is active above this depth."`
	Username   string     `param:"username,optional" alias:"ADMIN_USER" from:"auth,env,metadata" doc:"The user of the REST API. It is required unless there is a client certificate."`
	Password   sdk.Secret `param:"password,optional" alias:"ADMIN_PASSWORD" from:"auth,env,metadata" doc:"The user's password, or API key on IBM Cloud."`
	UnsafeSSL  bool       `param:"unsafeSsl" doc:"Accepts any server certificate."`
	httplogin.Transport

	endpoint *url.URL
	auth     httpsource.Auth
}

func (c *config) Validate() error {
	var hostErr, loginErr error
	c.endpoint, hostErr = httpsource.ParseURL("host", c.Host)
	c.auth, loginErr = httplogin.Of(c.Username, c.Password, c.PEM)
	if loginErr == nil && len(c.auth.Modes) == 0 {
		loginErr = sdk.Invalid("username", "is required; set it and password, or cert and key, in a TriggerAuthentication")
	}
	errs := []error{hostErr, loginErr}
	if len(c.Names) > maxNames {
		errs = append(errs, sdk.Invalid("queueName", "has %d names, and %d are allowed; use a name that ends in *", len(c.Names), maxNames))
	}
	for _, name := range c.Names {
		if !validName().MatchString(name) {
			errs = append(errs, sdk.Invalid("queueName", "%q is not a queue's name; use up to 48 letters, digits and . _ / %%, with * only at the end", name))
		}
	}
	return errors.Join(errs...)
}

func open(_ context.Context, c config) (sdk.Scaler, error) {
	client, err := httpsource.New(httpsource.Options{URL: c.endpoint, Auth: c.auth, SkipVerify: c.UnsafeSSL, MaxBody: maxReply})
	if err != nil {
		return sdk.Scaler{}, err
	}
	read := func(ctx context.Context) (sdk.Reading, error) {
		depths, err := readDepths(ctx, client, c.Names)
		if err != nil {
			return sdk.Reading{}, err
		}
		return reading.Of(combine(c.Operation, depths), c.Activation), nil
	}
	return sdk.Scaler{Metric: "ibmmq-" + c.Names[0], Target: c.Target, Read: read, Close: client.Close, Hosts: client.Hosts(), Timeout: c.Timeout}, nil
}

// readDepths returns depths by queue, so that a queue which two names match counts once.
func readDepths(ctx context.Context, client *httpsource.Client, names []string) (map[string]float64, error) {
	found, failures := make([]map[string]float64, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, name := range names {
		group.Go(func() error {
			found[i], failures[i] = display(ctx, client, name)
			return nil
		})
	}
	_ = group.Wait() // failures are reported in the order of the names, so that the message does not vary
	depths := map[string]float64{}
	for i := range names {
		if failures[i] != nil {
			return nil, failures[i]
		}
		maps.Copy(depths, found[i])
	}
	return depths, nil
}

func combine(operation string, depths map[string]float64) float64 {
	var sum, deepest float64
	for _, depth := range depths {
		sum, deepest = sum+depth, max(deepest, depth)
	}
	switch operation {
	case "sum":
		return sum
	case "avg":
		return sum / float64(len(depths))
	}
	return deepest
}
