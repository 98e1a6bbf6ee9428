package schedule

import (
	"strings"
	"testing"
	"time"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
)

// FuzzWindows holds that a state lasts until the time that it names, and that Next follows it.
func FuzzWindows(f *testing.F) {
	f.Add("2027-11-26T00:00", "2027-11-30", "Mon friday", "20:00", "06:00", uint8(1), uint32(1827187200), uint32(3600))
	f.Add("2027-03-28 02:30", "2027-10-31T02:30:01", "Sun", "02:15:30", "24:00", uint8(1), uint32(1806195600), uint32(86400))
	f.Add("2011-12-30", "2012-01-01", "", "", "", uint8(4), uint32(1325152800), uint32(1))
	// The clocks of the last three change by half an hour, at midnight, and once by a whole day.
	zones := []string{"UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia"}
	f.Fuzz(func(t *testing.T, start, end, days, from, to string, zone uint8, seconds, later uint32) {
		dated, weekly := bellows.ScheduleWindow{Start: start, End: end}, bellows.ScheduleWindow{Days: strings.Fields(days), From: from, To: to}
		for _, windows := range [][]bellows.ScheduleWindow{{dated}, {weekly}, {dated, weekly}} {
			s, problems := Parse("s", &bellows.ScalingScheduleSpec{TimeZone: zones[int(zone)%len(zones)], Windows: windows})
			if problems != nil {
				continue
			}
			now := time.Unix(int64(seconds), 0)
			state := s.At(now)
			if at := now.Add(time.Duration(later) * time.Second); (state.Until.IsZero() || at.Before(state.Until)) && s.At(at).Window != state.Window {
				t.Fatalf("%+v: the state at %v lasts until %v, but is another at %v", windows, now, state.Until, at)
			}
			if !state.Until.IsZero() && (!state.Until.After(now) || s.At(state.Until).Window != state.Next || s.At(state.Until.Add(-1)).Window != state.Window) {
				t.Fatalf("%+v: the state at %v does not change as it says at %v", windows, now, state.Until)
			}
		}
	})
}
