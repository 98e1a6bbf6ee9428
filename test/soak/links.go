package main

import (
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// objectsPerExtra is how many of the soak's objects there are for each follower, and for each pool.
const objectsPerExtra = 30

func (s *soak) extras() int { return max(2, s.size/objectsPerExtra) }

// createFollowers gives some of the objects of classes hpa and direct a workload that follows them.
func (s *soak) createFollowers() {
	for _, leader := range s.history.Objects {
		if !leader.Spec().Class.Acts() || leader.Formula || len(s.history.Followers) == s.extras() {
			continue
		}
		f := &observer.Follower{Leader: leader.Name, Object: observer.Object{Name: "follows-" + leader.Name, Specs: neverEdited(observer.Direct), Counts: []observer.Count{{At: time.Now(), Replicas: 1}}}}
		s.locked(func() { s.history.Followers, s.counted[f.Name] = append(s.history.Followers, f), &f.Object })
		// With so long a poll, only the stream can keep it in step.
		s.c.ScaledObject(s.c.Deployment(f.Name, 1), "{metadata: {annotations: {bellows.dev/autoscaler-class: direct}}, spec: {pollingInterval: 3600, cooldownPeriod: null}}",
			keda.ScaleTrigger{Type: keda.TriggerTypeLink, Metadata: map[string]string{"name": leader.Name}})
	}
}
