package decide

import (
	"math"
	"time"
)

// FallbackBehavior is a value of spec.fallback.behavior.
type FallbackBehavior string

// The fallback behaviours.
const (
	Static                  FallbackBehavior = "static"
	CurrentReplicas         FallbackBehavior = "currentReplicas"
	CurrentReplicasIfHigher FallbackBehavior = "currentReplicasIfHigher"
	CurrentReplicasIfLower  FallbackBehavior = "currentReplicasIfLower"
	ScalingModifiers        FallbackBehavior = "scalingModifiers"
)

// Fallback is what stands in for a trigger that keeps failing.
type Fallback struct {
	Threshold, Replicas int32
	Behavior            FallbackBehavior
}

// Covers reports whether a trigger with this many failures in a row is in fallback.
func (f *Fallback) Covers(failures int32) bool { return f != nil && failures > f.Threshold }

func (f *Fallback) goal(current int32) int32 {
	switch f.Behavior {
	case CurrentReplicas:
		return current
	case CurrentReplicasIfHigher:
		return max(current, f.Replicas)
	case CurrentReplicasIfLower:
		return min(current, f.Replicas)
	default:
		return f.Replicas
	}
}

// Failures counts a run of failures once per polling interval, however often
// the source was really asked, and says when the count next rises.
func Failures(since time.Time, interval time.Duration, now time.Time) (count int32, next time.Time) {
	intervals := max(now.Sub(since), 0)/interval + 1
	return int32(min(intervals, math.MaxInt32)), since.Add(intervals * interval)
}
