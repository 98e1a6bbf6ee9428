package metricsapi

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/metrics/pkg/apis/external_metrics"
	"sigs.k8s.io/custom-metrics-apiserver/pkg/provider"
	"sigs.k8s.io/custom-metrics-apiserver/pkg/provider/defaults"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/failure"
)

// Source knows the metrics of ScaledObjects.
type Source interface {
	// Metric returns a value that is finite and from 0 to 9e15, and when it was
	// read. Clients change the case of the metric's name, so case must not matter.
	// An error of class failure.Missing is served as 404.
	Metric(ctx context.Context, object types.NamespacedName, metric string) (value float64, at time.Time, err error)
}

type externalMetrics struct {
	defaults.DefaultExternalMetricsProvider
	source Source
}

func (p externalMetrics) GetExternalMetric(ctx context.Context, namespace string, selector labels.Selector, info provider.ExternalMetricInfo) (*external_metrics.ExternalMetricValueList, error) {
	name, _ := selector.RequiresExactMatch(keda.LabelScaledObjectName)
	if name == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the request names no ScaledObject; give the metric the label selector %s=<name>", keda.LabelScaledObjectName))
	}
	value, at, err := p.source.Metric(ctx, types.NamespacedName{Namespace: namespace, Name: name}, info.Metric)
	if err != nil {
		return nil, asStatus(err)
	}
	return &external_metrics.ExternalMetricValueList{Items: []external_metrics.ExternalMetricValue{{
		MetricName: info.Metric,
		Timestamp:  metav1.NewTime(at),
		Value:      quantity(value),
	}}}, nil
}

// quantity rounds to thousandths. The parts are scaled apart, since a float
// cannot hold the thousandths of a large whole number.
func quantity(value float64) resource.Quantity {
	whole, fraction := math.Modf(value)
	return *resource.NewMilliQuantity(int64(whole)*1000+int64(math.Round(fraction*1000)), resource.DecimalSI)
}

// asStatus keeps the server from logging every failed request of every HPA,
// as it does any error that is not a status. The ScaledObject shows the failure.
func asStatus(err error) error {
	status := metav1.Status{Status: metav1.StatusFailure, Message: err.Error(), Code: http.StatusInternalServerError, Reason: metav1.StatusReasonInternalError}
	if failure.ClassOf(err) == failure.Missing || apierrors.IsNotFound(err) {
		status.Code, status.Reason = http.StatusNotFound, metav1.StatusReasonNotFound
	}
	return &apierrors.StatusError{ErrStatus: status}
}
