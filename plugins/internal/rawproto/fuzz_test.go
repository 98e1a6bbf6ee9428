package rawproto

import (
	"bytes"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// FuzzReader compares with generated code. Each of these wrappers has its value as field 1.
func FuzzReader(f *testing.F) {
	for _, seed := range []Message{nil, Message{}.WithInt(1, -1).WithInt(1, 7), Message{}.WithString(1, "a").WithBool(2, true), Message("\x0d\x00\x00\xc0\x3f\x13\x14"), Message("\x0a\x7f")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		compare := func(want proto.Message, same func(*Reader) bool) {
			if proto.Unmarshal(data, want) != nil {
				return
			}
			// Generated code keeps a field of the wrong wire type as unknown, and a Reader refuses it.
			var r Reader
			if equal := same(&r); r.Err == nil && !equal || r.Err != nil && len(want.ProtoReflect().GetUnknown()) == 0 {
				t.Errorf("generated code reads %T %v, and a Reader does not: %v", want, want, r.Err)
			}
		}
		whole, text, float := &wrapperspb.Int64Value{}, &wrapperspb.BytesValue{}, &wrapperspb.FloatValue{}
		compare(whole, func(r *Reader) bool { return r.Int(data, 1) == whole.GetValue() })
		compare(text, func(r *Reader) bool { return bytes.Equal(r.Message(data, 1), text.GetValue()) })
		compare(float, func(r *Reader) bool {
			got, want := r.Float(data, 1), float64(float.GetValue())
			return got == want || math.IsNaN(got) && math.IsNaN(want)
		})
		var r Reader
		if inner := r.Message(Message{}.WithMessage(2, data), 2); inner == nil || !bytes.Equal(inner, data) {
			t.Errorf("the bytes read back as %q: %v", inner, r.Err)
		}
		r.Messages(data, 1) // also those that generated code refuses
	})
}
