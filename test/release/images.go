package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	binDir = "usr/local/bin/"
	// user is a number, which is the only kind that runAsNonRoot can check.
	user = "65532:65532"
)

// images writes an OCI layout for each binary, and pushes them if there is a registry.
func (r release) images(ctx context.Context) error {
	indexes := map[string]v1.ImageIndex{}
	names := r.builds[0].imageNames()
	for _, name := range names {
		indexes[name] = empty.Index
	}
	destinations, err := r.destinations(names)
	if err != nil {
		return err
	}
	for _, b := range r.builds {
		if err := r.addPlatform(indexes, b); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := r.writeLayout(name, indexes[name]); err != nil {
			return err
		}
		if tag, wanted := destinations[name]; wanted {
			if err := push(ctx, tag, indexes[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// standalone is the build of the linked plugins as binaries of their own.
func (b build) standalone() build { return build{dir: filepath.Join(b.dir, "standalone")} }

// shared returns the programs that links lead to.
func (b build) shared() []string { return slices.Compact(slices.Sorted(maps.Values(b.links))) }

// imageNames are the binaries that get an image. A link gets one only if it was also built on its own.
func (b build) imageNames() []string {
	return slices.DeleteFunc(slices.Clone(b.binaries), func(name string) bool {
		_, err := os.Stat(filepath.Join(b.standalone().dir, name))
		return slices.Contains(b.shared(), name) || b.links[name] != "" && err != nil
	})
}

// layer holds the named binaries.
func (b build) layer(names ...string) (v1.Layer, error) {
	binaries, err := b.executables(binDir, names...)
	if err != nil {
		return nil, err
	}
	return newLayer(binaries)
}

// addPlatform gives each program a layer of its own. The core's image has one layer with the shared
// programs and their links, in place of the layers of those plugins.
func (r release) addPlatform(indexes map[string]v1.ImageIndex, b build) error {
	if b.os != "linux" || !slices.Equal(b.binaries, r.builds[0].binaries) {
		return fmt.Errorf("%s must be for linux, and hold the same binaries as %s", b.dir, r.builds[0].dir)
	}
	base, err := newLayer(r.baseFiles())
	if err != nil {
		return err
	}
	layers := map[string][]v1.Layer{core: {base}}
	if len(b.links) > 0 {
		layer, err := b.layer(append(b.shared(), slices.Sorted(maps.Keys(b.links))...)...)
		if err != nil {
			return err
		}
		layers[core] = append(layers[core], layer)
	}
	for _, name := range r.builds[0].imageNames() {
		if b.links[name] != "" {
			layer, err := b.standalone().layer(name)
			if err != nil {
				return err
			}
			layers[name] = []v1.Layer{base, layer}
			continue
		}
		layer, err := b.layer(name)
		if err != nil {
			return err
		}
		if name != httpProxy {
			layers[core] = append(layers[core], layer)
		}
		if name != core {
			layers[name] = []v1.Layer{base, layer}
		}
	}
	for name := range layers {
		image, err := r.newImage(name, b, layers[name])
		if err != nil {
			return err
		}
		indexes[name] = mutate.AppendManifests(indexes[name], mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: b.os, Architecture: b.arch}},
		})
	}
	return nil
}

func (r release) baseFiles() []entry {
	return slices.Concat(
		folders(0o755, "etc/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/local/", binDir),
		folders(0o1777, "tmp/"),
		[]entry{file("etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()), file("LICENSE", 0o644, r.license)},
	)
}

// rootCertificates is Mozilla's list, less the roots that it trusts only up to a date, which PEM cannot say.
func rootCertificates() (roots []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

func newLayer(entries []entry) (v1.Layer, error) {
	var packed bytes.Buffer
	if err := writeTar(&packed, entries); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

func (r release) newImage(name string, b build, layers []v1.Layer) (v1.Image, error) {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, &v1.ConfigFile{
		OS: b.os, Architecture: b.arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + binDir + name},
			Env:        []string{"PATH=/usr/local/bin"},
			User:       user,
			Labels: map[string]string{
				"org.opencontainers.image.title":    name,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.source":   "https://github.com/bellows-autoscaler/bellows",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layers...)
}

func (r release) writeLayout(name string, index v1.ImageIndex) error {
	dir := filepath.Join(r.out, "images", name)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	fmt.Println("Writing", dir)
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.version}))
}
