package mysql

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParseConnection(f *testing.F) {
	// The marker takes the place of each $, so that an error which quotes the text shows.
	const marker = "c2VjcmV0"
	for _, seed := range []string{"u:$@tcp(db:3306)/app?tls=true&timeout=1s", "u:$@unix(/s)/app", "mysql://u:$@db/app", "u:$@/app?strict=1", "/?tls=$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		driver, err := parseConnection(strings.ReplaceAll(text, "$", marker))
		if err != nil && strings.Contains(err.Error(), marker) {
			t.Fatalf("the error quotes the connection string: %v", err)
		}
		if err == nil && (!strings.HasPrefix(driver.Net, "tcp") || driver.Addr == "") {
			t.Fatalf("the server is %s(%s)", driver.Net, driver.Addr)
		}
	})
}

func FuzzReadingStatement(f *testing.F) {
	for _, seed := range []string{
		"SELECT 1", "-- a\n# b\n/* c **/ (with t", "DROP TABLE t", "--\nCREATE TABLE t AS\nSELECT 1",
		"/*! CREATE TABLE t AS */ SELECT 1", "/*M! CREATE TABLE t AS */ SELECT 1", "/*T! DROP */ TABLE t",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if !isReading(query) {
			return
		}
		rest := skipComments(query)
		if !slices.ContainsFunc([]string{"SELECT", "WITH", "SHOW", "TABLE", "VALUES"}, func(word string) bool { return strings.HasPrefix(strings.ToUpper(rest), word) }) {
			t.Errorf("the server would run %q", rest)
		}
	})
}

// skipComments returns the query from the first text that MySQL, MariaDB or TiDB runs, less opening brackets.
func skipComments(query string) string {
	for {
		switch query = strings.TrimLeft(query, "( \t\r\n\f"); {
		case strings.HasPrefix(query, "#"), strings.HasPrefix(query, "--") && len(query) > 2 && query[2] <= ' ':
			_, query, _ = strings.Cut(query, "\n")
		case strings.HasPrefix(query, "/*!"), strings.HasPrefix(query, "/*M!"), strings.HasPrefix(query, "/*T!"):
			return query
		case strings.HasPrefix(query, "/*"):
			_, query, _ = strings.Cut(query[2:], "*/")
		default:
			return query
		}
	}
}
