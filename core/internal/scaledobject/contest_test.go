package scaledobject

import (
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

func TestWhichUnsignedStepsAreTheHPAs(t *testing.T) {
	for name, tc := range map[string]struct {
		from, to, hpaWants int32
		sinceOurWrite      time.Duration
		want               bool
	}{
		"within its bounds":                 {2, 4, 2, time.Hour, true},
		"above its maximum":                 {2, 7, 2, time.Hour, false},
		"to 0":                              {2, 0, 2, time.Hour, false},
		"begun just before the sleep":       {0, 1, 2, 200 * time.Millisecond, true},
		"from a 0 that the HPA has seen":    {0, 1, 0, 200 * time.Millisecond, false},
		"from 0, too late for a step begun": {0, 1, 2, hpaStepTime, false},
	} {
		p := &pass{object: &object{settings: &settings{}}, now: time.Now(), hpa: &autoscalingv2.HorizontalPodAutoscaler{}}
		p.hpa.Spec.MaxReplicas, p.hpa.Status.DesiredReplicas, p.scaledAt = 6, tc.hpaWants, p.now.Add(-tc.sinceOurWrite)
		if got := p.hpaCouldStep(tc.from, tc.to); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestAnHPAThatWasJustDeletedCanStillStep(t *testing.T) {
	for goneFor, want := range map[time.Duration]bool{200 * time.Millisecond: true, hpaStepTime: false} {
		p := &pass{object: &object{settings: &settings{}}, now: time.Now()}
		p.hpaSeenAt = p.now.Add(-goneFor)
		if got := p.hpaCouldStep(2, 5); got != want {
			t.Errorf("gone for %s: got %v, want %v", goneFor, got, want)
		}
	}
}
