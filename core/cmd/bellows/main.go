// Command bellows is the autoscaler, and the tool that inspects it.
package main

import (
	"os"

	"github.com/bellows-autoscaler/bellows/core/internal/cli"
)

func main() { os.Exit(cli.Main()) }
