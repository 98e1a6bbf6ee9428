// Command release packs compiled binaries into images and archives, and lists their modules. It is a
// module of its own, so that the product does not depend on its libraries.
//
//	release [flags] images|sbom|archives DIR...
//
// Each DIR holds one platform's binaries and is named after it, as in linux-arm64. A plugin there may be a
// link to a shared program there. Its own image is then made from the binary of that name in DIR/standalone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	core = "bellows"
	// httpProxy is no plugin, so the core's image leaves it out.
	httpProxy = "bellows-http"
)

type release struct {
	version, out, registry string
	// license is the text that goes into every image and archive.
	license []byte
	builds  []build
}

// A build is the binaries of one platform.
type build struct {
	os, arch, dir string
	binaries      []string
	// links has the shared program of each binary that is a symbolic link.
	links map[string]string
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	var r release
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.StringVar(&r.version, "version", "dev", "tag of the images, and part of each archive's name")
	flags.StringVar(&r.out, "out", "dist", "folder to write to")
	flags.StringVar(&r.registry, "registry", "", "where to push the images, such as registry.example.com/team")
	license := flags.String("license", "LICENSE", "file of the licence")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() < 2 {
		return errors.New("name images, sbom or archives, and then the folder of each platform")
	}
	if r.license, err = os.ReadFile(*license); err != nil {
		return err
	}
	for _, dir := range flags.Args()[1:] {
		b, err := readBuild(dir)
		if err != nil {
			return err
		}
		r.builds = append(r.builds, b)
	}
	switch flags.Arg(0) {
	case "images":
		return r.images(ctx)
	case "sbom":
		return r.sbom()
	case "archives":
		return r.archives()
	}
	return fmt.Errorf("cannot make %q, only images, sbom or archives", flags.Arg(0))
}

func readBuild(dir string) (build, error) {
	b := build{dir: dir, links: map[string]string{}}
	b.os, b.arch, _ = strings.Cut(filepath.Base(dir), "-")
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		b.binaries = append(b.binaries, entry.Name())
		if entry.Type() == os.ModeSymlink {
			if b.links[entry.Name()], err = os.Readlink(filepath.Join(dir, entry.Name())); err != nil {
				return b, err
			}
		}
	}
	if err == nil && (b.arch == "" || len(b.binaries) == 0 || b.binaries[0] != core) {
		err = fmt.Errorf("%s must be named like linux-amd64, and hold %s and its plugins alone", dir, core)
	}
	return b, err
}

// executables returns the named binaries as entries under dir.
func (b build) executables(dir string, names ...string) (entries []entry, err error) {
	for _, name := range names {
		if shared := b.links[name]; shared != "" {
			entries = append(entries, symlink(dir+name, shared))
			continue
		}
		content, err := os.ReadFile(filepath.Join(b.dir, name))
		if err != nil {
			return nil, err
		}
		entries = append(entries, file(dir+name, 0o755, content))
	}
	return entries, nil
}
