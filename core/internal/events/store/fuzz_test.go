package store

import (
	"bytes"
	"compress/gzip"
	"slices"
	"testing"
)

func FuzzDecode(f *testing.F) {
	const line = `{"id":"1","time":"2027-03-14T13:00:00.5+01:00","type":"t","subject":"shop/scaledobject/web","data":{"a": "<"}}` + "\n"
	for _, seed := range []string{line + line, line + `{"id":"1","data":null}`, line + "{", "null"} {
		f.Add([]byte(seed), uint(150))
	}
	zipped, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	f.Fuzz(func(t *testing.T, lines []byte, cut uint) {
		var stored bytes.Buffer
		zipped.Reset(&stored)
		_, _ = zipped.Write(lines)
		_ = zipped.Close()
		records, _ := decode(stored.Bytes(), map[string]*Record{})

		early, err := decode(stored.Bytes()[:cut%uint(stored.Len())], map[string]*Record{})
		if err == nil || len(early) > len(records) || !slices.EqualFunc(early, records[:len(early)], (*Record).equal) {
			t.Fatalf("a segment that is cut gives %d of %d records, and the error %v", len(early), len(records), err)
		}
		if len(records) == 0 {
			return
		}
		// What was read is stored again when its segment is rewritten.
		rewritten, err := encode(records)
		if err != nil {
			t.Fatal(err)
		}
		again, err := decode(rewritten, map[string]*Record{})
		if err != nil || !slices.EqualFunc(again, records, func(a, b *Record) bool { return a.ID == b.ID && a.Subject == b.Subject && a.Time.Equal(b.Time) }) {
			t.Fatalf("%d records read back as %d others: %v", len(records), len(again), err)
		}
	})
}
