package harness

import (
	"context"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// Cases mostly wait, so far more of them run at once than there are cores. A
// control plane costs about ten seconds of CPU to start, so those take turns.
var (
	sharedCases   = make(chan struct{}, 24)
	isolatedCases = make(chan struct{}, 4)
	starting      sync.Mutex
)

var (
	suite  = newScript(context.Background(), "suite")
	shared struct {
		sync.Once
		*Install
		err error
	}
)

// Main is the TestMain of a package that uses [Shared] or [Isolated].
func Main(m *testing.M) {
	// The limits above replace this one. A -parallel flag is parsed later, and still wins.
	if err := flag.Set("test.parallel", "1000"); err != nil {
		panic(err)
	}
	code := m.Run()
	if shared.Install != nil && !shared.Core.Running() {
		fmt.Printf("FAIL: the shared core ended during the tests; its log:\n%s", tail(shared.Core.Log(), 100))
		code = 1
	}
	suite.close()
	os.Exit(code)
}

// Shared makes t a parallel case with a namespace of its own on the install
// that the whole package shares. It must leave the core and its plugins alone.
func Shared(t *testing.T) *Case {
	t.Helper()
	takeTurn(t, sharedCases)
	shared.Do(func() {
		starting.Lock()
		defer starting.Unlock()
		shared.err = suite.do(func(s *Script) { shared.Install = Start(s, Options{}) })
	})
	check(t, shared.err)
	c := shared.NewCase(t)
	t.Cleanup(c.finishShared)
	return c
}

// Isolated makes t a parallel case with an install of its own, which it may
// configure and break as it likes. That costs seconds of CPU: prefer [Shared].
func Isolated(t *testing.T, options Options) *Case {
	t.Helper()
	takeTurn(t, isolatedCases)
	starting.Lock()
	defer starting.Unlock()
	return Start(t, options).NewCase(t)
}

func takeTurn(t *testing.T, places chan struct{}) {
	t.Helper()
	t.Parallel()
	if err := cluster.Fetch(); err != nil {
		servers.Missing(t, err)
	}
	check(t, buildProduct())
	places <- struct{}{}
	t.Cleanup(func() { <-places })
}
