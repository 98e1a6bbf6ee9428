package check

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bellows-autoscaler/bellows/core/internal/cli/manifest"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/printers"
)

// Each file under testdata says, in comments, what must be found on which line.
func TestFindings(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.yaml")
	if len(names) == 0 {
		t.Fatal("no test data")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, string(text))
		})
	}
}

func TestEveryExamplePasses(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(root+"/docs/examples", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".yaml" {
			return err
		}
		report, err := Files(t.Context(), manifest.Load([]string{name}, nil), options)
		if err != nil {
			return err
		}
		if checked += report.Checked; report.Errors > 0 {
			t.Errorf("%s: %+v", name, report.Findings)
		}
		return nil
	})
	if err != nil || checked < 15 {
		t.Errorf("checked %d objects: %v", checked, err)
	}
}

func TestNothingThatAManifestNamesIsCalled(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	expect(t, strings.ReplaceAll(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: web}
  triggers:
    - {type: prometheus, metadata: {serverAddress: "http://ADDRESS", query: up, threshold: "1"}}
    - {type: rabbitmq, metadata: {host: "amqp://ADDRESS/", queueName: q, mode: QueueLength, value: "1"}}
    - {type: external-push, metadata: {scalerAddress: "ADDRESS"}}
    - {type: tickets, metadata: {}} #warning: ScalerPlugin "tickets"
---
{apiVersion: bellows.dev/v1alpha1, kind: ScalerPlugin, metadata: {name: tickets}, spec: {address: "ADDRESS", plaintext: true}}
---
{apiVersion: eventing.keda.sh/v1alpha1, kind: CloudEventSource, metadata: {name: e}, spec: {destination: {http: {uri: "http://ADDRESS"}}}}
`, "ADDRESS", listener.Addr().String()))
	if err := listener.SetDeadline(time.Now().Add(100 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if conn, err := listener.Accept(); err == nil {
		t.Errorf("called from %s", conn.RemoteAddr())
	}
}

func TestPrintedForms(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n": "error: the input is empty or has no Kubernetes objects; name manifests, or a folder with .yaml, .yml or .json files\nChecked no objects: 1 error, no warnings.\n",
		"{apiVersion: v1, kind: Service}": "warning: the input has no ScaledObject, ScaledJob or other kind that Bellows serves\n" +
			"Checked no objects: no errors, 1 warning. Skipped 1 object of other kinds.\n",
		"apiVersion: keda.sh/v1alpha1\nkind: TriggerAuthentication\nmetadata: {name: a, namespace: b}\nspec: {evn: []}": "<stdin>:4: error: TriggerAuthentication b/a: " +
			"spec.evn is an unknown field; did you mean \"env\"?\nChecked 1 object: 1 error, no warnings.\n",
	} {
		var got strings.Builder
		report, err := Files(t.Context(), manifest.Load([]string{"-"}, strings.NewReader(text)), options)
		if err != nil || report.Print(&got, printers.Style{}) != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Error(diff)
		}
	}
}

// A definition that gains a keyword or a rule must not pass unchecked.
func TestTheDefinitionsUseOnlyWhatIsChecked(t *testing.T) {
	known := []string{
		"Description", "Type", "Format", "Default", "Nullable", "Enum", "Required", "Properties", "AdditionalProperties", "Items", "Pattern", "AnyOf",
		"Minimum", "Maximum", "MinLength", "MaxLength", "MinItems", "MaxItems", "XIntOrString", "XListType", "XListMapKeys", "XMapType", "XValidations",
	}
	var rules []string
	var walk func(s props)
	walk = func(s props) {
		for field, value := range reflect.ValueOf(s).Fields() {
			if !value.IsZero() && !slices.Contains(known, field.Name) {
				t.Errorf("validateSchema does not know %s", field.Name)
			}
		}
		if s.Type == "number" || (!s.XIntOrString && s.AnyOf != nil) || !slices.Contains([]string{"", "int32", "int64", "date-time"}, s.Format) {
			t.Errorf("validateSchema does not know %+v", s)
		}
		for _, rule := range s.XValidations {
			rules = append(rules, strings.Join(strings.Fields(rule.Message)[:3], " "))
		}
		for _, child := range s.Properties {
			walk(child)
		}
		if s.Items != nil {
			walk(*s.Items.Schema)
		}
		if s.AdditionalProperties != nil {
			walk(*s.AdditionalProperties.Schema)
		}
	}
	ks, err := loadKinds()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range ks.names() {
		walk(*ks[name].schema)
	}
	if diff := cmp.Diff([]string{
		"minReplicaCount must be", "overflow: Placeholder needs", "set body or", "set body or", "set concurrency, requestRate", "set either tls",
		"set exactly one", "set exactly one", "set exactly one", "set exactly one", "set fallback, placeholder",
	}, slices.Sorted(slices.Values(rules))); diff != "" {
		t.Errorf("each rule in CEL needs its twin in Go: %s", diff)
	}
}

func TestACatchAllRouteIsFineWhereTheProxyServesIt(t *testing.T) {
	const manifests = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: bellows-http, namespace: core}
spec: {template: {spec: {containers: [{name: http, args: ["--proxy-listen=:8080", "FLAG"]}]}}}
---
{apiVersion: http.keda.sh/v1alpha1, kind: HTTPScaledObject, metadata: {name: any, namespace: HOME}, spec: {scaleTargetRef: {name: web, service: web, port: 80}}}
`
	beside := options
	beside.CoreNamespace = "core"
	for _, tc := range []struct {
		flag, namespace string
		warns           bool
	}{
		{"--listen=:9090", "core", false},
		{"--listen=:9090", "shop", true},
		{"--catch-all-namespaces=edge,shop", "shop", false},
		{"--catch-all-namespaces=edge,shop", "core", true},
	} {
		text := strings.NewReplacer("FLAG", tc.flag, "HOME", tc.namespace).Replace(manifests)
		report, err := Files(t.Context(), manifest.Load([]string{"-"}, strings.NewReader(text)), beside)
		if err != nil || report.Checked != 1 || strings.Contains(fmt.Sprint(report.Findings), "catchAllNamespaces") != tc.warns {
			t.Errorf("%+v: got %+v, %v", tc, report, err)
		}
	}
}
