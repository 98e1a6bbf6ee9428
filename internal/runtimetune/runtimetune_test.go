package runtimetune

import "testing"

func TestAProcessGetsAllCPUsAtOnceAndOneAfterAQuietTime(t *testing.T) {
	for name, tc := range map[string]struct {
		loads   []float64
		allCPUs bool
	}{
		"a middling load keeps one CPU": {[]float64{0.1, 0.5, 0.5}, false},
		"one busy sample gets all":      {[]float64{0.1, 0.7}, true},
		"a middling load does not end":  {[]float64{0.7, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4}, true},
		"nor does a short lull":         {[]float64{0.7, 0, 0, 0, 0, 0.4, 0, 0, 0, 0}, true},
		"a long one does":               {[]float64{0.7, 0, 0, 0, 0, 0}, false},
	} {
		var w cpuMode
		for _, load := range tc.loads {
			w = w.next(load)
		}
		if w.allCPUs != tc.allCPUs {
			t.Errorf("%s: got %+v", name, w)
		}
	}
}

func TestUnderLoadOnlyALargeHeapIsCollectedSooner(t *testing.T) {
	for mib, want := range map[uint64]int{0: 100, 30: 100, 40: 70, 60: 50, 100: 30, 110: 20, 5000: 20} {
		if got := gcPercent(mib<<20, 1<<30); got != want {
			t.Errorf("%d MiB live: got GOGC %d, want %d", mib, got, want)
		}
	}
}

func TestAQuietProcessHoldsLittleGarbage(t *testing.T) {
	for name, tc := range map[string]struct {
		liveMiB, recentMiB uint64
		want               int
	}{
		"an idle plugin":           {1, 0, 30},
		"a plugin with some reads": {1, 2, 50},
		"a busy plugin":            {1, 4, 100},
		"an idle core":             {10, 1, 30},
		"a core with some reads":   {10, 7, 70},
	} {
		if got := gcPercent(tc.liveMiB<<20, tc.recentMiB<<20); got != tc.want {
			t.Errorf("%s: got GOGC %d, want %d", name, got, tc.want)
		}
	}
}
