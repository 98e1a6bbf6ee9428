package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

var buildProduct = sync.OnceValue(func() error {
	// The Makefile sets this where it has just built.
	if os.Getenv("BELLOWS_BUILT") != "" {
		return nil
	}
	return build("make", "build")
})

// Path returns the absolute path of a file of the checkout.
func Path(t servers.T, elements ...string) string {
	t.Helper()
	root, err := servers.Root()
	check(t, err)
	return filepath.Join(root, filepath.Join(elements...))
}

// Binary returns the path of one of the binaries of `make build`, which it runs once.
func Binary(t servers.T, name string) string {
	t.Helper()
	check(t, buildProduct())
	return Path(t, "bin", name)
}

// Build compiles another command of the checkout, such as "./test/demo/bellows-scaler-demo".
func Build(t servers.T, pkg string) string {
	t.Helper()
	path := Path(t, "bin", "test", filepath.Base(pkg))
	check(t, build("go", "build", "-ldflags=-s -w", "-o", path, pkg))
	return path
}

func build(name string, args ...string) error {
	root, err := servers.Root()
	if err != nil {
		return err
	}
	unlock, err := servers.Lock("build" + filepath.Base(root))
	if err != nil {
		return err
	}
	defer unlock()
	cmd := exec.Command(name, args...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// PluginDir makes a folder for [Options.PluginDir] with links to these executables.
func PluginDir(t servers.T, executables ...string) string {
	t.Helper()
	dir := ScratchDir(t)
	for _, path := range executables {
		check(t, os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
	}
	return dir
}

// Listen runs a plugin on its own, on a loopback port, and returns its address.
func Listen(t servers.T, executable string, args ...string) (string, *servers.Process) {
	t.Helper()
	address := servers.Loopback(servers.Port(t))
	return address, servers.Run(t, servers.Command{
		Path: executable, Args: append([]string{"--listen", address}, args...), Ready: servers.Listening(address),
	})
}
