package app

import (
	"context"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/limits"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/scaledjob"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/scaledobject"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
)

// setUpScaling adds the controllers of ScaledObjects and ScaledJobs.
func setUpScaling(ctx context.Context, c *components) error {
	workloads, err := workload.New(c.Config, c.manager.GetRESTMapper())
	if err != nil {
		return err
	}
	shared := common.Options{Sampler: c.sampler, Resolver: c.resolver, Tracker: c.tracker, Recorder: c.recorder, NoDataHold: c.NoDataHold, Shadow: c.Shadow, BesideKEDA: c.BesideKEDA}
	if shared.Limits, err = setUpLimits(ctx, c); err != nil {
		return err
	}
	shared.ShadowSummary = c.ShadowSummary
	objects, err := scaledobject.SetUp(ctx, c.manager, c.elector, shared, scaledobject.Options{
		Workloads: workloads, DefaultClass: c.DefaultClass, NoExternalMetrics: c.NoExternalMetrics, Links: c.links,
	})
	if err != nil {
		return err
	}
	c.metrics, c.scaledObjects = objects, objects
	look := &firstLook{cache: c.manager.GetCache(), reconciled: objects.Names}
	c.checks = append(c.checks, look.ready)
	if err := c.manager.Add(everyReplica(look.run)); err != nil {
		return err
	}
	c.scaledJobs, err = scaledjob.SetUp(ctx, c.manager, c.elector, shared, scaledjob.Options{Scope: c.Scope, WhyNoPods: workloads.WhyNoPods})
	return err
}

// setUpLimits returns nil where the kinds are not installed or may not be read, as under a shadow beside KEDA.
func setUpLimits(ctx context.Context, c *components) (*limits.Limits, error) {
	err := c.manager.GetAPIReader().List(ctx, &bellows.ClusterScalingBudgetList{}, client.Limit(1))
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		slog.Warn("schedules and budgets are not applied; to use them, install their CRDs, allow Bellows to read them, and restart it", "error", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return limits.SetUp(c.manager, c.elector)
}
