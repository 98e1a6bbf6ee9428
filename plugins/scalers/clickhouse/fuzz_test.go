package clickhouse

import (
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/sdk"
)

func FuzzConnection(f *testing.F) {
	// The marker takes the place of each $, so that an error which quotes the text shows.
	const marker = "c2VjcmV0"
	for _, seed := range []string{
		"clickhouse://u:$@a,b:9440/db?secure=false&compress=lz4", "https://u:$@a/db?skip_verify=true", "http://a?password=$&debug=true", "tcp://u:$%@a",
		"clickhouse://u:$@a/db#1",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, tls bool) {
		c := config{login: login{Connection: sdk.NewSecret(strings.ReplaceAll(text, "$", marker)), TLS: tls}}
		err := c.Validate()
		if err != nil && strings.Contains(err.Error(), marker) {
			t.Fatalf("the error quotes the connection string: %v", err)
		}
		if err == nil && (tls || strings.HasPrefix(text, "https://")) && c.driver.TLS == nil {
			t.Fatal("TLS is asked for, and the connection would not use it")
		}
	})
}
