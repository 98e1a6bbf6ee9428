package handback

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/catalog"
	"github.com/bellows-autoscaler/bellows/core/internal/validation"
)

// ownExternalKeys are the keys of an external trigger that only Bellows acts on.
var ownExternalKeys = []string{"forwardCredentials", "scalerTimeout"}

// notes collects the differences of one object.
type notes []string

func (n *notes) addIf(when bool, format string, args ...any) {
	if when {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

func (in *inventory) differences() []Difference {
	all := []Difference{}
	add := func(kind string, obj metav1.Object, found notes) {
		for _, message := range found {
			all = append(all, Difference{nameOf(kind, obj), message})
		}
	}
	for _, so := range in.objects.Items {
		add(keda.KindScaledObject, &so, ofScaledObject(&so))
	}
	for _, sj := range in.scaledJobs.Items {
		add(keda.KindScaledJob, &sj, ofScaledJob(&sj, in.jobs.Items))
	}
	for _, login := range in.logins.Items {
		add(keda.KindClusterTriggerAuthentication, &login, ofClusterLogin(&login))
	}
	for _, source := range in.sources.Items {
		add("CloudEventSource", &source, append(ofSource(&source.Spec), "KEDA sends it the events of every namespace, not only of its own"))
	}
	for _, source := range in.clusterSources.Items {
		add("ClusterCloudEventSource", &source, ofSource(&source.Spec))
	}
	for _, schedule := range in.schedules.Items {
		add(bellows.KindScalingSchedule, &schedule, notes{"KEDA has no schedules, so each object goes back to its own bounds; a cron trigger can stand in for a minimum"})
	}
	unbudgeted := notes{"KEDA has no budgets, so each member may grow to its own maximum; lower those, or set a ResourceQuota"}
	for _, budget := range in.budgets.Items {
		add(bellows.KindScalingBudget, &budget, unbudgeted)
	}
	for _, budget := range in.clusterBudgets.Items {
		add(bellows.KindClusterScalingBudget, &budget, unbudgeted)
	}
	return all
}

func ofScaledObject(so *keda.ScaledObject) (n notes) {
	class := so.Class(keda.ClassHPA)
	n.addIf(class == keda.ClassDirect, "KEDA has no class direct: it creates an HPA, which scales in steps, every 15 s")
	n.addIf(class == keda.ClassExternal, "KEDA has no class external: it creates an HPA beside yours, and the two stop each other; delete one of them")
	n.addIf(class == keda.ClassNone, "KEDA has no class none: it scales the workload; pause or delete this object")
	n.addIf(class == keda.ClassHPA && so.Status.HPAName == "" && !so.Paused() && so.Status.Conditions.Get(keda.ConditionReady).IsTrue(),
		"it has no HPA, by the install's default class, and KEDA creates one")
	n.addIf(ptr.Deref(so.Spec.IdleReplicaCount, 0) > 0, "under KEDA an idleReplicaCount above 0 fights the HPA; remove it")
	value, paused := so.Annotations[keda.AnnotationPaused]
	n.addIf(paused && value == "", `an empty %s leaves KEDA's HPA running; set it to "true"`, keda.AnnotationPaused)
	_, limited := so.Annotations[keda.AnnotationBusyHold]
	n.addIf(limited || so.Status.BusyHold != nil, "KEDA ignores %s on pods, and scales in whatever they are doing; see that they drain", keda.AnnotationBusyUntil)
	_, forecasts := so.Annotations[keda.AnnotationForecastLead]
	n.addIf(forecasts, "KEDA ignores %s, and scales only once the load has come; a cron trigger can stand in", keda.AnnotationForecastLead)
	n.addIf(so.ScaleOutPaused(), "KEDA raises an idle workload to its minimum though scaling out is paused")
	n.addIf(so.Status.Conditions.Get(keda.ConditionFallback).IsTrue() || so.Status.Conditions.Get(keda.ConditionReady).IsFalse(),
		"it is failing now, and KEDA may not hold the count as Bellows does; fix it first")
	return append(n, ofTriggers(so.Spec.Triggers)...)
}

func ofScaledJob(sj *keda.ScaledJob, jobs []batchv1.Job) (n notes) {
	n.addIf(sj.Strategy() == keda.StrategyExact, "KEDA has no strategy exact; use accurate or default")
	n.addIf(sj.Spec.Rollout.Strategy == keda.RolloutDefault, "KEDA refuses rollout.strategy default; write immediate")
	if cmp.Or(sj.Spec.RolloutStrategy, sj.Spec.Rollout.Strategy) != keda.RolloutGradual {
		deleted := earlierJobs(sj, jobs)
		n.addIf(deleted > 0, "as it starts, KEDA deletes the running Jobs from before the last edit, now %d; set rollout.strategy: gradual, or let them finish", deleted)
		n.addIf(deleted == 0 && !sj.RollsOutImmediately(), "KEDA deletes the running Jobs at any edit of the spec; set rollout.strategy: gradual")
	}
	n.addIf(slices.ContainsFunc(sj.Spec.Triggers, func(t keda.ScaleTrigger) bool { return t.Type == "external-push" }),
		"KEDA ignores pushes to a ScaledJob, so Jobs wait for the next poll")
	return append(n, ofTriggers(sj.Spec.Triggers)...)
}

// earlierJobs counts the running Jobs from before the last edit. It finds them by label and not by owner, as KEDA does.
func earlierJobs(sj *keda.ScaledJob, jobs []batchv1.Job) (count int) {
	for i := range jobs {
		job := &jobs[i]
		if job.Namespace == sj.Namespace && job.Labels[keda.LabelScaledJobName] == sj.Name && !slices.ContainsFunc(job.Status.Conditions, ended) &&
			job.Annotations[keda.AnnotationScaledJobGeneration] != strconv.FormatInt(sj.Generation, 10) {
			count++
		}
	}
	return count
}

func ended(c batchv1.JobCondition) bool {
	return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
}

func ofTriggers(triggers []keda.ScaleTrigger) (n notes) {
	for i, t := range triggers {
		path := validation.TriggerPath(i, t)
		n.addIf(t.IsLink(), "%s: KEDA cannot follow another object; a kubernetes-workload trigger on that object's pods is the nearest", path)
		n.addIf(t.Type == keda.TriggerTypePodMetrics, "%s: KEDA does not scrape a workload's pods, or spare busy ones; collect their metrics, and use type prometheus", path)
		n.addIf(!catalog.InKEDA(t.Type) && !t.IsLink() && t.Type != keda.TriggerTypePodMetrics, "%s: KEDA runs no plugins, and does not have this type; run the plugin with --listen and use type external", path)
		for _, key := range ownExternalKeys {
			n.addIf(strings.HasPrefix(t.Type, "external") && t.Metadata[key] != "", "%s: KEDA does not act on %s", path, key)
		}
	}
	return n
}

func ofClusterLogin(login *keda.ClusterTriggerAuthentication) (n notes) {
	for _, limit := range []string{keda.AnnotationAllowedNamespaces, keda.AnnotationAllowedHosts} {
		_, set := login.Annotations[limit]
		n.addIf(set, "KEDA ignores %s, so any namespace can use these credentials against any host", limit)
	}
	n.addIf(len(login.Status.Binding.Hosts) > 0, "KEDA ignores status.binding, so these credentials can be used against any host")
	n.addIf(len(login.Spec.SecretTargetRef)+len(login.Spec.ConfigMapTargetRef) > 0, "KEDA reads its Secrets and ConfigMaps from its own namespace; see that they are there")
	return n
}

func ofSource(spec *eventing.CloudEventSourceSpec) (n notes) {
	n.addIf(spec.AuthenticationRef != nil && spec.Destination.HTTP != nil, "KEDA sends no credentials to an http destination")
	filter := slices.Concat(spec.EventSubscription.IncludedEventTypes, spec.EventSubscription.ExcludedEventTypes)
	for _, t := range filter {
		n.addIf(!allowedInKEDAFilter(t), "KEDA refuses %s in a filter; remove it", t)
	}
	n.addIf(len(spec.EventSubscription.IncludedEventTypes) == 0, "KEDA sends no events about scaling, and none that Bellows has left undelivered")
	return n
}

func allowedInKEDAFilter(t eventing.CloudEventType) bool {
	parts := strings.Split(string(t), ".")
	return len(parts) > 2 && strings.HasPrefix(parts[1], "scaled") &&
		slices.Contains([]string{"ready", "failed", "removed", "paused", "unpaused", "rolloutcleanup"}, parts[2])
}
