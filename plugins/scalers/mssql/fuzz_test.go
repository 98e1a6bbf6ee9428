package mssql

import (
	"regexp"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"
)

func FuzzParseConnection(f *testing.F) {
	// The marker takes the place of each $, so that an error which quotes the text shows.
	const marker = "c2VjcmV0"
	for _, seed := range []string{
		`server=tcp:db,1433;user id=u;password="$;";TrustServerCertificate=true`, "sqlserver://u:$@db/instance?database=a&encrypt=$",
		"odbc:server=db;password={$}}};certificate=a", "server=db; ServerCertificate =a", "sqlserver://db?%43ertificate=a",
	} {
		f.Add(seed)
	}
	// The driver opens only a file that ends in .pem or .der. For any other, its error shows that it got that far.
	mayOpen := regexp.MustCompile(`(?i)(\.|%2e)(pe|de|[pd]?%)`)
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ReplaceAll(text, "$", marker); mayOpen.MatchString(text) {
			return
		}
		if _, err := msdsn.Parse(text); err != nil && strings.HasPrefix(err.Error(), "failed to setup TLS") && !namesFile(text) {
			t.Fatalf("the driver finds a file's name, and namesFile does not: %v", err)
		}
		driver, err := parseConnection(text)
		if err != nil && strings.Contains(err.Error(), marker) {
			t.Fatalf("the error quotes the connection string: %v", err)
		}
		if err == nil && driver.ChangePassword != "" {
			t.Fatal("the login would change the password")
		}
	})
}
