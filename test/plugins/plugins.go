// Package plugins installs the plugins that tests and benchmarks run. Each
// takes its trigger type, and the rogue its vice, from the name of its file.
package plugins

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// A Program is a plugin's source directory.
type Program string

const (
	// Gauge is a good plugin on the SDK, which reports the number in a file.
	Gauge Program = "gauge"
	// Rogue breaks the contract.
	Rogue Program = "rogue"
)

// built builds the programs once, and returns their directory.
var built = sync.OnceValues(func() (string, error) {
	root, err := servers.Root()
	if err != nil {
		return "", err
	}
	dir, _, err := servers.ScratchDir()
	if err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+"/", "./test/plugins/gauge", "./test/plugins/rogue")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return dir, nil
})

// Dir makes an empty plugin directory that ends with t.
func Dir(t servers.T) string {
	t.Helper()
	dir, remove, err := servers.ScratchDir()
	must(t, err)
	t.Cleanup(remove)
	return dir
}

// Install puts the program in dir as bellows-scaler-<name>, in place of what is there, and returns that path.
func (p Program) Install(t servers.T, dir, name string) string {
	t.Helper()
	from, err := built()
	must(t, err)
	return place(t, dir, name, `cp "$1" "$0"`, filepath.Join(from, string(p)))
}

// Script is Install for an executable file with that text.
func Script(t servers.T, dir, name, text string) string {
	t.Helper()
	return place(t, dir, name, `printf %s "$1" >"$0" && chmod +x "$0"`, text)
}

// place has a shell write the file. One that this process had open for writing
// could be inherited by a fork, and would then refuse to run.
func place(t servers.T, dir, name, command, argument string) string {
	t.Helper()
	path, draft := filepath.Join(dir, "bellows-scaler-"+name), filepath.Join(dir, "draft-"+name)
	must(t, exec.Command("sh", "-c", command, draft, argument).Run())
	must(t, os.Rename(draft, path))
	return path
}

// A Dial is the file that a Gauge reads.
type Dial struct {
	Path string
	t    servers.T
}

// NewDial returns a Dial that stands at value.
func NewDial(t servers.T, value float64) Dial {
	d := Dial{filepath.Join(Dir(t), "value"), t}
	d.Set(value)
	return d
}

// Set moves the dial.
func (d Dial) Set(value float64) {
	d.t.Helper()
	must(d.t, os.WriteFile(d.Path+".new", strconv.AppendFloat(nil, value, 'g', -1, 64), 0o600))
	must(d.t, os.Rename(d.Path+".new", d.Path))
}

func must(t servers.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
