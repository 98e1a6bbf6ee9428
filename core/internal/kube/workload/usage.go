package workload

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
)

// Usage returns the workload's pods with their cpu and memory, as metrics.k8s.io has them.
func (c *Client) Usage(ctx context.Context, t Target) ([]scaling.Pod, error) {
	pods, selector, err := c.pods(ctx, t, fromCache)
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	var list metrics.PodMetricsList
	body, err := c.discovery.RESTClient().Get().AbsPath("apis", metrics.SchemeGroupVersion.String(), "namespaces", t.Namespace, "pods").
		Param("labelSelector", selector).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if apierrors.IsNotFound(err) {
		return nil, failure.Errorf(failure.Missing, "the cluster does not serve metrics.k8s.io; install metrics-server")
	} else if err != nil {
		return nil, fmt.Errorf("reading metrics.k8s.io: %w", err)
	}
	samples := make(map[string]metrics.PodMetrics, len(list.Items))
	for _, sample := range list.Items {
		samples[sample.Name] = sample
	}
	measured := make([]scaling.Pod, len(pods))
	for i := range pods {
		sample := samples[pods[i].Name]
		measured[i] = scaling.Pod{Pod: &pods[i], Usage: map[string]corev1.ResourceList{}, SampledAt: sample.Timestamp.Time, Window: sample.Window.Duration}
		for _, container := range sample.Containers {
			measured[i].Usage[container.Name] = container.Usage
		}
	}
	return measured, nil
}
