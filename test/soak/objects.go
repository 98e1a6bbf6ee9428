package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	pollingInterval = 2 * time.Second
	cooldown        = 2 * time.Second
	// Maximums stay under ten, where one replica more or less is outside the HPA's tolerance.
	leastMax, mostMax = 3, 8

	objectsStream = 100
)

// classes are dealt out in turn.
var classes = []observer.Class{observer.HPA, observer.Direct, observer.Job, observer.External, observer.None, observer.Direct, observer.HPA}

const ownHPA = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  maxReplicas: %[2]d
  behavior: {scaleUp: {policies: [{type: Pods, value: 100, periodSeconds: 1}]}, scaleDown: {stabilizationWindowSeconds: 0}}
  metrics:`

const ownMetric = `
  - type: External
    external:
      metric: {name: s%d-prometheus, selector: {matchLabels: {scaledobject.keda.sh/name: %s}}}
      target: {type: AverageValue, averageValue: "%d"}`

const loginManifest = `
apiVersion: v1
kind: Secret
metadata: {name: $LOGIN}
stringData: {token: $TOKEN}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: $LOGIN}
spec: {secretTargetRef: [{parameter: bearerToken, name: $LOGIN, key: token}]}`

func (s *soak) createObjects(prefix string, count int) []*observer.Object {
	random := s.newRand(objectsStream)
	objects := make([]*observer.Object, count)
	for i := range objects {
		spec := observer.Spec{At: time.Now(), Generation: 1, Class: classes[i%len(classes)], Max: randomMax(random)}
		o := &observer.Object{Name: fmt.Sprintf("%s-%s-%d", prefix, spec.Class, i)}
		switch spec.Class {
		case observer.Job:
		case observer.External:
			spec.Min = 1
		default:
			spec.Min, spec.Fallback = pick(random, 0, 0, 1, 2), pick(random, 0, 0, 2)
		}
		var triggers []keda.ScaleTrigger
		if o.Formula = spec.Class.Acts() && i%3 == 0; o.Formula {
			spec.Fallback, triggers = 0, s.addCounters(random, o)
		} else {
			for range pick(random, 1, 1, 2) {
				triggers = append(triggers, s.addTrigger(random, o))
			}
		}
		o.Specs = []observer.Spec{spec}
		s.create(s.c, s.objects, o, max(spec.Min, 1), "", triggers)
		objects[i] = o
	}
	return objects
}

func randomMax(random *rand.Rand) int { return leastMax + random.IntN(mostMax-leastMax+1) }

// create makes the object and its workload, once it is in the map by which the watches find it. labels are in YAML.
func (s *soak) create(c *harness.Case, watched map[string]*observer.Object, o *observer.Object, replicas int, labels string, triggers []keda.ScaleTrigger) {
	spec := o.Spec()
	if spec.Class == observer.Job {
		replicas = 0
	}
	s.locked(func() { o.Counts, watched[o.Name] = []observer.Count{{At: time.Now(), Replicas: replicas}}, o })
	common := fmt.Sprintf("pollingInterval: %.0f, maxReplicaCount: %d", pollingInterval.Seconds(), spec.Max)
	if spec.Class == observer.Job {
		c.ScaledJob(o.Name, "{metadata: {labels: {"+labels+"}}, spec: {successfulJobsHistoryLimit: 2, "+common+"}}", triggers...)
		return
	}
	if spec.Fallback > 0 {
		common += fmt.Sprintf(", fallback: {failureThreshold: 2, replicas: %d}", spec.Fallback)
	}
	if o.Formula {
		common += fmt.Sprintf(`, advanced: {scalingModifiers: {formula: submitted - done, target: "%d"}}`, threshold)
	}
	c.ScaledObject(c.Deployment(o.Name, replicas), fmt.Sprintf(
		"{metadata: {labels: {%s}, annotations: {bellows.dev/autoscaler-class: %s}}, spec: {minReplicaCount: %d, cooldownPeriod: %.0f, %s}}",
		labels, spec.Class, spec.Min, cooldown.Seconds(), common), triggers...)
	if spec.Class == observer.External {
		manifest := fmt.Sprintf(ownHPA, o.Name, spec.Max)
		for position := range triggers {
			manifest += fmt.Sprintf(ownMetric, position, o.Name, threshold)
		}
		c.Apply(manifest)
	}
}

func (s *soak) handle(o *observer.Object) *harness.Object {
	if o.Spec().Class == observer.Job {
		return s.c.Object(keda.KindScaledJob, o.Name)
	}
	return s.c.Object(keda.KindScaledObject, o.Name)
}

func (s *soak) deleteObjects() {
	for _, c := range []*harness.Case{s.c, s.neighbour} {
		in := client.InNamespace(c.Namespace)
		for _, kind := range []client.Object{&keda.ScaledObject{}, &keda.ScaledJob{}, &autoscalingv2.HorizontalPodAutoscaler{}} {
			c.Must(c.Client.DeleteAllOf(s.Context(), kind, in))
		}
		for _, list := range []client.ObjectList{&keda.ScaledObjectList{}, &keda.ScaledJobList{}} {
			c.Eventually("the objects are gone", func() error {
				return errors.Join(c.Client.List(s.Context(), list, in), harness.Equal(meta.LenList(list), 0))
			})
		}
	}
	s.c.Must(s.c.Client.DeleteAllOf(s.Context(), &bellows.ScalingBudget{}, client.InNamespace(s.c.Namespace)))
	s.c.Must(s.c.Client.DeleteAllOf(s.Context(), &bellows.ClusterScalingBudget{}))
}

// edit changes one object's maximum, class, pause or template.
func (s *soak) edit(random *rand.Rand) error {
	if random.IntN(3) == 0 {
		if name, found := s.lowerMaximumInOutage(); found {
			return s.patch(&keda.ScaledObject{}, name, fmt.Sprintf("spec: {maxReplicaCount: %d}", leastMax))
		}
	}
	o := pick(random, s.history.Objects...)
	var spec observer.Spec
	s.locked(func() { spec = o.Spec() })
	var target client.Object = &keda.ScaledObject{}
	if spec.Class == observer.Job {
		target = &keda.ScaledJob{}
	}
	var patch string
	switch choice, acts := random.IntN(4), spec.Class.Acts(); {
	case spec.PausedAt > 0:
		spec.PausedAt, patch = 0, "metadata: {annotations: {autoscaling.keda.sh/paused-replicas: null}}"
	case acts && choice == 0:
		spec.PausedAt = pick(random, 2, leastMax)
		patch = fmt.Sprintf(`metadata: {annotations: {autoscaling.keda.sh/paused-replicas: "%d"}}`, spec.PausedAt)
	case acts && choice == 1:
		spec.Class = map[observer.Class]observer.Class{observer.HPA: observer.Direct, observer.Direct: observer.HPA}[spec.Class]
		patch = fmt.Sprintf("metadata: {annotations: {bellows.dev/autoscaler-class: %s}}", spec.Class)
	case spec.Class == observer.Job && choice < 2:
		spec.Generation++
		patch = fmt.Sprintf(`spec: {jobTargetRef: {template: {spec: {containers: [{name: worker, image: "worker:%d"}]}}}}`, spec.Generation)
	default:
		next := randomMax(random)
		if next == spec.Max || spec.Class == observer.External { // whose bounds are its own HPA's
			return nil
		}
		spec.Generation, spec.Max = spec.Generation+1, next
		patch = fmt.Sprintf("spec: {maxReplicaCount: %d}", next)
	}
	spec.At = time.Now()
	s.locked(func() { o.Specs = append(o.Specs, spec) })
	return s.patch(target, o.Name, patch)
}

// lowerMaximumInOutage records a lower maximum for a workload that a failing trigger holds above it.
// It makes the failure last, so that no good reading can bring the count down instead.
func (s *soak) lowerMaximumInOutage() (name string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queries {
		o, spec := q.object, q.object.Spec()
		failing := time.Now().Before(q.brokenUntil) && len(o.Statuses) > 0 && o.Statuses[len(o.Statuses)-1].Ready != "True"
		if failing && s.objects[o.Name] != nil && spec.Class.Acts() && spec.PausedAt == 0 && spec.Max > leastMax && o.Counts[len(o.Counts)-1].Replicas > leastMax {
			q.brokenUntil = time.Now().Add(6 * s.lag)
			spec.At, spec.Generation, spec.Max = time.Now(), spec.Generation+1, leastMax
			o.Specs = append(o.Specs, spec)
			return o.Name, true
		}
	}
	return "", false
}

func (s *soak) createLogins() {
	for i := range logins {
		s.tokens[i] = "first-token"
		for _, c := range []*harness.Case{s.c, s.neighbour} {
			c.Apply(loginManifest, "$LOGIN", loginName(i), "$TOKEN", s.tokens[i])
		}
	}
}

func loginName(i int) string { return fmt.Sprint("login-", i) }

// rotateSecret has the sources refuse the old token before the Secret has the new one.
func (s *soak) rotateSecret(random *rand.Rand) error {
	login, token := random.IntN(logins), fmt.Sprint("token-", random.Uint64())
	s.locked(func() { s.tokens[login] = token })
	sleep(s.Context(), pick(random, 0, 2*pollingInterval))
	patch, neighbours := "stringData: {token: "+token+"}", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.neighbour.Namespace}}
	return errors.Join(s.patch(&corev1.Secret{}, loginName(login), patch), s.patch(neighbours, loginName(login), patch))
}

// patch applies a merge patch in YAML, however long the API server is away.
func (s *soak) patch(target client.Object, name, text string) error {
	patch, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return err
	}
	target.SetNamespace(cmp.Or(target.GetNamespace(), s.c.Namespace))
	target.SetName(name)
	err = s.retry(func() error {
		return s.c.Client.Patch(s.Context(), target, client.RawPatch(types.MergePatchType, patch), client.FieldValidation(metav1.FieldValidationStrict))
	})
	if err != nil {
		return fmt.Errorf("patching %s: %w", name, err)
	}
	return nil
}

// retry outlasts an outage of the API server.
func (s *soak) retry(call func() error) error {
	for began := time.Now(); ; {
		if err := call(); err == nil || time.Since(began) > 2*waitLimit || !sleep(s.Context(), 500*time.Millisecond) {
			return err
		}
	}
}
