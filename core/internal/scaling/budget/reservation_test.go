package budget

import (
	"slices"
	"testing"
	"time"
)

func TestAReservationFallsOnlyOnceTheHPAsStepIsOver(t *testing.T) {
	// Each row has one maximum a second.
	for name, tc := range map[string]struct{ maxima, want []int32 }{
		"a rise counts at once":           {[]int32{2, 8}, []int32{2, 8}},
		"a fall counts 2 s later":         {[]int32{8, 2, 2, 2}, []int32{8, 8, 8, 2}},
		"a second fall has its own wait":  {[]int32{8, 5, 2, 2, 2, 2}, []int32{8, 8, 8, 5, 5, 2}},
		"steady falls free as they go":    {[]int32{8, 7, 6, 5, 4, 3}, []int32{8, 8, 8, 7, 7, 5}},
		"a rise during the wait is held":  {[]int32{8, 2, 6, 2, 2, 2}, []int32{8, 8, 8, 6, 6, 2}},
		"an HPA that is gone is released": {[]int32{8, 0, 0, 0}, []int32{8, 8, 8, 0}},
	} {
		var r Reservation
		var got []int32
		for second, maximum := range tc.maxima {
			got = append(got, r.Update(maximum, time.Unix(int64(second), 0)))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
