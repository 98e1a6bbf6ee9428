package gcpmonitoring

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/fakegoogle"
)

const depthFilter = `metric.type="cloudtasks.googleapis.com/queue/depth"`

func depth(queue, location string, values []object) storedSeries {
	return storedSeries{
		metric: "cloudtasks.googleapis.com/queue/depth", kind: "GAUGE", resource: "cloud_tasks_queue", age: 3 * time.Minute, values: values,
		labels: keys{"project_id": fakegoogle.Project, "queue_id": queue, "location": location},
	}
}

func queue(metadata keys) sdktest.Trigger {
	return fakegoogle.Trigger("gcp-cloudtasks", keys{"projectID": fakegoogle.Project, "queueName": "emails"}, metadata)
}

func filtered(metadata keys) sdktest.Trigger {
	return fakegoogle.Trigger("gcp-stackdriver", keys{"projectId": fakegoogle.Project, "filter": depthFilter}, metadata)
}

func TestCloudTasks(t *testing.T) {
	f := startMonitoring(t, depth("emails", "europe-west1", integers(12, 90)), depth("twin", "us-east1", integers(1)), depth("twin", "europe-west1", integers(2)))
	f.want(t, queue(keys{"filterDuration": "1"}), active(12))
	f.want(t, queue(keys{"activationValue": "12"}), sdk.Reading{Value: 12})
	f.want(t, queue(keys{"queueName": "twin", "location": "europe-west1"}), active(2))
	_, err := f.plugin.Read(queue(keys{"queueName": "twin"}))
	sdktest.WantError(t, err, codes.InvalidArgument, "location: is required", "europe-west1, us-east1")
}

func TestNoSeriesFollowsTheRuleForNoData(t *testing.T) {
	f := startMonitoring(t, depth("other", "", integers(1)), pubSubSeries("subscription", "num_undelivered_messages", "GAUGE", "", integers(1)).with("subscription_id", "other"))
	for why, with := range map[string]func(keys) sdktest.Trigger{
		"no depth for the queue emails":        queue,
		"no point of num_undelivered_messages": subscription,
		"no point for the filter": func(more keys) sdktest.Trigger {
			more["filter"] = depthFilter + ` AND resource.labels.queue_id="idle"`
			return filtered(more)
		},
	} {
		f.want(t, with(keys{}), sdk.Reading{NoData: why, Hold: true})
		f.want(t, with(keys{"ignoreNullValues": "true"}), sdk.Reading{NoData: why})
		_, err := f.plugin.Read(with(keys{"ignoreNullValues": "false"}))
		sdktest.WantError(t, err, codes.FailedPrecondition, why)
	}
	f.want(t, subscription(keys{"ignoreNullValues": "false", "valueIfNull": "2"}), active(2))
}

func TestStackdriver(t *testing.T) {
	double := func(value any) []object { return []object{{"doubleValue": value}} }
	f := startMonitoring(t, depth("emails", "", integers(12, 90, 91, 92, 93)), depth("endless", "", double("Infinity")), depth("undefined", "", double("NaN")),
		depth("emails", "", double(0.5)).with("project_id", "other"),
		depth("twin", "a", integers(0)), depth("twin", "b", integers(9)), depth("twin", "c", integers(4)), depth("negative", "", double(-2)))
	of := func(queue string) string { return depthFilter + ` AND resource.labels.queue_id="` + queue + `"` }

	f.want(t, filtered(keys{"filter": of("emails"), "filterDuration": "60"}), active(12))
	f.want(t, filtered(keys{"filter": of("emails") + ` AND resource.labels.project_id="other"`}), active(0.5))
	f.want(t, filtered(keys{"filter": of("emails"), "filterDuration": "1", "valueIfNull": "0"}), sdk.Reading{NoData: "in the last 1m0s"})
	f.want(t, filtered(keys{"filter": of("twin")}), sdk.Reading{Value: 9, Active: true, Estimate: true, Warning: "several series"})
	if got, err := f.plugin.Read(filtered(keys{"filter": of("negative"), "activationTargetValue": "-1"})); err != nil || got.Active {
		t.Errorf("got %+v and %v for a value below the threshold", got, err)
	}
	f.want(t, filtered(keys{"filter": of("endless")}), sdk.Reading{Active: true, Hold: true, Warning: "+Inf"})
	for says, tc := range map[string]struct {
		filter string
		code   codes.Code
	}{
		"filter had an invalid value": {"metric.type", codes.InvalidArgument},
		"NaN":                         {of("undefined"), codes.FailedPrecondition},
	} {
		_, err := f.plugin.Read(filtered(keys{"filter": tc.filter}))
		sdktest.WantError(t, err, tc.code, says)
	}

	f.want(t, filtered(keys{"filter": of("emails"), "alignmentPeriodSeconds": "120", "alignmentAligner": "Next_Older", "alignmentReducer": "percentile_05"}), active(12))
	f.Change(func() {
		for key, want := range (keys{"alignmentPeriod": "120s", "perSeriesAligner": "ALIGN_NEXT_OLDER", "crossSeriesReducer": "REDUCE_PERCENTILE_05"}) {
			if got := f.asked.Get("aggregation." + key); got != want {
				t.Errorf("%s is %q, want %q", key, got, want)
			}
		}
	})
	if spec, err := f.plugin.Spec(filtered(keys{"alignmentReducer": "sum"})); err != nil || len(spec.GetWarnings()) != 1 {
		t.Errorf("got %v and %v, want a warning of the missing period", spec, err)
	}
}

func TestWhetherAFilterChoosesItsProject(t *testing.T) {
	for filter, want := range map[string]bool{
		`project = "a"`: true,
		`x="y" AND (resource.label.project_id="a")`:    true,
		`x="y" resource.labels."project_id"="a"`:       true,
		`metric.labels.project_id="a"`:                 false,
		`metric.labels.project="a"`:                    false,
		`metric.labels.text="the project = \" a" x=""`: false,
	} {
		if got := choosesProject(filter); got != want {
			t.Errorf("%s: got %t", filter, got)
		}
	}
}

func TestNamesTargetsAndHosts(t *testing.T) {
	plugin := sdktest.Start(t, Types...)
	for name, tc := range map[string]struct {
		trigger sdktest.Trigger
		target  float64
	}{
		"gcp-ps-projects-p1-subscriptions-jobs": {subscription(keys{"subscriptionName": "projects/p1/subscriptions/jobs"}), 10},
		"gcp-ps-orders":                         {topic(keys{"value": "0.5"}), 0.5},
		"gcp-ct-emails":                         {queue(nil), 100},
		"gcp-stackdriver-shop-project":          {filtered(nil), 5},
	} {
		spec, err := plugin.Spec(tc.trigger)
		if err != nil {
			t.Fatal(err)
		}
		metric := spec.GetMetrics()[0]
		if metric.GetName() != name || metric.GetTarget() != tc.target || !slices.Equal(spec.GetHosts().GetNames(), []string{"monitoring.googleapis.com:443"}) {
			t.Errorf("%s: got %v", name, spec)
		}
	}
}

func TestBadTriggersAreRefused(t *testing.T) {
	plugin := sdktest.Start(t, Types...)
	for says, trigger := range map[string]sdktest.Trigger{
		"subscriptionName: is required":         subscription(keys{"subscriptionName": ""}),
		"topicName: cannot be given beside":     subscription(keys{"topicName": "orders"}),
		"subscriptionName: must be an ID":       subscription(keys{"subscriptionName": `a" OR "b`}),
		"topicName: must name a project":        topic(keys{"topicName": "projects/a b/topics/orders"}),
		"mode: must be":                         topic(keys{"mode": `a"`}),
		"aggregation: must be one of":           topic(keys{"aggregation": "percentile101"}),
		"timeHorizon: must be at most":          topic(keys{"timeHorizon": "2000h"}),
		"give the number as value":              subscription(keys{"subscriptionSize": "5"}),
		"queueName: must be the queue's ID":     queue(keys{"queueName": "projects/p/locations/l/queues/q"}),
		"filterDuration: is in minutes":         queue(keys{"filterDuration": "999999999999"}),
		"projectId: must name a project":        filtered(keys{"projectId": "../other"}),
		"alignmentPeriodSeconds: must be at le": filtered(keys{"alignmentPeriodSeconds": "30"}),
		"alignmentAligner: is required":         filtered(keys{"alignmentPeriodSeconds": "60", "alignmentReducer": "sum"}),
	} {
		_, err := plugin.Spec(trigger)
		sdktest.WantError(t, err, codes.InvalidArgument, says)
	}
}

func TestFailuresAndConformance(t *testing.T) {
	for _, trigger := range []sdktest.Trigger{subscription(nil), queue(nil), filtered(nil)} {
		t.Run(trigger.Type, func(t *testing.T) {
			f := startMonitoring(t, backlog(7), depth("emails", "europe-west1", integers(12)))
			f.CheckFailures(t, f.plugin, trigger, "Monitoring Viewer")
		})
	}
}
