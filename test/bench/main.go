// Command bench measures the built binaries against a local control plane. It
// fails when a scenario cannot run, and not when a figure misses its target.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func main() {
	names := flag.String("scenario", "", "comma-separated scenarios to run (default all)")
	size := flag.Uint("size", 0, "size to run them at (default each one's own)")
	jsonPath := flag.String("json", "bench.json", "file to write the results to")
	peerDir := flag.String("peer", "", "folder with KEDA's three binaries and its CRDs, to measure beside Bellows")
	flag.Parse()
	if err := run(*names, int(*size), *peerDir, *jsonPath); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names string, size int, peerDir, jsonPath string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	var keda *peer
	if peerDir != "" {
		if keda, err = findPeer(peerDir); err != nil {
			return err
		}
	}
	return harness.RunProgram(func(ctx context.Context) error {
		if keda != nil {
			if ran, err := confine(ctx); ran || err != nil {
				return err
			}
		}
		return measureAll(ctx, chosen, size, keda, jsonPath)
	})
}

func measureAll(ctx context.Context, chosen []scenario, size int, keda *peer, jsonPath string) error {
	var results []result
	var failures []error
	for _, s := range chosen {
		r := s.compare(ctx, method{size: cmp.Or(size, s.size), peer: keda})
		results = append(results, r)
		if r.Error != "" {
			failures = append(failures, fmt.Errorf("%s: %s", s.name, r.Error))
		}
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Println()
	return errors.Join(append(failures, printTable(os.Stdout, results), writeJSON(jsonPath, results))...)
}
