// Package sqlcases holds what every SQL scaler must do, as cases to run against a real server.
package sqlcases

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Suite is a scaler, its server, and what differs between dialects.
type Suite struct {
	Type   sdk.Type
	Server *servers.Database
	// These are the names of the scaler's parameters.
	ConnectionKey, TargetKey, ActivationKey string
	// Prefix qualifies a table for the administrator.
	Prefix string
	// Slow is a query that takes an hour, and CountSlow one that counts how many of it are running.
	Slow, CountSlow string
}

// Trigger has a deadline that a busy machine can keep. More holds further metadata, as keys and values in turn.
func (s Suite) Trigger(connection, query string, more ...string) sdktest.Trigger {
	metadata := map[string]string{"query": query, s.TargetKey: "10", "timeout": "25s"}
	for i := 0; i < len(more); i += 2 {
		metadata[more[i]] = more[i+1]
	}
	return sdktest.Trigger{Metadata: metadata, Credentials: map[string]string{s.ConnectionKey: connection}}
}

// With adds parameters of a TriggerAuthentication.
func With(trigger sdktest.Trigger, credentials map[string]string) sdktest.Trigger {
	maps.Copy(trigger.Credentials, credentials)
	return trigger
}

// WantValue reads the trigger once.
func WantValue(t *testing.T, plugin *sdktest.Plugin, trigger sdktest.Trigger, want float64) {
	t.Helper()
	if got, err := plugin.Read(trigger); err != nil || got.Value != want {
		t.Errorf("%s: got %+v, %v, want %v", trigger.Metadata["query"], got, err, want)
	}
}

// Eventually waits until state returns nil.
func Eventually(t *testing.T, state func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := state(); err != nil; err = state() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Reads is a state for [Eventually].
func Reads(plugin *sdktest.Plugin, trigger sdktest.Trigger, want float64) func() error {
	return func() error {
		got, err := plugin.Read(trigger)
		if err == nil && got.Value != want {
			err = fmt.Errorf("%s: got %v, want %v", trigger.Metadata["query"], got.Value, want)
		}
		return err
	}
}

// timesOut waits for one wording, since on a busy machine the SDK's own deadline may come first. Each read must time out.
func timesOut(t *testing.T, plugin *sdktest.Plugin, trigger sdktest.Trigger, words string) {
	t.Helper()
	Eventually(t, func() error {
		got, err := plugin.Read(trigger)
		if status.Code(err) != codes.DeadlineExceeded {
			t.Fatalf("got %+v, %v, want a timeout", got, err)
		}
		if !strings.Contains(err.Error(), words) {
			return err
		}
		return nil
	})
}

// Run makes the table jobs, with three rows, and runs the shared cases and the dialect's own. At the end it restarts the server.
func (s Suite) Run(t *testing.T, own map[string]func(*testing.T, *sdktest.Plugin)) {
	s.Server.Exec(t, "CREATE TABLE "+s.Prefix+"jobs (n INT)", "INSERT INTO "+s.Prefix+"jobs VALUES (1), (2), (4)")
	cases := map[string]func(*testing.T, *sdktest.Plugin){
		"conformance":            func(_ *testing.T, p *sdktest.Plugin) { p.Conform(s.query(countJobs)) },
		"values":                 s.values,
		"no value is never zero": s.failures,
		"nothing is written":     s.writes,
		"a missing table is named until it is made":    s.missingTable,
		"a refused login hides its password":           s.refusedLogin,
		"the server stops a slow query":                s.slowQuery,
		"a silent server times out, and reads recover": s.silentServer,
		"triggers share a connection":                  s.sharing,
	}
	maps.Copy(cases, own)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { run(t, sdktest.Start(t, s.Type)) })
	}
	t.Run("reads fail while the server is down, and recover", func(t *testing.T) { s.restart(t, sdktest.Start(t, s.Type)) })
}

const countJobs = "SELECT COUNT(*) FROM jobs"

func (s Suite) query(text string, more ...string) sdktest.Trigger {
	return s.Trigger(s.Server.Connection, text, more...)
}

func (s Suite) relayed(t *testing.T) (*Relay, string) {
	relay := NewRelay(t, s.Server.Address)
	return relay, strings.Replace(s.Server.Connection, s.Server.Address, relay.Address, 1)
}

func (s Suite) values(t *testing.T, p *sdktest.Plugin) {
	for query, want := range map[string]sdk.Reading{
		countJobs:                            {Value: 3, Active: true},
		countJobs + ";":                      {Value: 3, Active: true},
		countJobs + " WHERE n > 9":           {},
		"SELECT SUM(n) / 2.0 FROM jobs":      {Value: 3.5, Active: true},
		"SELECT n FROM jobs ORDER BY n DESC": {Value: 4, Active: true},
		"SELECT 2":                           {Value: 2},
		"SELECT -5":                          {Value: -5},
		"SELECT ' 12.5 '":                    {Value: 12.5, Active: true},
		"SELECT 18446744073709551615":        {Value: 1 << 64, Active: true},
		"SELECT LENGTH('?%s$1')":             {Value: 5, Active: true},
	} {
		if got, err := p.Read(s.query(query, s.ActivationKey, "2")); err != nil || got != want {
			t.Errorf("%s: got %+v, %v, want %+v", query, got, err, want)
		}
	}
}

func (s Suite) failures(t *testing.T, p *sdktest.Plugin) {
	for query, want := range map[string]struct {
		code  codes.Code
		words string
	}{
		"SELECT SUM(n) FROM jobs WHERE n > 9": {codes.FailedPrecondition, "gave NULL"},
		"SELECT n FROM jobs WHERE n > 9":      {codes.FailedPrecondition, "gave no rows"},
		"SELECT 'NaN'":                        {codes.FailedPrecondition, "gave NaN"},
		"SELECT 1, 2":                         {codes.InvalidArgument, "gives 2 columns"},
		"SELECT 1, 2 FROM jobs WHERE n > 9":   {codes.InvalidArgument, "gives 2 columns"},
		"COMMIT":                              {codes.InvalidArgument, "gives 0 columns"},
		"SELECT ''":                           {codes.InvalidArgument, "not a number"},
		"SELECT CURRENT_DATE":                 {codes.InvalidArgument, "not a number"},
		"SELEKT 1":                            {codes.InvalidArgument, "SELEKT"},
		"SELECT absent FROM jobs":             {codes.InvalidArgument, "absent"},
		"SELECT REPEAT('1', 9000000)":         {codes.InvalidArgument, "MiB"},
	} {
		t.Run(query, func(t *testing.T) {
			_, err := p.Read(s.query(query))
			sdktest.WantError(t, err, want.code, want.words)
			WantValue(t, p, s.query(countJobs), 3)
		})
	}
}

func (s Suite) writes(t *testing.T, p *sdktest.Plugin) {
	// Neither may loosen the session for the next trigger.
	loosen := []string{"SET SESSION TRANSACTION READ WRITE", "COMMIT"}
	for query, words := range map[string]string{
		"DELETE FROM jobs":              "read-only",
		"INSERT INTO jobs VALUES (8)":   "read-only",
		"DROP TABLE jobs":               "read-only",
		"TRUNCATE TABLE jobs":           "read-only",
		"SELECT n FROM jobs FOR UPDATE": "read-only",
		"COMMIT; DELETE FROM jobs":      "the server rejects it",
	} {
		t.Run(query, func(t *testing.T) {
			for _, statement := range loosen {
				_, err := p.Read(s.query(statement))
				sdktest.WantError(t, err, codes.InvalidArgument)
			}
			_, err := p.Read(s.query(query))
			sdktest.WantError(t, err, codes.InvalidArgument, words)
			WantValue(t, p, s.query(countJobs), 3)
		})
	}
}

func (s Suite) missingTable(t *testing.T, p *sdktest.Plugin) {
	trigger := s.query("SELECT COUNT(*) FROM latecomer")
	_, err := p.Read(trigger)
	sdktest.WantError(t, err, codes.NotFound, "latecomer", "check the names")
	s.Server.Exec(t, "CREATE TABLE "+s.Prefix+"latecomer (n INT)")
	WantValue(t, p, trigger, 0)
	// A transaction that was left open would not see this.
	s.Server.Exec(t, "INSERT INTO "+s.Prefix+"latecomer VALUES (1)")
	WantValue(t, p, trigger, 1)
}

func (s Suite) refusedLogin(t *testing.T, p *sdktest.Plugin) {
	const wrong = "mistyped-password"
	WantValue(t, p, s.query(countJobs), 3) // leaves a connection that the wrong password must not get
	_, err := p.Read(s.Trigger(strings.Replace(s.Server.Connection, servers.DatabasePassword, wrong, 1), countJobs))
	sdktest.WantError(t, err, codes.Unauthenticated, "refuses the login")
	if strings.Contains(fmt.Sprint(err), wrong) {
		t.Errorf("%v shows the password", err)
	}
}

func (s Suite) slowQuery(t *testing.T, p *sdktest.Plugin) {
	timesOut(t, p, s.query(s.Slow, "timeout", "1s"), "the query ran out of time")
	Eventually(t, Reads(p, s.query(s.CountSlow), 0))
}

func (s Suite) silentServer(t *testing.T, p *sdktest.Plugin) {
	relay, connection := s.relayed(t)
	patient, hurried := s.Trigger(connection, countJobs), s.Trigger(connection, countJobs, "timeout", "300ms")
	WantValue(t, p, patient, 3)
	relay.Silent.Store(true)
	for range 2 { // on the connection that is open, and on a new one
		timesOut(t, p, hurried, relay.Address+" does not answer")
	}
	Eventually(t, relay.drained)
	relay.Silent.Store(false)
	WantValue(t, p, patient, 3)
}

func (r *Relay) drained() error {
	if open := r.Open.Load(); open > 0 {
		return fmt.Errorf("%d connections are still open", open)
	}
	return nil
}

func (s Suite) sharing(t *testing.T, p *sdktest.Plugin) {
	relay, connection := s.relayed(t)
	var triggers []sdktest.Trigger
	for i := range 30 {
		triggers = append(triggers, s.Trigger(connection, fmt.Sprint("SELECT ", i)))
		WantValue(t, p, triggers[i], float64(i))
	}
	if got := relay.Accepted.Load(); got != 1 {
		t.Errorf("made %d connections, want 1", got)
	}
	for _, trigger := range triggers {
		if err := p.Close(trigger); err != nil {
			t.Fatal(err)
		}
	}
	Eventually(t, relay.drained)
}

func (s Suite) restart(t *testing.T, p *sdktest.Plugin) {
	trigger := s.query(countJobs)
	WantValue(t, p, trigger, 3)
	s.Server.Stop()
	_, err := p.Read(trigger)
	sdktest.WantError(t, err, codes.Unavailable, s.Server.Address, "connection refused")
	if err := s.Server.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	WantValue(t, p, trigger, 3)
}
