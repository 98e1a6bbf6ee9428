package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
)

func TestSpec(t *testing.T) {
	for name, tc := range map[string]struct {
		connection   string
		more         []string
		metric, host string
	}{
		"options stay out of the name": {"u:p@tcp(db.test:1)/shop?tls=true", nil, "mysql-shop", "db.test:1"},
		"the default port":             {"u:p@tcp(db.test)/shop", nil, "mysql-shop", "db.test:3306"},
		"parts":                        {"", []string{"host", "::1", "dbName", "a.b", "metricName", "unused"}, "mysql-a-b", "[::1]:3306"},
		"the string before a part":     {"u@tcp(db.test)/shop", []string{"host", "other.test", "dbName", "other"}, "mysql-shop", "db.test:3306"},
	} {
		t.Run(name, func(t *testing.T) {
			spec, err := sdktest.Start(t, mySQL).Spec(dialect.Trigger(tc.connection, "SELECT 1", tc.more...))
			if err != nil {
				t.Fatal(err)
			}
			if spec.GetMetrics()[0].GetName() != tc.metric || !slices.Equal(spec.GetHosts().GetNames(), []string{tc.host}) || len(spec.GetWarnings()) > 0 {
				t.Errorf("got %v, want %s on %s", spec, tc.metric, tc.host)
			}
		})
	}
}

func TestBadConnectionsAreRefusedWithoutTheirPassword(t *testing.T) {
	const valid = "u:hunter2@tcp(db.test)/shop"
	for name, tc := range map[string]struct{ connection, host, words string }{
		"nothing":            {"", "", "host: is required"},
		"a port in the host": {"", "db.test:3306", "no scheme, port or path"},
		"a URL":              {"mysql://u:hunter2@db.test:3306/shop", "", "it is not a URL"},
		"no database part":   {"u:hunter2@tcp(db.test)", "", "must have the form"},
		"a Unix socket":      {"u:hunter2@unix(" + t.TempDir() + "/socket)/shop", "", "Unix sockets"},
		"a named TLS config": {valid + "?tls=custom", "", "give certificates as ca"},
		"a removed option":   {valid + "?strict=true", "", "strict"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := sdktest.Start(t, mySQL).Spec(dialect.Trigger(tc.connection, "SELECT 1", "host", tc.host))
			sdktest.WantError(t, err, codes.InvalidArgument, tc.words)
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("%v shows the password", err)
			}
		})
	}
}

func TestNoServerIsOfferedThePluginsFiles(t *testing.T) {
	c := config{login: login{Connection: sdk.NewSecret("u@tcp(db.test)/shop?allowAllFiles=true")}}
	if err := c.Validate(); err != nil || c.driver.AllowAllFiles || len(c.warnings) != 1 {
		t.Errorf("got %v and the warnings %v, want allowAllFiles off with a warning", err, c.warnings)
	}
}

func TestCommentsMayPrecedeAReadingStatement(t *testing.T) {
	for _, query := range []string{"--\nSELECT 1", "-- a\r\n#\n(select 1)", "/**/ /** a\n*/ /*M a */ SHOW STATUS", "SELECT /*! STRAIGHT_JOIN */ 1"} {
		if !isReading(query) {
			t.Errorf("%q is refused", query)
		}
	}
}
