package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// refusals has the API server refuse more than four replicas of the workload "refused", and any Job of the image "refused".
const refusals = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refusals}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments/scale], resourceNames: [refused]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
  validations:
    - expression: "request.operation == 'UPDATE' ? object.spec.replicas <= 4 : object.spec.template.spec.containers[0].image != 'refused'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refusals}
spec: {policyName: refusals, validationActions: [Deny]}`

// A script is a round of actions on one object. It provokes the events that load and faults do not.
type script struct {
	*observer.Script
	round []action
}

type action struct {
	do func() error
	// types are the events that it must cause.
	types []string
	// until is a further event to wait for, which may come more than once.
	until       string
	needsLeader bool
}

func (s *soak) createScripts() {
	s.c.Apply(refusals)
	source := harness.NewSource(s)
	s.addScript("refused", s.refusedWrites(source.Query("refused")))
	s.addScript("rollout", s.rollouts(source.Query("rollout")))
	s.addScript("scripted-login", s.logins("TriggerAuthentication", s.c.Namespace, "scripted-login"))
	s.addScript("scripted-cluster-login", s.logins("ClusterTriggerAuthentication", "", "scripted-cluster-login"))
}

func (s *soak) addScript(name string, round []action) {
	recorded := &observer.Script{Object: observer.Object{Name: name}}
	s.scripts, s.history.Scripts = append(s.scripts, script{recorded, round}), append(s.history.Scripts, recorded)
}

func setLoad(query *harness.Query, replicas float64) func() error {
	return func() error {
		query.Set(replicas * threshold)
		return nil
	}
}

func (s *soak) refusedWrites(query *harness.Query) []action {
	s.c.ScaledObject(s.c.Deployment("refused", 2), "metadata: {annotations: {bellows.dev/autoscaler-class: direct}}", query.Set(2*threshold).Trigger(threshold)).WaitReady()
	return []action{
		{do: setLoad(query, 7), types: []string{"workload.scaling.failed"}},
		{do: setLoad(query, 3), types: []string{"workload.scaling.scaleout"}},
		{do: setLoad(query, 7), types: []string{"workload.scaling.failed"}},
		{do: setLoad(query, 2), types: []string{"workload.scaling.scalein"}},
	}
}

// rollouts edits a ScaledJob whose Jobs never finish.
func (s *soak) rollouts(query *harness.Query) []action {
	s.c.ScaledJob("rollout", "spec: {rollout: {strategy: immediate}}", query.Set(2*threshold).Trigger(threshold)).WaitReady()
	patch := func(text string) func() error {
		return func() error { return s.patch(&keda.ScaledJob{}, "rollout", text) }
	}
	const template = `spec: {jobTargetRef: {template: {spec: {containers: [{name: worker, image: %q}]}}}}`
	version := 1
	nextImage := func() error {
		query.Set(2 * threshold)
		version++
		return patch(fmt.Sprintf(template, fmt.Sprint("worker:", version)))()
	}
	// A rollout may have made its Jobs from a reading of the last round's load, so no fixed load is sure to ask for more.
	askForMore := func() error {
		var jobs batchv1.JobList
		err := s.retry(func() error {
			return s.c.Client.List(s.Context(), &jobs, client.InNamespace(s.c.Namespace), client.MatchingLabels{keda.LabelScaledJobName: "rollout"})
		})
		query.Set(float64(len(jobs.Items)+4) * threshold)
		return err
	}
	return []action{
		{do: nextImage, types: []string{"scaledjob.rolloutcleanup.started", "scaledjob.rolloutcleanup.completed"}, until: "scaledjob.jobs.created"},
		{do: patch(`metadata: {annotations: {autoscaling.keda.sh/paused: "true"}}`), types: []string{"scaledjob.paused"}},
		{do: patch(`metadata: {annotations: {autoscaling.keda.sh/paused: null}}`), types: []string{"scaledjob.unpaused"}},
		{do: patch(fmt.Sprintf(template, "refused")), types: []string{"scaledjob.rolloutcleanup.failed"}},
		{do: askForMore, types: []string{"workload.scaling.failed"}},
	}
}

func (s *soak) logins(kind, namespace, name string) []action {
	login := func(parameter string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": keda.GroupVersion.String(), "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name},
			"spec": map[string]any{"secretTargetRef": []any{map[string]any{"parameter": parameter, "name": loginName(0), "key": "token"}}},
		}}
	}
	apply := func(parameter string) func() error {
		return func() error {
			return s.retry(func() error {
				return s.c.Client.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(login(parameter)), client.FieldOwner("soak"))
			})
		}
	}
	remove := func() error {
		return s.retry(func() error { return client.IgnoreNotFound(s.c.Client.Delete(s.Context(), login(""))) })
	}
	prefix := "authentication." + strings.ToLower(kind)
	return []action{
		{do: apply("bearerToken"), types: []string{prefix + ".created"}},
		{do: apply("password"), types: []string{prefix + ".updated"}, needsLeader: true},
		{do: remove, types: []string{prefix + ".removed"}},
	}
}

// runScripts has each script take its rounds until ctx ends. A round that has begun is finished.
func (s *soak) runScripts(ctx context.Context) (wait func() error) {
	var running errgroup.Group
	for _, script := range s.scripts {
		running.Go(func() error {
			for again := true; again; again = ctx.Err() == nil {
				for _, a := range script.round {
					if err := s.act(script, a); err != nil {
						return fmt.Errorf("the script on %s: %w", script.Name, err)
					}
					sleep(ctx, 2*time.Second)
				}
			}
			return nil
		})
	}
	return running.Wait
}

// act gives up in silence: it is for the observer to say whether an event may be lost.
func (s *soak) act(script script, a action) error {
	recorded, seen := &observer.Action{From: time.Now(), Types: a.types, NeedsLeader: a.needsLeader}, len(s.sink.Events())
	if err := a.do(); err != nil {
		return err
	}
	awaited := slices.DeleteFunc(append(slices.Clone(a.types), a.until), func(eventType string) bool { return eventType == "" })
	for began := time.Now(); len(awaited) > 0 && time.Since(began) < waitLimit*3/4 && sleep(s.Context(), 500*time.Millisecond); {
		events := s.sink.Events()
		for _, e := range events[seen:] {
			if path.Base(e.Subject()) == script.Name && e.Time().After(recorded.From) {
				awaited = slices.DeleteFunc(awaited, func(eventType string) bool { return eventType == e.Short() })
			}
		}
		seen = len(events)
	}
	recorded.To = time.Now()
	script.Actions = append(script.Actions, recorded)
	return s.Context().Err()
}
