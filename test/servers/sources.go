package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Conda installs conda-forge packages, each given as name=version.
func Conda(packages ...string) Source {
	return Source{
		What:  strings.Join(packages, ", ") + " from conda-forge",
		Takes: "under a minute", Needs: "micromamba", Bin: "bin",
		Install: func(dir string) error {
			// micromamba refuses a folder that exists and is not an environment.
			if err := os.Remove(dir); err != nil {
				return err
			}
			args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
			return run(exec.Command("micromamba", append(args, packages...)...))
		},
	}
}

// Debian unpacks packages of the machine's own release. It does not install
// them: that needs root, and may start a service on every interface.
func Debian(packages ...string) Source {
	return Source{
		What:  strings.Join(packages, ", ") + " from apt",
		Takes: "a few seconds", Needs: "apt-get", Bin: "usr/bin",
		Install: func(dir string) error {
			scratch, err := os.MkdirTemp(dir, "download")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(scratch) }()
			if err := aptDownload(scratch, packages); err != nil {
				return err
			}
			archives, err := filepath.Glob(filepath.Join(scratch, "*.deb"))
			if err != nil {
				return err
			}
			for _, archive := range archives {
				if err := run(exec.Command("dpkg", "-x", archive, dir)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func aptDownload(dir string, packages []string) error {
	apt := func(args ...string) error {
		cmd := exec.Command("apt-get", args...)
		cmd.Dir = dir
		return run(cmd)
	}
	download := append([]string{"download"}, packages...)
	if apt(download...) == nil {
		return nil
	}
	// The machine's package lists are missing or stale, and only root may update them.
	lists := filepath.Join(dir, "lists")
	if err := os.MkdirAll(filepath.Join(lists, "partial"), 0o755); err != nil {
		return err
	}
	private := []string{"-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + dir}
	if err := apt(append(private, "update")...); err != nil {
		return err
	}
	return apt(append(private, download...)...)
}

// NPM installs npm packages, each given as name@version.
func NPM(packages ...string) Source {
	return Source{
		What:  strings.Join(packages, ", ") + " from npm",
		Takes: "about a minute", Needs: "npm", Bin: "node_modules/.bin",
		Install: func(dir string) error {
			args := []string{"install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts"}
			return run(exec.Command("npm", append(args, packages...)...))
		},
	}
}

// GoInstall builds a command, given as package@version.
func GoInstall(command, takes string) Source {
	return Source{
		What:  command + " from source",
		Takes: takes, Needs: "go", Bin: "bin",
		Install: func(dir string) error {
			cmd := exec.Command("go", "install", "-ldflags=-s -w", command)
			cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"))
			return run(cmd)
		},
	}
}
