// Package version says which release of Bellows this is.
package version

import (
	"runtime/debug"
	"strings"
)

// Version is set by the linker, or else is the module's version under `go
// install`. It is always fit to be a label's value.
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "dev"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		Version, _, _ = strings.Cut(build.Main.Version, "+")
	}
}
