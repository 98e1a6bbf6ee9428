package grpcsource

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func FuzzReply(f *testing.F) {
	for _, seed := range []string{"", "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05\x0a\x01a\x10\x01", "\x01\x00\x00\x00\x00", "\x00\xff\xff\xff\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		messages, err := splitMessages(body)
		if err != nil || len(body) == 0 {
			return
		}
		if _, err := splitMessages(body[:len(body)-1]); err == nil {
			t.Error("a reply that breaks off is taken for whole")
		}
		for _, message := range messages {
			var want wrapperspb.BytesValue
			got, err := Field(message, 1, protowire.BytesType)
			if err == nil && proto.Unmarshal(message, &want) == nil && !bytes.Equal(got, want.GetValue()) {
				t.Errorf("field 1 is %q, and generated code reads %q", got, want.GetValue())
			}
		}
	})
}
