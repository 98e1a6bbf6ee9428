// Package activemq scales on a queue of ActiveMQ Classic or of Artemis. Both are read through Jolokia.
package activemq

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"net/http"
	"net/url"

	"github.com/bellows-autoscaler/bellows/plugins/internal/failover"
	"github.com/bellows-autoscaler/bellows/plugins/internal/httplogin"
	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

// maxReply holds the names of about 50,000 queues.
const maxReply = 4 << 20

var (
	//go:embed classic.md
	classicDoc string
	//go:embed artemis.md
	artemisDoc string
)

// Types are the trigger types that this package defines.
var Types = []sdk.Type{
	sdk.Define("activemq", openClassic, sdk.Doc(classicDoc)),
	sdk.Define("artemis-queue", openArtemis, sdk.Doc(artemisDoc)),
}

// connection holds the keys that both types share.
type connection struct {
	Endpoints  []string `param:"managementEndpoint,optional" doc:"The web console, as host:port or https://host:port. For a broker with standbys, list up to 8. It is required unless the template has a host."`
	BrokerName string   `param:"brokerName,optional" doc:"The broker's name in its configuration. It is required unless the template has it."`
	Origin     string   `param:"corsHeader,optional" doc:"The Origin header, which jolokia-access.xml must allow. The default is http:// and the endpoint."`
	UnsafeSSL  bool     `param:"unsafeSsl" doc:"Accepts any server certificate."`
	httplogin.Transport
}

// settings are a trigger's keys, in terms that fit both types.
type settings struct {
	connection
	template string
	// names holds the values of the product's name keys.
	names              map[string]string
	username           string
	password           sdk.Secret
	target, activation float64
}

func open(p *product, s settings) (sdk.Scaler, error) {
	auth, loginErr := httplogin.Of(s.username, s.password, s.PEM)
	query, templateErr := p.parseTemplate(s)
	if err := errors.Join(templateErr, loginErr, httpsource.Headers{"Origin": s.Origin}.Check("corsHeader")); err != nil {
		return sdk.Scaler{}, err
	}
	setOrigin := func(request *http.Request) error {
		request.Header.Set("Origin", cmp.Or(s.Origin, (&url.URL{Scheme: "http", Host: request.URL.Host}).String()))
		return nil
	}
	brokers, err := failover.New("managementEndpoint", query.agents, httpsource.Options{Auth: auth, Sign: setOrigin, SkipVerify: s.UnsafeSSL, MaxBody: maxReply})
	if err != nil {
		return sdk.Scaler{}, err
	}
	queue := newQueue(p, query, s.activation)
	return sdk.Scaler{
		Metric: p.metricPrefix + query.queueName, Target: s.target, CountsInFlight: queue.splits,
		Read:  func(ctx context.Context) (sdk.Reading, error) { return failover.Read(ctx, brokers, queue.read) },
		Close: brokers.Close, Hosts: brokers.Hosts(), Timeout: s.Timeout,
	}, nil
}
