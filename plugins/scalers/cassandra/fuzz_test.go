package cassandra

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func FuzzFrame(f *testing.F) {
	const rows = "\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00\x01\x00\x00\x00\x01p\x00\x01k\x00\x01t\x00\x01c"
	f.Add(byte(0), byte(opResult), []byte(rows+"\x00\x02\x00\x00\x00\x01\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x01\x07"), uint(40))
	f.Add(byte(hasWarnings), byte(opResult), []byte("\x00\x01\x00\x01w"+rows+"\x00\x06\x00\x00\x00\x01\x00\x00\x00\x05\x00\x00\x00\x02\xff"), uint(7))
	f.Add(byte(0), byte(opResult), []byte(rows+"\x00\x00\x00\x0a.ShortType\x00\x00\x00\x01\xff\xff\xff\xff"), uint(44))
	f.Add(byte(hasTraceID|hasPayload), byte(opError), []byte("\x00\x00\x22\x00\x00\x02no"), uint(3))
	f.Fuzz(func(t *testing.T, flags, opcode byte, content []byte, cut uint) {
		read := func(content []byte) (any, error) {
			_, body, err := readFrame(bytes.NewReader(appendBytes([]byte{0x84, flags, 0, 0, opcode}, content)))
			if err != nil {
				return nil, err
			}
			result, _, err := readPage(body)
			if result.First != nil && len(*result.First) > 3*maxNumberBytes {
				t.Errorf("the value has %d bytes", len(*result.First))
			}
			return result, err
		}
		_, _, _ = readFrame(bytes.NewReader(content)) // as a header too
		whole, err := read(content)
		if err != nil {
			return
		}
		// The decoder gives zeros past the end, and those must never pass for a value.
		if early, err := read(content[:cut%uint(len(content))]); err == nil && !reflect.DeepEqual(early, whole) {
			t.Errorf("the whole body gives %+v, and its start %+v", whole, early)
		}
	})
}

func FuzzSelectStatement(f *testing.F) {
	for _, seed := range []string{"SELECT 1", "-- a\r// b\n/* c **/ select 1", "/*/ SELECT */ TRUNCATE t", "--\nUPDATE t\nSELECT"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if !selectStatement.MatchString(query) {
			return
		}
		for rest := query; ; {
			switch rest = strings.TrimSpace(rest); {
			case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"):
				rest = rest[strings.IndexAny(rest+"\n", "\r\n"):]
			case strings.HasPrefix(rest, "/*"):
				_, rest, _ = strings.Cut(rest[2:], "*/")
			case strings.HasPrefix(strings.ToUpper(rest), "SELECT"):
				return
			default:
				t.Fatalf("the server would run %q", rest)
			}
		}
	})
}
