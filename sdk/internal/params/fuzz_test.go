package params

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

type everyType struct {
	Target  float64           `param:"target,target"`
	Whole   *int64            `param:"whole"`
	Small   uint8             `param:"small,optional"`
	Switch  bool              `param:"switch"`
	Timeout time.Duration     `param:"timeout" default:"3s"`
	Mode    string            `param:"mode" enum:"sum,max" default:"sum"`
	Names   []string          `param:"names,optional"`
	Counts  []int             `param:"counts,optional"`
	Headers map[string]string `param:"headers,optional"`
}

func FuzzDecode(f *testing.F) {
	for _, text := range []string{
		"", " 5 ", "5.0", "1e6", "-0", "1e-400", "1e999", "NaN", "+Inf", "0x10", "1_000", "256", "9223372036854775808", "9007199254740993",
		"TRUE", "MAX", "1h30m", "-1s", "9999999h", "a=1, b=2=3", "=1", ",,", "1,2,,x", "\xff\n", strings.Repeat("9", 400),
	} {
		f.Add(text)
	}
	schema, err := Compile(reflect.TypeFor[everyType]())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		trigger := &scalerv1.Trigger{Metadata: map[string]string{}}
		for _, p := range schema.Parameters() {
			trigger.Metadata[p.GetName()] = text
		}
		var got everyType
		refused := map[string]bool{}
		for _, p := range schema.Decode(trigger, reflect.ValueOf(&got).Elem()) {
			refused[p.GetParameter()] = true
			if message := p.GetMessage(); message == "" || len(message) > 400 || strings.Contains(message, "\n") {
				t.Errorf("%s: %q is not one short line", p.GetParameter(), message)
			}
		}

		exact, notExact := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		for name, sound := range map[string]bool{
			"target":  got.Target > 0 && !math.IsInf(got.Target, 0),
			"whole":   notExact != nil || (got.Whole != nil && *got.Whole == exact),
			"small":   notExact != nil || int64(got.Small) == exact,
			"timeout": got.Timeout > 0 && (notExact != nil || exact == 0 || got.Timeout.Milliseconds() == exact),
			"mode":    got.Mode == "sum" || got.Mode == "max",
			"names":   !slices.ContainsFunc(got.Names, func(n string) bool { return n == "" || n != strings.TrimSpace(n) }),
			"headers": got.Headers[""] == "",
		} {
			if !sound && !refused[name] {
				t.Errorf("%s took %q, which gave %+v", name, text, got)
			}
		}
		if notExact == nil && refused["whole"] {
			t.Errorf("the whole number %q was refused", text)
		}
	})
}
