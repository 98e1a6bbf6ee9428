// Package solace scales on a queue or on the direct messages of a Solace event broker, which it reads through SEMP.
package solace

import (
	_ "embed"
	"errors"
	"net/url"

	"github.com/bellows-autoscaler/bellows/plugins/internal/failover"
	"github.com/bellows-autoscaler/bellows/plugins/internal/httplogin"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

const maxReply = 8 << 20

var (
	//go:embed queue.md
	queueDoc string
	//go:embed direct.md
	directDoc string
)

// Types are the trigger types that this package defines.
var Types = []sdk.Type{
	sdk.Define("solace-event-queue", openQueue, sdk.Doc(queueDoc)),
	sdk.Define("solace-direct-messaging", openDirect, sdk.Doc(directDoc)),
}

// connection holds the keys that both types share.
type connection struct {
	URLs      []string `param:"solaceSempBaseURL" doc:"The broker's SEMP address, without /SEMP. For a broker with standbys, list up to 8."`
	VPN       string   `param:"messageVpn" doc:"The Message VPN."`
	UnsafeSSL bool     `param:"unsafeSSL" alias:"unsafeSsl" doc:"Accepts any server certificate."`
	httplogin.Transport

	addresses []*url.URL
}

// Validate parses the addresses.
func (c *connection) Validate() error {
	var errs []error
	c.addresses = make([]*url.URL, len(c.URLs))
	for i, text := range c.URLs {
		address, err := httpsource.ParseURL("solaceSempBaseURL", text)
		c.addresses[i], errs = address, append(errs, err)
	}
	return errors.Join(errs...)
}

func (c *connection) brokers(username string, password sdk.Secret) (*failover.Group, error) {
	auth, err := httplogin.Of(username, password, c.PEM)
	if err != nil {
		return nil, err
	}
	return failover.New("solaceSempBaseURL", c.addresses, httpsource.Options{Auth: auth, SkipVerify: c.UnsafeSSL, MaxBody: maxReply})
}

// withTargets returns the metrics that have a target, and the position of each among all.
func withTargets(all ...sdk.Metric) (metrics []sdk.Metric, positions []int) {
	for i, metric := range all {
		if metric.Target > 0 {
			metrics, positions = append(metrics, metric), append(positions, i)
		}
	}
	return metrics, positions
}
