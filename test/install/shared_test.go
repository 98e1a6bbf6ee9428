package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func TestEveryPluginRunsUnderItsOwnName(t *testing.T) {
	mains, err := filepath.Glob(harness.Path(t, "plugins", "bellows-*"))
	if err != nil || len(mains) == 0 {
		t.Fatalf("found no plugin (%v)", err)
	}
	for _, main := range mains {
		name := filepath.Base(main)
		must(t, harness.Contains(run(t, "", nil, harness.Binary(t, name), "--version"), name+" "))
	}
}

func TestALinkOfAnotherNameServesThePluginThatItLeadsTo(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink(harness.Binary(t, "bellows-scaler-cron"), filepath.Join(dir, "clock")))
	must(t, os.Symlink("clock", filepath.Join(dir, "bellows-scaler-canary")))
	noCluster := []string{"HOME=" + dir, "KUBECONFIG=", "KUBERNETES_SERVICE_HOST="}
	must(t, harness.Contains(run(t, "", noCluster, harness.Binary(t, "bellows"), "plugins", "--plugin-dir", dir), "canary", "healthy", "cron"))
	// A shell passes the bare name of a command that it found in PATH.
	must(t, harness.Contains(run(t, "", []string{"PATH=" + dir}, "/bin/sh", "-c", "clock --version"), "clock "))
}

func TestTheSharedProgramSaysHowToStartIt(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), harness.Binary(t, "bellows-plugins-common")).CombinedOutput()
	if err == nil {
		t.Error("it ran with no plugin's name")
	}
	must(t, harness.Contains(string(output), "ln -s bellows-plugins-common bellows-scaler-cron", "bellows-scaler-redis"))
}

// Each plugin runs the initialisers of all that share its file, and the kernel maps most of that file.
// docs/development.md says how to cure a failure.
func TestEachSharedProgramIsSmall(t *testing.T) {
	const maxFileBytes, maxAllocated = 24 << 20, 4 << 20
	programs, err := filepath.Glob(harness.Path(t, "plugins", "cmd", "*"))
	if err != nil || len(programs) == 0 {
		t.Fatalf("found no shared program (%v)", err)
	}
	for _, source := range programs {
		program := harness.Binary(t, filepath.Base(source))
		file, err := os.Stat(program)
		must(t, err)
		if file.Size() > maxFileBytes {
			t.Errorf("%s has %d bytes, want at most %d", program, file.Size(), maxFileBytes)
		}
		cmd := exec.CommandContext(t.Context(), program)
		cmd.Env = []string{"GODEBUG=inittrace=1"}
		trace, _ := cmd.CombinedOutput() // It ends with its usage, since it was given no plugin's name.
		total, large := 0, []string{}
		for _, match := range regexp.MustCompile(`init (\S+) .* (\d+) bytes`).FindAllStringSubmatch(string(trace), -1) {
			size, err := strconv.Atoi(match[2])
			must(t, err)
			if total += size; size > 64<<10 {
				large = append(large, match[1]+": "+match[2])
			}
		}
		if total == 0 || total > maxAllocated {
			t.Errorf("the initialisers of %s allocate %d bytes, want at most %d. The largest are:\n%s", program, total, maxAllocated, strings.Join(large, "\n"))
		}
	}
}
