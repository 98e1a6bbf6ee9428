package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// MinReplicas returns the size of the standing pool, which never passes the maximum.
func (sj *ScaledJob) MinReplicas() int32 {
	return min(ptr.Deref(sj.Spec.MinReplicaCount, 0), sj.MaxReplicas())
}

// MaxReplicas returns the bound on unfinished Jobs.
func (sj *ScaledJob) MaxReplicas() int32 {
	return ptr.Deref(sj.Spec.MaxReplicaCount, defaultMaxReplicas)
}

// PollingInterval returns the time between polls.
func (sj *ScaledJob) PollingInterval() time.Duration {
	return seconds(sj.Spec.PollingInterval, defaultPollingSeconds)
}

// SuccessfulJobsHistoryLimit returns how many completed Jobs are kept.
func (sj *ScaledJob) SuccessfulJobsHistoryLimit() int32 {
	return ptr.Deref(sj.Spec.SuccessfulJobsHistoryLimit, defaultHistoryLimit)
}

// FailedJobsHistoryLimit returns how many failed Jobs are kept.
func (sj *ScaledJob) FailedJobsHistoryLimit() int32 {
	return ptr.Deref(sj.Spec.FailedJobsHistoryLimit, defaultHistoryLimit)
}

// Strategy returns the scaling strategy.
func (sj *ScaledJob) Strategy() JobStrategy {
	return cmp.Or(sj.Spec.ScalingStrategy.Strategy, StrategyDefault)
}

// Calculation returns the way that triggers combine.
func (sj *ScaledJob) Calculation() Calculation {
	return cmp.Or(sj.Spec.ScalingStrategy.MultipleScalersCalculation, CalculationMax)
}

// RollsOutImmediately reports whether the user asked for a new template to delete running Jobs.
func (sj *ScaledJob) RollsOutImmediately() bool {
	strategy := cmp.Or(sj.Spec.RolloutStrategy, sj.Spec.Rollout.Strategy)
	return strategy == RolloutImmediate || strategy == RolloutDefault
}

// RolloutPropagation returns the policy that a rollout deletes Jobs with.
func (sj *ScaledJob) RolloutPropagation() metav1.DeletionPropagation {
	if sj.Spec.Rollout.PropagationPolicy == "foreground" {
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

// Paused reports whether polling, trimming and rollouts are stopped.
func (sj *ScaledJob) Paused() bool { return switchedOn(sj.Annotations, AnnotationPaused) }

// JobExcludedLabels returns the keys of the labels that Jobs do not inherit.
func (sj *ScaledJob) JobExcludedLabels() []string {
	return commaList(sj.Annotations[AnnotationJobExcludedLabels])
}
