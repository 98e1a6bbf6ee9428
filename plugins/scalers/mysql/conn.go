package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/bellows-autoscaler/bellows/plugins/internal/sqlsource"
	"github.com/bellows-autoscaler/bellows/sdk"
)

// maxReplyBytes bounds one read. The driver has no limit, and holds a whole row in memory.
const maxReplyBytes = 8 << 20

var (
	errTooLarge  = sdk.Invalid("query", "gives more than 8 MiB; select a single number")
	errNotSelect = sdk.Invalid("query", "must start with SELECT, WITH or SHOW, since the server has no read-only transactions")
)

// A session is what is used of the driver's connection.
type session interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

type conn struct {
	session session
	wire    *boundedConn
	// limiters are those that the server has not yet refused.
	limiters []func(time.Duration) string
	// noReadOnly says that the server has refused a read-only transaction, as TiDB does.
	noReadOnly bool
}

// limiters set the time limit of MySQL's statements, and of MariaDB's.
var limiters = []func(time.Duration) string{
	func(d time.Duration) string {
		return fmt.Sprintf("SET SESSION max_execution_time = %d", d.Milliseconds())
	},
	func(d time.Duration) string { return fmt.Sprintf("SET SESSION max_statement_time = %.3f", d.Seconds()) },
}

func connector(shared *mysql.Config) func(context.Context) (sqlsource.Conn, error) {
	return func(ctx context.Context) (sqlsource.Conn, error) {
		wire, config := &boundedConn{left: maxReplyBytes}, shared.Clone()
		config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
			wire.Conn, err = sdk.Dialer().DialContext(ctx, network, address)
			return wire, err
		}
		dialer, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		opened, err := dialer.Connect(ctx)
		if err != nil {
			return nil, connectError{err}
		}
		return &conn{session: opened.(session), wire: wire, limiters: limiters}, nil
	}
}

// A connectError came before the query was sent.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

func (c *conn) Begin(ctx context.Context, limit time.Duration) error {
	c.wire.left = maxReplyBytes
	if err := c.setLimit(ctx, limit); err != nil {
		return err
	}
	if !c.noReadOnly {
		// Statements such as DROP commit first, and then have the session's mode, not the transaction's.
		err := c.exec(ctx, "SET SESSION TRANSACTION READ ONLY")
		if err == nil {
			err = c.exec(ctx, "START TRANSACTION READ ONLY")
		}
		if c.noReadOnly = isUnsupported(err); !c.noReadOnly {
			return err
		}
	}
	return c.exec(ctx, "START TRANSACTION")
}

// isUnsupported reports whether the server refused a statement because it does not have it.
func isUnsupported(err error) bool {
	const syntaxError, notSupported = 1064, 1235
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (refusal.Number == notSupported || refusal.Number == syntaxError)
}

var (
	// readingStatement matches a query as far as its first word, past any comments.
	readingStatement = regexp.MustCompile(`(?i)^(?:[\s(]|(?:--(?:[ \t\r\f][^\n]*)?|#[^\n]*)\n|/\*(?:[^*]|\*+[^*/])*\*+/)*(?:SELECT|WITH|SHOW|TABLE|VALUES)\b`)
	// executableComment starts a comment that the server runs. MariaDB adds /*M!, and TiDB /*T!.
	executableComment = regexp.MustCompile(`/\*[MT]?!`)
)

// isReading reports whether a rollback undoes the statement, should it write after all.
func isReading(query string) bool {
	start := readingStatement.FindString(query)
	return start != "" && !executableComment.MatchString(start)
}

// setLimit leaves a server that knows neither variable to the read's own deadline.
func (c *conn) setLimit(ctx context.Context, limit time.Duration) error {
	const unknownVariable = 1193
	for ; len(c.limiters) > 0; c.limiters = c.limiters[1:] {
		if err := c.exec(ctx, c.limiters[0](limit)); !errors.Is(err, &mysql.MySQLError{Number: unknownVariable}) {
			return err
		}
	}
	return nil
}

func (c *conn) Query(ctx context.Context, text string) (result sqlsource.Result, err error) {
	if c.noReadOnly && !isReading(text) {
		return result, errNotSelect
	}
	rows, err := c.session.QueryContext(ctx, text, nil)
	if err == nil {
		result, err = firstOf(rows)
		err = errors.Join(err, rows.Close())
	}
	if err != nil && c.wire.left <= 0 {
		return result, errTooLarge
	}
	return result, err
}

// firstOf reads to the end, since the driver's Close would do so with no deadline.
func firstOf(rows driver.Rows) (sqlsource.Result, error) {
	result := sqlsource.Result{Columns: len(rows.Columns())}
	for first := true; ; first = false {
		row := make([]driver.Value, len(rows.Columns()))
		var err error
		for len(row) > 0 && err == nil {
			if err = rows.Next(row); err == nil && first && !result.HasRow {
				result.HasRow, result.First = true, textOf(row[0])
			}
		}
		if sets, ok := rows.(driver.RowsNextResultSet); ok && (err == nil || errors.Is(err, io.EOF)) {
			err = sets.NextResultSet()
		}
		if errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return result, err
		}
	}
}

func textOf(value driver.Value) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return new(string(value))
	default:
		return new(fmt.Sprint(value))
	}
}

func (c *conn) Rollback(ctx context.Context) error { return c.exec(ctx, "ROLLBACK") }

func (c *conn) Close() { _ = c.session.Close() }

func (c *conn) exec(ctx context.Context, statement string) error {
	_, err := c.session.ExecContext(ctx, statement, nil)
	return err
}

type boundedConn struct {
	net.Conn
	left int
}

func (c *boundedConn) Read(into []byte) (int, error) {
	if c.left <= 0 {
		return 0, errTooLarge
	}
	n, err := c.Conn.Read(into[:min(len(into), c.left)])
	c.left -= n
	return n, err
}
