package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

var binaries = []string{"bellows", "bellows-scaler-a", "bellows-scaler-b"}

// linked is a further plugin, which is a link to the program shared.
const linked, shared = "bellows-scaler-c", "bellows-plugins-common"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pack runs the command on stand-in binaries, each of which holds the name of its platform.
func pack(t *testing.T, what string, platforms []string, flags ...string) (out string, err error) {
	// No login of the person who runs the tests is read.
	out = t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "REGISTRY_AUTH_FILE"} {
		t.Setenv(variable, filepath.Join(out, "absent"))
	}
	args := slices.Concat([]string{"-version=v1.2.3", "-license=../../LICENSE", "-out=" + out}, flags, []string{what})
	for _, platform := range platforms {
		dir := filepath.Join(t.TempDir(), platform)
		must(t, os.Mkdir(dir, 0o700))
		for _, binary := range binaries {
			must(t, os.WriteFile(filepath.Join(dir, binary), []byte(platform), 0o600))
		}
		must(t, os.Mkdir(filepath.Join(dir, "standalone"), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, shared), []byte("all plugins"), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "standalone", linked), []byte("one plugin"), 0o600))
		must(t, os.Symlink(shared, filepath.Join(dir, linked)))
		args = append(args, dir)
	}
	return out, run(t.Context(), args)
}

func filesOf(t *testing.T, image v1.Image) map[string]string {
	flat := mutate.Extract(image)
	defer flat.Close()
	return filesIn(t, flat)
}

// filesIn returns the content of each file in a tar archive, and "-> TARGET" for a link.
func filesIn(t *testing.T, flat io.Reader) map[string]string {
	files := map[string]string{}
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		content, err := io.ReadAll(archive)
		must(t, err)
		if files[header.Name] = string(content); header.Typeflag == tar.TypeSymlink {
			files[header.Name] = "-> " + header.Linkname
		}
	}
}

func TestEachImageIsPushedForEachPlatform(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	team := server.Listener.Addr().String() + "/team"
	_, err := pack(t, "images", []string{"linux-amd64", "linux-arm64"}, "-registry="+team)
	must(t, err)

	for _, repository := range binaries {
		tag, err := name.NewTag(team + "/" + repository + ":v1.2.3")
		must(t, err)
		index, err := remote.Index(tag)
		must(t, err)
		must(t, validate.Index(index))
		for _, arch := range []string{"amd64", "arm64"} {
			image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
			must(t, err)
			config, err := image.ConfigFile()
			must(t, err)
			if c := config.Config; config.Architecture != arch || c.User != "65532:65532" || !slices.Equal(c.Entrypoint, []string{"/usr/local/bin/" + repository}) {
				t.Errorf("%s for %s is for %s, and runs %v as %q", repository, arch, config.Architecture, c.Entrypoint, c.User)
			}
			files := filesOf(t, image)
			for _, binary := range binaries {
				want := ""
				if repository == "bellows" || repository == binary {
					want = "linux-" + arch
				}
				if got := files["usr/local/bin/"+binary]; got != want {
					t.Errorf("%s for %s has %s for %q, want %q", repository, arch, binary, got, want)
				}
			}
			roots := files["etc/ssl/certs/ca-certificates.crt"]
			if count := strings.Count(roots, "BEGIN CERTIFICATE"); count < 50 || !x509.NewCertPool().AppendCertsFromPEM([]byte(roots)) {
				t.Errorf("%s has %d CA roots, or none that parses", repository, count)
			}
		}
	}
}

func TestALinkedPluginStaysALinkExceptInItsOwnImage(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	team := server.Listener.Addr().String() + "/team"
	_, err := pack(t, "images", []string{"linux-amd64"}, "-registry="+team)
	must(t, err)
	pull := func(repository string) map[string]string {
		tag, err := name.NewTag(team + "/" + repository + ":v1.2.3")
		must(t, err)
		image, err := remote.Image(tag)
		must(t, err)
		return filesOf(t, image)
	}
	out, err := pack(t, "archives", []string{"linux-amd64"})
	must(t, err)
	packed, err := os.ReadFile(filepath.Join(out, "bellows-v1.2.3-linux-amd64.tar.gz"))
	must(t, err)
	archive, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)

	for name, tc := range map[string]struct {
		files               map[string]string
		dir, shared, linked string
	}{
		"the archive":        {filesIn(t, archive), "bellows-v1.2.3-linux-amd64/", "all plugins", "-> " + shared},
		"the core's image":   {pull(core), binDir, "all plugins", "-> " + shared},
		"the plugin's image": {pull(linked), binDir, "", "one plugin"},
	} {
		if program, plugin := tc.files[tc.dir+shared], tc.files[tc.dir+linked]; program != tc.shared || plugin != tc.linked {
			t.Errorf("%s has %q and %q, want %q and %q", name, program, plugin, tc.shared, tc.linked)
		}
	}
}

func TestTheSameBinariesGiveTheSameDigests(t *testing.T) {
	for what, digests := range map[string]string{"images": "images/bellows/index.json", "archives": "checksums.txt"} {
		var runs [2][]byte
		for i := range runs {
			out, err := pack(t, what, []string{"linux-arm64"})
			must(t, err)
			runs[i], err = os.ReadFile(filepath.Join(out, digests))
			must(t, err)
		}
		if len(runs[0]) == 0 || !bytes.Equal(runs[0], runs[1]) {
			t.Errorf("%s: got %s and then %s", what, runs[0], runs[1])
		}
	}
}

func TestBadInputIsRefusedByName(t *testing.T) {
	for name, tc := range map[string]struct{ what, platform, want string }{
		"an image for macOS":       {"images", "darwin-arm64", "must be for linux"},
		"half a platform":          {"archives", "linux", "must be named like linux-amd64"},
		"something else to make":   {"packages", "linux-amd64", "only images, sbom or archives"},
		"a list of what is not Go": {"sbom", "linux-amd64", "reading the modules of"},
	} {
		if _, err := pack(t, tc.what, []string{tc.platform}); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestARegistryMustBeNamedInFull(t *testing.T) {
	for _, bad := range []string{"team", "https://registry.example.com", "registry.example.com/Team"} {
		_, err := release{registry: bad, version: "v1"}.destinations(binaries)
		if err == nil || !strings.Contains(err.Error(), "REGISTRY must be like") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
