package gcpmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/plugins/internal/gcpclient"
	"github.com/bellows-autoscaler/bellows/sdk"
)

type pubSubConfig struct {
	Subscription string        `param:"subscriptionName,optional" from:"metadata,env" doc:"The subscription: its ID, or projects/PROJECT/subscriptions/ID. Give this or topicName."`
	Topic        string        `param:"topicName,optional" from:"metadata,env" doc:"The topic: its ID, or projects/PROJECT/topics/ID."`
	Mode         string        `param:"mode" default:"SubscriptionSize" doc:"The metric's name in PascalCase, such as OldestUnackedMessageAge. The default is the number of unacknowledged messages."`
	Target       float64       `param:"value,target" default:"10" doc:"The metric's value for one replica."`
	Activation   float64       `param:"activationValue" default:"0" doc:"The trigger is active above this value."`
	Aggregation  *aggregation  `param:"aggregation" doc:"For a metric whose values are distributions: count, sum, mean, median, variance, stddev, or percentile0 to percentile100."`
	Horizon      time.Duration `param:"timeHorizon,optional" doc:"How far back to look for the newest point. It is at least 5m, or 8m with aggregation, and at most six weeks."`
	noSeries
	Size string `param:"subscriptionSize" refuse:"KEDA 2.20 removed it; give the number as value"`
	gcpclient.Params

	// kind is "subscription" or "topic". The project is empty for the login's own.
	kind, project, id, metric string
}

var (
	resourcePath = regexp.MustCompile(`(?:^|/)projects/([^/]+)/(?:subscriptions|topics)/([^/]+)$`)
	resourceID   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w.~+%-]{2,254}$`) })
	modeName     = regexp.MustCompile(`^[A-Za-z][\w/]*$`)
	wordStart    = regexp.MustCompile(`([a-z0-9])([A-Z])`)

	// backlogMetrics are gauges that an idle subscription reports as 0, so a gap in one does not show that the work is done.
	backlogMetrics = []string{
		"num_undelivered_messages", "num_unacked_messages_by_region", "backlog_bytes", "unacked_bytes_by_region",
		"oldest_unacked_message_age", "oldest_unacked_message_age_by_region",
	}
)

func (c *pubSubConfig) Validate() error {
	errs := []error{c.parseName(), c.parseMode()}
	if c.Horizon > maxWindow {
		errs = append(errs, sdk.Invalid("timeHorizon", "must be at most %.0fh, which is six weeks", maxWindow.Hours()))
	}
	return errors.Join(errs...)
}

func (c *pubSubConfig) parseName() error {
	switch {
	case c.Subscription != "" && c.Topic != "":
		return sdk.Invalid("topicName", "cannot be given beside subscriptionName; remove one")
	case c.Subscription != "":
		c.kind, c.id = "subscription", c.Subscription
	case c.Topic != "":
		c.kind, c.id = "topic", c.Topic
	default:
		return sdk.Invalid("subscriptionName", "is required, unless the trigger has topicName")
	}
	if match := resourcePath.FindStringSubmatch(c.id); match != nil {
		c.project, c.id = match[1], match[2]
	}
	if !resourceID().MatchString(c.id) {
		return sdk.Invalid(c.kind+"Name", "must be an ID, or projects/PROJECT/%ss/ID; an ID starts with a letter, and has 3 to 255 letters, digits and -_.~+%%", c.kind)
	}
	return gcpclient.CheckProject(c.kind+"Name", c.project)
}

func (c *pubSubConfig) parseMode() error {
	if !modeName.MatchString(c.Mode) {
		return sdk.Invalid("mode", "must be the name of a Pub/Sub metric in PascalCase, such as OldestUnackedMessageAge")
	}
	c.metric = strings.ToLower(wordStart.ReplaceAllString(c.Mode, "${1}_${2}"))
	if c.metric == "subscription_size" {
		c.metric = "num_undelivered_messages"
	}
	if c.metric == "num_undelivered_messages" && c.kind == "topic" {
		c.metric = "num_unacked_messages_by_region"
	}
	return nil
}

func openPubSub(_ context.Context, c pubSubConfig) (sdk.Scaler, error) {
	client, err := gcpclient.New(monitoring, c.Params)
	if err != nil {
		return sdk.Scaler{}, err
	}
	return client.Scaler("gcp-ps-"+cmp.Or(c.Subscription, c.Topic), c.Target, func(ctx context.Context) (sdk.Reading, error) {
		q, err := c.query(ctx)
		if err != nil {
			return sdk.Reading{}, err
		}
		all, err := list(ctx, client, q)
		if err != nil {
			return sdk.Reading{}, err
		}
		return c.reading(q, all)
	}), nil
}

// query takes the default project from the login, which is known only during a read.
func (c *pubSubConfig) query(ctx context.Context) (query, error) {
	credential, err := sdk.CredentialFrom(ctx)
	if err != nil {
		return query{}, err
	}
	q := query{project: cmp.Or(c.project, credential.Project), window: max(c.Horizon, minWindow), keys: c.kind + "Name, mode and timeHorizon"}
	if q.project == "" {
		return query{}, sdk.Invalid(c.kind+"Name", "names no project, and the login has none; write projects/PROJECT/%ss/ID, or for podIdentity give Bellows CLOUDSDK_CORE_PROJECT", c.kind)
	}
	if c.Aggregation != nil {
		q.window = max(q.window, minWindow+aggregationPeriod)
	}
	q.filter = fmt.Sprintf(`metric.type="pubsub.googleapis.com/%[1]s/%[2]s" AND resource.type="pubsub_%[1]s" AND resource.labels.%[1]s_id=%[3]q AND %[4]s`,
		c.kind, c.metric, c.id, projectClause(q.project))
	return q, nil
}

func (c *pubSubConfig) reading(q query, all []series) (sdk.Reading, error) {
	if len(all) == 0 {
		why := fmt.Sprintf("Cloud Monitoring has no point of %s for the %s %s in %s in the last %v", c.metric, c.kind, c.id, q.project, q.window)
		empty, err := c.emptyReading(why, c.Activation)
		if c.ValueIfNull != nil {
			empty.Hold = empty.NoData != "" && slices.Contains(backlogMetrics, c.metric)
		}
		return empty, err
	}
	value, err := c.value(all)
	if err != nil {
		return sdk.Reading{}, err
	}
	return datedReading(all, value, c.Activation), nil
}

func (c *pubSubConfig) value(all []series) (float64, error) {
	const cure = "set aggregation, for example to count or percentile99"
	switch {
	case c.Aggregation != nil:
		return c.Aggregation.apply(all)
	case strings.HasPrefix(c.metric, "oldest_"):
		return combine(all, math.Max, cure)
	}
	return combine(all, add, cure)
}
