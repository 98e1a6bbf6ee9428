package servers

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
)

// Every [Database] has the database "shop", and the user "scaler", who may read and write it.
const DatabasePassword = "correct-horse-battery"

// A Database is a real SQL server. It offers TLS, and does not require it.
type Database struct {
	*Process
	// Address is its host and port.
	Address string
	// Connection is the connection string of the user "scaler".
	Connection string
	// Authority signed the server's certificate, and the server trusts its client certificates.
	Authority *Authority

	dir string
	// shutdown, if set, is the signal at which the server ends without waiting for its clients.
	shutdown syscall.Signal
	exec     func(ctx context.Context, statement string) error
}

// newDatabase makes the server's folder, with ca.pem, cert.pem and key.pem in it.
func newDatabase(t T, port int) *Database {
	t.Helper()
	dir, remove, err := ScratchDir()
	check(t, err)
	t.Cleanup(remove)
	d := &Database{Address: Loopback(port), Authority: NewAuthority(), dir: dir}
	pair := d.Authority.Issue("database")
	for name, content := range map[string][]byte{"ca.pem": d.Authority.Cert, "cert.pem": pair.Cert, "key.pem": pair.Key} {
		check(t, os.WriteFile(d.path(name), content, 0o600))
	}
	return d
}

func (d *Database) path(name string) string { return filepath.Join(d.dir, name) }

func (d *Database) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	return d.exec(ctx, "SELECT 1")
}

// Stop is [Process.Stop], and drops the clients.
func (d *Database) Stop() {
	if d.shutdown != 0 {
		d.Signal(d.shutdown)
	}
	d.Process.Stop()
}

// Exec runs statements as the administrator, each on a connection of its own.
func (d *Database) Exec(t T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := d.exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}
