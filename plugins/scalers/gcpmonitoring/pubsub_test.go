package gcpmonitoring

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/fakegoogle"
)

// pubSubSeries is of the resource "orders". Its newest point is 3 minutes old, as Google's often is.
func pubSubSeries(resource, metric, kind, part string, values []object) storedSeries {
	return storedSeries{
		metric: "pubsub.googleapis.com/" + resource + "/" + metric, kind: kind, resource: "pubsub_" + resource, age: 3 * time.Minute, values: values,
		labels: keys{"project_id": fakegoogle.Project, resource + "_id": "orders", "part": part},
	}
}

func backlog(values ...int) storedSeries {
	return pubSubSeries("subscription", "num_undelivered_messages", "GAUGE", "", integers(values...))
}

func (s storedSeries) with(label, value string) storedSeries {
	s.labels[label] = value
	return s
}

func (s storedSeries) aged(age time.Duration) storedSeries {
	s.age = age
	return s
}

func subscription(metadata keys) sdktest.Trigger {
	return fakegoogle.Trigger("gcp-pubsub", keys{"subscriptionName": "orders"}, metadata)
}

func topic(metadata keys) sdktest.Trigger {
	return fakegoogle.Trigger("gcp-pubsub", keys{"topicName": "orders"}, metadata)
}

func TestPubSubValues(t *testing.T) {
	f := startMonitoring(t,
		backlog(7, 90), backlog(11).with("project_id", "example.com:old"),
		backlog(40).with("subscription_id", "stalled").aged(20*time.Minute),
		backlog(0).with("subscription_id", "idle").aged(20*time.Minute),
		pubSubSeries("topic", "num_unacked_messages_by_region", "GAUGE", "eu", integers(3, 50)),
		pubSubSeries("topic", "num_unacked_messages_by_region", "GAUGE", "us", integers(5)).aged(4*time.Minute),
		pubSubSeries("topic", "oldest_unacked_message_age_by_region", "GAUGE", "eu", integers(30)),
		pubSubSeries("topic", "oldest_unacked_message_age_by_region", "GAUGE", "us", integers(45)),
		pubSubSeries("subscription", "pull_request_count", "DELTA", "cancelled", integers(100)).aged(4*time.Minute),
		pubSubSeries("subscription", "pull_request_count", "DELTA", "deadline", integers(2)),
		pubSubSeries("subscription", "pull_request_count", "DELTA", "success", integers(20, 30)),
	)
	for name, tc := range map[string]struct {
		trigger sdktest.Trigger
		want    sdk.Reading
	}{
		"the newest point, in the login's project": {subscription(nil), active(7)},
		"idle at the threshold":                    {subscription(keys{"activationValue": "7"}), sdk.Reading{Value: 7}},
		"a horizon shorter than Google's delay":    {subscription(keys{"timeHorizon": "1m"}), active(7)},
		"a domain-scoped project":                  {subscription(keys{"subscriptionName": "projects/example.com:old/subscriptions/orders"}), active(11)},
		"a project's number":                       {subscription(keys{"subscriptionName": "projects/123456/subscriptions/orders"}), active(7)},
		"a topic's regions, one of them late":      {topic(nil), active(8)},
		"the oldest of the ages":                   {topic(keys{"mode": "OldestUnackedMessageAgeByRegion"}), active(45)},
		"the counters of the newest minute":        {subscription(keys{"mode": "PullRequestCount"}), active(22)},
		"counters aggregated over three minutes":   {subscription(keys{"mode": "PullRequestCount", "aggregation": "sum"}), active(152)},
		"the median of counters":                   {subscription(keys{"mode": "PullRequestCount", "aggregation": "median"}), active(50)},
		"a gauge is not added up over time":        {subscription(keys{"aggregation": "sum"}), active(7)},
		"old work":                                 {subscription(keys{"subscriptionName": "stalled", "timeHorizon": "1h"}), sdk.Reading{Value: 40, Active: true, Estimate: true, Warning: "10 minutes old"}},
		"an old zero":                              {subscription(keys{"subscriptionName": "idle", "timeHorizon": "1h"}), sdk.Reading{}},
		"a gap in a backlog holds":                 {subscription(keys{"subscriptionName": "stalled", "valueIfNull": "0"}), sdk.Reading{NoData: "subscription stalled in shop-project", Hold: true}},
		"a gap in a counter is 0":                  {subscription(keys{"subscriptionName": "stalled", "valueIfNull": "0", "mode": "PullRequestCount"}), sdk.Reading{NoData: "pull_request_count"}},
		"a gap with another valueIfNull":           {subscription(keys{"subscriptionName": "stalled", "valueIfNull": "2.5"}), active(2.5)},
	} {
		t.Run(name, func(t *testing.T) { f.want(t, tc.trigger, tc.want) })
	}
}

func TestAggregationsOfDistributions(t *testing.T) {
	histogram := func(options object, mean, squares float64, counts ...string) object {
		return object{"distributionValue": object{"count": "2", "mean": mean, "sumOfSquaredDeviation": squares, "bucketOptions": options, "bucketCounts": counts}}
	}
	// Each form has the bounds 10, 20 and 40, or 10, 20, 30 and 40. The values are 2 and 8, 12 and 18, and 45 and 55.
	for form, options := range map[string]object{
		"exponential": {"exponentialBuckets": object{"numFiniteBuckets": 2, "growthFactor": 2, "scale": 10}},
		"explicit":    {"explicitBuckets": object{"bounds": []int{10, 20, 30, 40}}},
		"linear":      {"linearBuckets": object{"numFiniteBuckets": 3, "width": 10, "offset": 10}},
	} {
		t.Run(form, func(t *testing.T) {
			overflow := []string{"0", "0", "0", "0", "2"}
			if form == "exponential" {
				overflow = overflow[1:]
			}
			low, empty := histogram(options, 5, 18, "2"), object{"distributionValue": object{}}
			f := startMonitoring(t,
				pubSubSeries("topic", "message_sizes", "DELTA", "a", []object{low, empty, histogram(options, 15, 18, "0", "2"), low}),
				pubSubSeries("topic", "message_sizes", "DELTA", "b", []object{histogram(options, 50, 50, overflow...)}),
				pubSubSeries("topic", "message_sizes", "DELTA", "", []object{empty}).with("topic_id", "quiet"))
			const variance = (2*2+8*8+12*12+18*18+45*45+55*55)/6.0 - (140/6.0)*(140/6.0)
			for aggregation, want := range map[string]float64{
				"count": 6, "sum": 140, "mean": 140 / 6.0, "variance": variance, "stddev": math.Sqrt(variance),
				"median": 15, "percentile0": 0, "percentile25": 7.5, "percentile100": 40,
			} {
				f.want(t, topic(keys{"mode": "MessageSizes", "aggregation": aggregation}), sdk.Reading{Value: want, Active: want > 0})
			}
			f.want(t, topic(keys{"topicName": "quiet", "mode": "MessageSizes", "aggregation": "mean"}), sdk.Reading{})
			_, err := f.plugin.Read(topic(keys{"mode": "MessageSizes"}))
			sdktest.WantError(t, err, codes.InvalidArgument, "distributions; set aggregation")
		})
	}
}

func TestPubSubReadsThatFail(t *testing.T) {
	f := startMonitoring(t, backlog(7), backlog(slices.Repeat([]int{1}, 30)...).with("subscription_id", "long"),
		pubSubSeries("subscription", "delivery_latency_health_score", "GAUGE", "", []object{{"boolValue": true}}))
	homeless := subscription(nil)
	homeless.Credential.Project = ""
	for says, tc := range map[string]struct {
		trigger sdktest.Trigger
		code    codes.Code
	}{
		"check subscriptionName, mode": {subscription(keys{"mode": "Typo", "valueIfNull": "0"}), codes.NotFound},
		"are not numbers":              {subscription(keys{"mode": "DeliveryLatencyHealthScore"}), codes.InvalidArgument},
		"more than 10 pages":           {subscription(keys{"subscriptionName": "long", "timeHorizon": "1h"}), codes.InvalidArgument},
		"names no project":             {homeless, codes.InvalidArgument},
	} {
		_, err := f.plugin.Read(tc.trigger)
		sdktest.WantError(t, err, tc.code, says)
	}
	for _, extra := range []object{{"executionErrors": []object{{"code": 14}}}, {"unreachable": []string{"locations/us"}}} {
		f.Change(func() { f.extra = extra })
		_, err := f.plugin.Read(subscription(keys{"valueIfNull": "0"}))
		sdktest.WantError(t, err, codes.Unavailable, "incomplete")
	}
}

func TestTriggersShareACallOnlyWithTheSameLogin(t *testing.T) {
	f := startMonitoring(t, backlog(7))
	started := time.Now()
	for i := range 50 {
		f.want(t, subscription(keys{"value": fmt.Sprint(i + 1)}), active(7))
	}
	shared := f.Calls()
	if allowed := 1 + int(time.Since(started)/reuseFor); shared > allowed {
		t.Errorf("50 triggers made %d calls, want %d", shared, allowed)
	}
	other := subscription(nil)
	other.PodIdentity, other.Credentials, other.Credential.Token = "", keys{"GoogleApplicationCredentials": "{}"}, sdk.NewSecret("ya29.other")
	_, err := f.plugin.Read(other)
	sdktest.WantError(t, err, codes.Unauthenticated)
}

func TestPubSubLogins(t *testing.T) {
	plugin := sdktest.Start(t, pubSub)
	for name, tc := range map[string]struct {
		identity              string
		metadata, credentials keys
		key                   string
	}{
		"podIdentity wins over a key": {"gcp", nil, keys{"GoogleApplicationCredentials": "from-auth"}, ""},
		"a key wins over a variable":  {"", keys{"credentialsFromEnv": "KEY"}, keys{"GoogleApplicationCredentials": "from-auth"}, "from-auth"},
		"a variable wins over a file": {"", keys{"credentialsFromEnv": "KEY", "credentialsFromEnvFile": "FILE"}, nil, "from-env"},
	} {
		trigger := subscription(tc.metadata)
		trigger.PodIdentity, trigger.Credentials, trigger.Env = tc.identity, tc.credentials, keys{"KEY": "from-env"}
		spec, err := plugin.Spec(trigger)
		if need := spec.GetNeed(); err != nil || need.GetProvider() != "gcp" || need.GetScope() != monitoring.Scope || need.GetServiceAccountKey() != tc.key {
			t.Errorf("%s: got %v, %v", name, need, err)
		}
	}
	for says, tc := range map[string]struct {
		identity string
		metadata keys
		code     codes.Code
	}{
		"GoogleApplicationCredentials: is required": {"", nil, codes.InvalidArgument},
		"credentialsFromEnv":                        {"", keys{"credentialsFromEnv": "UNSET"}, codes.InvalidArgument},
		"would read a file":                         {"", keys{"credentialsFromEnvFile": "FILE"}, codes.Unimplemented},
		"aws cannot log in to Google":               {"aws", nil, codes.Unimplemented},
	} {
		trigger := subscription(tc.metadata)
		trigger.PodIdentity = tc.identity
		_, err := plugin.Spec(trigger)
		sdktest.WantError(t, err, tc.code, says)
	}
}
