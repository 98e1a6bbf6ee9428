package metricsapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/custom-metrics-apiserver/pkg/provider"

	"github.com/bellows-autoscaler/bellows/core/internal/failure"
)

// shop knows one metric, of the ScaledObject shop/web.
type shop struct {
	value float64
	err   error
}

func (s shop) Metric(_ context.Context, object types.NamespacedName, metric string) (float64, time.Time, error) {
	if object.String() != "shop/web" || metric != "s0-queue" {
		return 0, time.Time{}, failure.Errorf(failure.Missing, "no %s", object)
	}
	return s.value, time.Unix(1, 0), s.err
}

func TestGetExternalMetric(t *testing.T) {
	const web = "scaledobject.keda.sh/name=web"
	for name, tc := range map[string]struct {
		source         shop
		selector, want string
	}{
		"a fraction is in thousandths":        {shop{value: 1.5}, web, "1500m"},
		"thousandths are rounded":             {shop{value: 0.9996}, web, "1"},
		"the largest value does not overflow": {shop{value: 9e15}, web, "9P"},
		"other labels are ignored":            {shop{value: 2}, web + ",team=a", "2"},
		"no selector":                         {shop{}, "", "400 the request names no ScaledObject"},
		"a selector that is not an equality":  {shop{}, "scaledobject.keda.sh/name!=web", "400 the request names no ScaledObject"},
		"an unknown object":                   {shop{}, "scaledobject.keda.sh/name=api", "404 no shop/api"},
		"a failing source is never a value":   {shop{err: errors.New("timed out")}, web, "500 timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			selector, err := labels.Parse(tc.selector)
			if err != nil {
				t.Fatal(err)
			}
			list, err := externalMetrics{source: tc.source}.GetExternalMetric(t.Context(), "shop", selector, provider.ExternalMetricInfo{Metric: "s0-queue"})
			var got string
			if status, failed := errors.AsType[*apierrors.StatusError](err); failed {
				got, _, _ = strings.Cut(fmt.Sprint(status.ErrStatus.Code, " ", err), ";")
			} else {
				got = list.Items[0].Value.String()
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
