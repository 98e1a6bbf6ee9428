// Package install tests what `make images` and `make dist` build, the way that each is installed.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestMain(m *testing.M) { harness.Main(m) }

const hostPlatform = runtime.GOOS + "-" + runtime.GOARCH

func must(t servers.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// run runs a command to its end in dir, with env added, and returns its standard output.
func run(t servers.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &complaint
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaint)
	}
	return string(output)
}

func only(t servers.T, pattern ...string) string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(pattern...))
	if err != nil || len(matches) != 1 {
		t.Fatalf("want one file like %v, got %v (%v)", pattern, matches, err)
	}
	return matches[0]
}

var release struct {
	sync.Once
	dir string
}

// dist returns the folder that `make dist`, and on Linux `make images`, filled for this machine.
// They get the compiler flags and the binaries of `make build`, so nothing is compiled again.
func dist(t *testing.T) string {
	t.Helper()
	servers.Require(t, servers.Helm)
	release.Do(func() {
		dir := harness.Path(t, "bin", "test", "dist")
		staged := filepath.Join(dir, "bin", hostPlatform)
		must(t, os.MkdirAll(staged, 0o755))
		built, err := filepath.Glob(harness.Binary(t, "bellows*"))
		must(t, err)
		run(t, "", nil, "cp", append(built, staged)...)
		args := []string{"dist", "DIST=" + dir, "PLATFORMS=" + hostPlatform, "RELEASE_BUILD=go build", "REGISTRY="}
		if runtime.GOOS == "linux" {
			args = append(args, "images")
		}
		run(t, harness.Path(t), nil, "make", args...)
		release.dir = dir
	})
	if release.dir == "" {
		t.Fatal("the release could not be built; the first test that needed it says why")
	}
	return release.dir
}

// scalesFromZeroAndBack is the main job.
func scalesFromZeroAndBack(c *harness.Case) {
	query, web := harness.NewSource(c.T).Query("backlog").Set(30), c.Deployment("web", 0)
	object := c.ScaledObject(web, "", query.Trigger(10))
	web.WaitReplicas(3)
	object.WaitReady()
	object.Patch("spec: {maxReplicaCount: 2}")
	web.WaitReplicas(2)
	query.Set(0)
	web.WaitReplicas(0)
	object.WaitEvent("KEDAScaleTargetDeactivated")
	object.Delete()
}
