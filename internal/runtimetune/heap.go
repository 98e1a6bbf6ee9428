package runtimetune

import (
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbageAllowed is how far a heap may grow between collections, within these shares of what is live.
	garbageAllowed         = 30 << 20
	minPercent, maxPercent = 20, 100
	// quietPercent is the share for a process that has allocated little of late.
	quietPercent = 30
	// percentStep makes changes rare, since each stops the world.
	percentStep = 10
	// recentSamples is about how many samples count towards the recent allocation.
	recentSamples = 10
	// minHeap is the size below which Go does not collect at a GOGC of 100. It shrinks with GOGC.
	minHeap = 4 << 20
)

// followHeap keeps a large or quiet heap from doubling, as it does by default.
func followHeap() (adjust func()) {
	samples, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}, maxPercent
	var allocated, recent uint64
	return func() {
		metrics.Read(samples)
		live, total := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		recent, allocated = recent-recent/recentSamples+total-allocated, total
		if next := gcPercent(live, recent); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// gcPercent allows no more garbage than the process allocated recently, down to quietPercent.
// A quiet process then holds little of it, and that costs one collection in recentSamples at most.
func gcPercent(live, recent uint64) int {
	live = max(live, minHeap)
	percent := int(min(100*garbageAllowed/live, max(100*recent/live, quietPercent), maxPercent))
	return max(percent/percentStep*percentStep, minPercent)
}
