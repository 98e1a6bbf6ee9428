package servers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestMetricsServersReturnWhatIsSet(t *testing.T) {
	for name, start := range map[string]func(T) *Metrics{"Prometheus": Prometheus, "VictoriaMetrics": VictoriaMetrics} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			server.Set(t, `jobs{queue="a"}`, 3)
			server.Set(t, `jobs{queue="b"}`, 4.5)
			body, err := get(t.Context(), server.URL+"/api/v1/query?query=sum(jobs)")
			if !strings.Contains(string(body), `"7.5"`) {
				t.Errorf("sum(jobs) = %s, %v; want 7.5", body, err)
			}
			server.Delete(t, `jobs{queue="a"}`)
		})
	}
}

func TestAProgramIsInstalledOnceFromTheFirstSourceThatWorks(t *testing.T) {
	t.Setenv("BELLOWS_CACHE", t.TempDir())
	var installs atomic.Int32
	sources := []Source{
		{What: "no installer", Needs: "no-such-installer"},
		{What: "working", Needs: "sh", Install: func(dir string) error {
			installs.Add(1)
			return os.WriteFile(filepath.Join(dir, "tool"), nil, 0o755)
		}},
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := (&Program{Name: "tool", Sources: sources}).Path(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := installs.Load(); got != 1 {
		t.Errorf("installed %d times, want once", got)
	}
}

type verdictT struct {
	*testing.T
	verdict string
}

func (v *verdictT) Fatalf(string, ...any) { v.verdict = "failed" }
func (v *verdictT) Skipf(string, ...any)  { v.verdict = "skipped" }

func TestAMissingServerSkipsAndIsListedButFailsCI(t *testing.T) {
	list := filepath.Join(t.TempDir(), "skipped")
	t.Setenv("BELLOWS_SKIPPED", list)
	for ci, want := range map[string]string{"true": "failed", "": "skipped"} {
		t.Setenv("CI", ci)
		got := &verdictT{T: t}
		Require(got, &Program{Name: "rare", Hint: "ask nicely"})
		if got.verdict != want {
			t.Errorf("with CI=%q the test %s, want %s", ci, got.verdict, want)
		}
	}
	want := "  " + t.Name() + ": cannot get rare; ask nicely\n"
	if got, err := os.ReadFile(list); string(got) != want {
		t.Errorf("the list is %q, %v; want %q", got, err, want)
	}
}

func TestAServerThatDiesAtStartShowsItsLog(t *testing.T) {
	_, err := Start(t.Context(), Command{
		Path: "sh", Args: []string{"-c", "echo bad flag; exit 2"}, Dir: t.TempDir(),
		Ready: func(context.Context) error { return errors.New("not yet") },
	})
	if err == nil || !strings.Contains(err.Error(), "exit status 2") || !strings.Contains(err.Error(), "bad flag") {
		t.Errorf("got %v, want the exit status and the log", err)
	}
}

// The test runs itself as the owner. The owner's server has a child that holds
// a pipe open, so the pipe ends only when that grandchild has.
func TestNothingOutlivesAKilledOwner(t *testing.T) {
	if dir := os.Getenv("OWNER_DIR"); dir != "" {
		Run(t, Command{Path: "sh", Args: []string{"-c", "sleep 120 >pipe & wait"}, Dir: dir})
		fmt.Println("started")
		time.Sleep(2 * time.Minute)
		return
	}
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	owner.Env = append(os.Environ(), "OWNER_DIR="+dir)
	output, err := owner.StdoutPipe()
	if err := errors.Join(err, owner.Start()); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
		t.Fatalf("the owner said %q", line)
	}
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()

	killed := time.Now()
	_ = owner.Process.Kill()
	_ = owner.Wait()
	if _, err := io.ReadAll(pipe); err != nil || time.Since(killed) > time.Minute {
		t.Errorf("the grandchild lived %s longer than the owner (%v)", time.Since(killed), err)
	}
}
