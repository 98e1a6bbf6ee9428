// Package multicall runs a program that holds several plugins, and serves the one whose name it was
// started by. Each is still a process of its own, but the kernel keeps one copy of their libraries.
package multicall

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is as many symbolic links as Linux follows.
const maxLinks = 40

const usage = `%[1]s holds several plugins for the Bellows autoscaler, and serves the one that it is named after.
Start it through a link, as in "ln -s %[1]s %[2]s". For another name, link to that link.

It holds:
  %[3]s
`

// Main runs one of families, which has the main function of each plugin by the name of its binary.
func Main(families map[string]func()) {
	serve := families[familyOf(os.Args[0], families)]
	if serve == nil {
		names := slices.Sorted(maps.Keys(families))
		fmt.Fprintf(os.Stderr, usage, filepath.Base(os.Args[0]), names[0], strings.Join(names, "\n  "))
		os.Exit(2)
	}
	serve()
}

// familyOf returns the plugin that a command names, or "". It follows symbolic links
// one at a time, so that a link of any name to bellows-scaler-rabbitmq serves RabbitMQ.
func familyOf(command string, families map[string]func()) string {
	path := command
	if found, err := exec.LookPath(command); err == nil {
		path = found
	}
	for range maxLinks {
		dir, name := filepath.Split(path)
		if families[name] != nil {
			return name
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + target // Join would remove "..", which is wrong if dir is itself a link.
		}
	}
	return ""
}
