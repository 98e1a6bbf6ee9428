package servers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Python has what the Python SDK needs to be installed, run and linted. It is the oldest that the SDK supports.
var Python = Declare(&Program{
	Name: "python3",
	Sources: []Source{Conda("python=3.11", "grpcio=1.83.1", "protobuf=7.35.1", "cryptography=50.0.2",
		"pip=26.2.1", "setuptools=84.0.0", "mypy=2.3.0", "ruff=0.16.9", "types-protobuf=7.34.1.20260518")},
	Hint: "install micromamba",
})

// TypeScript is the compiler, in a node_modules with all else that the TypeScript example locks.
var TypeScript = Declare(&Program{
	Name:    "tsc",
	Sources: []Source{lockedNPM("sdk/examples/typescript")},
	Hint:    "install Node.js 20.19 or later, with npm",
})

// lockedNPM installs the packages in the lock file of a folder of the checkout.
func lockedNPM(project string) Source {
	root, rootErr := Root()
	manifest, manifestErr := os.ReadFile(filepath.Join(root, project, "package.json"))
	lock, lockErr := os.ReadFile(filepath.Join(root, project, "package-lock.json"))
	return Source{
		What:  fmt.Sprintf("the packages of %s (lock file %.6x) from npm", project, sha256.Sum256(lock)),
		Takes: "under a minute", Needs: "npm", Bin: "node_modules/.bin",
		Install: func(dir string) error {
			err := errors.Join(rootErr, manifestErr, lockErr,
				os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644),
				os.WriteFile(filepath.Join(dir, "package-lock.json"), lock, 0o644))
			if err != nil {
				return err
			}
			return run(exec.Command("npm", "ci", "--prefix", dir, "--include=dev", "--no-audit", "--no-fund", "--ignore-scripts"))
		},
	}
}
