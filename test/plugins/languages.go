package plugins

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// PythonWithSDK installs the SDK as a user would, but offline, into a new virtual environment. It returns that Python.
func PythonWithSDK(t servers.T) string {
	t.Helper()
	base, dir := servers.Require(t, servers.Python), Dir(t)
	copyFromCheckout(t, dir, "sdk/python", "pyproject.toml", "src") // pip builds inside the folder that it is given
	python := filepath.Join(dir, "venv", "bin", "python3")
	runIn(t, dir, base, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
	runIn(t, dir, python, "-m", "pip", "--isolated", "install", "--no-index", "--no-build-isolation", "--no-cache-dir", ".")
	return python
}

// PythonScript installs a program of sdk/python as the plugin of that name in dir, and returns its path.
func PythonScript(t servers.T, python, file, dir, name string) string {
	t.Helper()
	root, err := servers.Root()
	must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "sdk", "python", file))
	must(t, err)
	return Script(t, dir, name, "#!"+python+"\n"+string(text))
}

// TypeScriptExample compiles the example, and returns an executable that runs it.
func TypeScriptExample(t servers.T) string {
	t.Helper()
	tsc, dir := servers.Require(t, servers.TypeScript), Dir(t)
	copyFromCheckout(t, dir, "sdk/examples/typescript", "package.json", "tsconfig.json", "src")
	must(t, os.Symlink(filepath.Dir(filepath.Dir(tsc)), filepath.Join(dir, "node_modules")))
	runIn(t, dir, tsc)
	return Script(t, dir, "backlog", "#!/bin/sh\nexec node "+dir+`/dist/main.js "$@"`)
}

func copyFromCheckout(t servers.T, to, folder string, names ...string) {
	t.Helper()
	root, err := servers.Root()
	must(t, err)
	runIn(t, filepath.Join(root, folder), "cp", append(append([]string{"-R"}, names...), to)...)
}

func runIn(t servers.T, dir, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}
