package gcpmonitoring

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/plugins/internal/gcpclient"
	"github.com/bellows-autoscaler/bellows/plugins/internal/reading"
	"github.com/bellows-autoscaler/bellows/plugins/internal/timeseries"
	"github.com/bellows-autoscaler/bellows/sdk"
)

type cloudTasksConfig struct {
	Project    string  `param:"projectID" alias:"projectId" doc:"The queue's project."`
	Queue      string  `param:"queueName" doc:"The queue's ID."`
	Location   string  `param:"location,optional" doc:"The queue's region, such as europe-west1. It is needed only if the project has a queue of that ID in several. KEDA ignores it."`
	Target     float64 `param:"value,target" default:"100" doc:"Tasks for one replica."`
	Activation float64 `param:"activationValue" default:"0" doc:"The trigger is active above this many tasks."`
	Minutes    int64   `param:"filterDuration,optional" doc:"How many minutes back to look for the newest point. It is at least 5, and at most six weeks."`
	timeseries.Nulls
	gcpclient.Params

	query query
}

var queueID = regexp.MustCompile(`^[\w-]*$`)

func (c *cloudTasksConfig) Validate() error {
	window, err := windowOf(c.Minutes)
	errs := []error{err, gcpclient.CheckProject("projectID", c.Project)}
	if !queueID.MatchString(c.Queue) {
		errs = append(errs, sdk.Invalid("queueName", "must be the queue's ID alone, of letters, digits and hyphens; give its project as projectID"))
	}
	filter := fmt.Sprintf(`metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id=%q AND %s`, c.Queue, projectClause(c.Project))
	if c.Location != "" {
		filter += fmt.Sprintf(" AND resource.labels.location=%q", c.Location)
	}
	c.query = query{project: c.Project, filter: filter, window: max(window, minWindow), keys: "projectID, queueName and filterDuration"}
	return errors.Join(errs...)
}

func openCloudTasks(_ context.Context, c cloudTasksConfig) (sdk.Scaler, error) {
	return openQuery(c.Params, c.query, "gcp-ct-"+c.Queue, c.Target, c.reading)
}

func (c *cloudTasksConfig) reading(all []series) (sdk.Reading, error) {
	if len(all) == 0 {
		why := fmt.Sprintf("Cloud Monitoring has no depth for the queue %s in %s in the last %v", c.Queue, c.Project, c.query.window)
		return reading.OfSeries(0, why, c.Activation, c.IgnoreNullValues)
	}
	var locations []string
	for _, s := range all {
		locations = append(locations, s.Resource.Labels["location"])
	}
	slices.Sort(locations)
	if locations = slices.Compact(locations); len(locations) > 1 {
		return sdk.Reading{}, sdk.Invalid("location", "is required, since there is a queue %s in each of %s; name one", c.Queue, strings.Join(locations, ", "))
	}
	depth, err := combine(all, add, "check the endpoint")
	if err != nil {
		return sdk.Reading{}, err
	}
	return datedReading(all, depth, c.Activation), nil
}
