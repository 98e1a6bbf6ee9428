// Package imports holds the rules on which part of Bellows may import what.
package imports

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bellows-autoscaler/bellows/"

// A rule covers the packages under a folder, tests aside. Each entry of a list
// stands for a package and all those below it. A folder that ends in * is each folder that matches, taken alone.
type rule struct {
	folder string
	// ours is all of Bellows that they may import, besides their own folder.
	ours []string
	// libraries, if set, is all else that they may import directly.
	libraries []string
	// never may not be reached, however indirectly.
	never []string
}

var kubernetes = []string{"k8s.io", "sigs.k8s.io"}

var rules = []rule{
	{folder: "proto", libraries: []string{"google.golang.org/grpc", "google.golang.org/protobuf"}},
	{folder: "internal", libraries: []string{}},
	{folder: "plugins/descriptions", libraries: []string{}},
	{folder: "sdk", ours: []string{"proto", "internal"}, never: append([]string{module + "internal/runtimetune"}, kubernetes...)},
	{folder: "plugins/internal", ours: []string{"proto", "sdk", "internal/runtimetune"}},
	{folder: "plugins/scalers/*", ours: []string{"proto", "sdk", "plugins/internal"}},
	{folder: "plugins/bellows-scaler-*", ours: []string{"plugins/scalers", "plugins/internal/serve"}, libraries: []string{}},
	{folder: "http/api", libraries: kubernetes},
	{folder: "http/internal/routing", ours: []string{"http/api"}, libraries: []string{"k8s.io/apimachinery"}},
	{
		folder: "http", ours: []string{"sdk", "internal", "core/api/keda"},
		// Either would link every Kubernetes type into a program whose memory has a target.
		never: []string{"k8s.io/client-go/kubernetes", "sigs.k8s.io/controller-runtime"},
	},
	{folder: "plugins/secrets/*", ours: []string{"proto", "sdk", "plugins/internal"}},
	{folder: "plugins/bellows-secrets-*", ours: []string{"plugins/secrets", "plugins/internal/serve"}, libraries: []string{}},
	{folder: "plugins/cmd", ours: []string{"plugins/scalers", "plugins/secrets", "plugins/internal/serve", "plugins/internal/multicall"}, libraries: []string{}},
	{folder: "test/servers", ours: []string{"test/certs"}, never: kubernetes},
	{
		folder: "core", ours: []string{"proto", "internal", "plugins/descriptions", "http/api", "sdk/host", "sdk/conformance", "sdk/python"},
		// Add a library here only if it is no client of a broker, a database or a cloud.
		libraries: append([]string{
			"github.com/agnivade/levenshtein", "github.com/cloudevents/sdk-go/v2", "github.com/expr-lang/expr",
			"github.com/fsnotify/fsnotify", "github.com/go-logr/logr", "github.com/google/jsonschema-go", "github.com/google/uuid", "github.com/grpc-ecosystem",
			"github.com/prometheus", "github.com/spf13", "go.opentelemetry.io/otel", "go.yaml.in/yaml", "golang.org/x",
			"google.golang.org/grpc", "google.golang.org/protobuf",
		}, kubernetes...),
		never: []string{
			"cloud.google.com", "github.com/Azure/azure-sdk-for-go", "github.com/aws", "github.com/hashicorp/vault",
			"github.com/rabbitmq", "github.com/redis", "github.com/prometheus/client_golang/api",
		},
	},
}

type pkg struct {
	ImportPath    string
	Imports, Deps []string
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

func violations(p pkg) (found []string) {
	found = layerViolations(p)
	name := strings.TrimPrefix(p.ImportPath, module)
	for _, r := range rules {
		if prefix, ok := strings.CutSuffix(r.folder, "*"); ok && strings.HasPrefix(name, prefix) {
			own, _, _ := strings.Cut(name[len(prefix):], "/")
			r.folder = prefix + own
		}
		if !under(name, r.folder) {
			continue
		}
		for _, path := range p.Imports {
			host, _, _ := strings.Cut(path, "/")
			allowed := !strings.Contains(host, ".") || r.libraries == nil || under(path, r.libraries...)
			if own, ok := strings.CutPrefix(path, module); ok {
				allowed = under(own, r.folder) || under(own, r.ours...)
			}
			if !allowed {
				found = append(found, fmt.Sprintf("%s may not import %s", name, path))
			}
		}
		if i := slices.IndexFunc(p.Deps, func(path string) bool { return under(path, r.never...) }); i >= 0 {
			found = append(found, fmt.Sprintf("%s may not depend on %s", name, p.Deps[i]))
		}
	}
	return found
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaint)
	}
	return string(output)
}

func TestEveryPackageKeepsTheRules(t *testing.T) {
	listing := json.NewDecoder(strings.NewReader(goCommand(t, "list", "-json=ImportPath,Imports,Deps", module+"...")))
	sawCore := false
	for listing.More() {
		var p pkg
		if err := listing.Decode(&p); err != nil {
			t.Fatal(err)
		}
		sawCore = sawCore || p.ImportPath == module+"core/cmd/bellows"
		for _, violation := range violations(p) {
			t.Error(violation)
		}
	}
	if !sawCore {
		t.Error("go list did not show core/cmd/bellows, so the rules were not checked")
	}
}

func TestWhatTheSDKsTestsImportStaysOutOfPluginsModules(t *testing.T) {
	// go mod tidy adds these to the go.sum of every module that uses the SDK.
	for _, path := range strings.Fields(goCommand(t, "list", "-f", `{{join .TestImports " "}} {{join .XTestImports " "}}`, module+"sdk/...")) {
		if own, ok := strings.CutPrefix(path, module); ok && !under(own, "sdk", "proto", "internal", "test/certs") {
			t.Errorf("a test of the SDK imports %s; move that test under test/", own)
		}
	}
}

func TestEveryBinaryHasTheTimeZones(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"core/cmd/bellows", module+"plugins/bellows-...")) {
		if fields := strings.Fields(line); !slices.Contains(fields, "time/tzdata") {
			t.Errorf("%s lacks time/tzdata, and the image has no zone files", fields[0])
		}
	}
}

func TestEachKindOfViolationIsCaught(t *testing.T) {
	for name, p := range map[string]pkg{
		"the contract imports a library":        {ImportPath: module + "proto/x", Imports: []string{"github.com/spf13/cobra"}},
		"the SDK reaches Kubernetes indirectly": {ImportPath: module + "sdk", Deps: []string{"k8s.io/klog/v2"}},
		"the SDK imports the core":              {ImportPath: module + "sdk/host", Imports: []string{module + "core/api/crds"}},
		"a plugin imports another":              {ImportPath: module + "plugins/scalers/a", Imports: []string{module + "plugins/scalers/ab"}},
		"a family's main does more than serve":  {ImportPath: module + "plugins/bellows-scaler-a", Imports: []string{module + "sdk"}},
		"the core imports the plugins' SDK":     {ImportPath: module + "core/x", Imports: []string{module + "sdk"}},
		"a layer imports one above it":          {ImportPath: module + "core/internal/kube/x", Imports: []string{module + "core/internal/trigger/y"}},
		"the core imports the proxy":            {ImportPath: module + "core/x", Imports: []string{module + "http/internal/proxy"}},
		"the core imports a database client":    {ImportPath: module + "core/x", Imports: []string{"github.com/jackc/pgx/v5"}},
		"the core reaches a broker's client":    {ImportPath: module + "core/x", Deps: []string{"github.com/rabbitmq/amqp091-go"}},
	} {
		if got := violations(p); len(got) != 1 {
			t.Errorf("%s: got %q, want one violation", name, got)
		}
	}
}

func TestTheModuleCanBeInstalledAndUsesNothingOfKEDA(t *testing.T) {
	var mod struct {
		Require []struct{ Path string }
		Replace []any
	}
	if err := json.Unmarshal([]byte(goCommand(t, "mod", "edit", "-json")), &mod); err != nil {
		t.Fatal(err)
	}
	if len(mod.Replace) > 0 {
		t.Errorf("go.mod has replace lines, which break `go install`: %v", mod.Replace)
	}
	for _, required := range mod.Require {
		if under(required.Path, "github.com/kedacore") {
			t.Errorf("go.mod requires %s", required.Path)
		}
	}
}
