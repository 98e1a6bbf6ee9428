package mongodb

import (
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

func FuzzParseOffline(f *testing.F) {
	// The marker takes the place of each $, so that an error which quotes the text shows.
	const marker = "c2VjcmV0"
	for _, seed := range []string{"u:$@a:1,[::1]/db?replicaSet=r;tls=true", "u:$?@a/?srvMaxHosts=1&tlsInsecure=true", "u:$%@a", "a/?x=@&%74lsCAFile=", "a/?tlsCertificateKeyFile="} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, rest string, srv bool) {
		rest = strings.ReplaceAll(rest, "$", marker)
		// With this scheme the driver's own parser asks no DNS server, and it opens no file.
		uri := "mongodb://" + rest
		stated, statedErr := connstring.Parse(uri)
		if srv {
			uri = srvScheme + "://" + rest
		}
		_, isSRV, err := parseOffline("connectionString", uri)
		if err != nil && strings.Contains(err.Error(), marker) {
			t.Fatalf("the error quotes the connection string: %v", err)
		}
		if err == nil && isSRV != srv {
			t.Fatalf("isSRV is %t", isSRV)
		}
		namesFile := statedErr == nil && (stated.SSLCaFileSet || stated.SSLClientCertificateKeyFileSet || stated.SSLCertificateFileSet || stated.SSLPrivateKeyFileSet)
		if namesFile && (err == nil || !strings.Contains(err.Error(), "would read a file")) {
			t.Fatalf("the driver finds a file's name, and the error is %v", err)
		}
	})
}
