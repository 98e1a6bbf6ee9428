package influxdb

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func FuzzFlux(f *testing.F) {
	const table = "#datatype,string,long,dateTime:RFC3339,double\r\n,result,table,_time,_value\r\n,_result,0,2027-03-14T13:00:00Z,1.5\r\n,_result,1,,\r\n\r\n"
	const failure = "#datatype,string,string\r\n,error,reference\r\n,\"out of, memory\",897\r\n"
	for _, seed := range []string{"\r\n", table, table + table, table + failure, "#datatype,long\n#group,false\n,_value\n,7\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		points, err := fluxPoints(body, strings.TrimSpace)
		if err != nil {
			return
		}
		if lines := bytes.Count(body, []byte("\n")); len(points) > min(lines, maxRows) {
			t.Errorf("%d lines gave %d points", lines, len(points))
		}
		if _, err := fluxPoints(slices.Concat(body, []byte("\n"+failure)), strings.TrimSpace); err == nil {
			t.Error("an error after the records is lost")
		}
	})
}
