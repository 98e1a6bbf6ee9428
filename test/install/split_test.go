package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	explain "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const (
	blueName    = "bellows-blue"
	firstValues = "monitoring: {metrics: true}\n"
	// blueValues are those that docs/install.md gives for a second install.
	blueValues = firstValues + "defaultClass: direct\ncrds: false\nexternalMetricsAPI: false\nexplainAPI: false\n"
)

// A split is two releases on one control plane. The objects "first" and "second" stay with
// one each, and "mover" goes between them. Each has a namespace of its own.
type split struct {
	*harness.Case
	first, blue *helmRelease
	dashboard   string
	namespaces  map[string]string
}

func TestTwoReleasesShareACluster(t *testing.T) {
	servers.Slow(t)
	if runtime.GOOS != "linux" {
		t.Skip("the images hold Linux binaries")
	}
	c := harness.Isolated(t, harness.Options{NoCore: true, NoCRDs: true})
	s := &split{Case: c, first: newRelease(t, c.Install), blue: newReleaseIn(t, c.NewCase(t), blueName)}
	s.blue.images = s.first.images
	one, two := c.NewCase(t), c.NewCase(t)
	s.namespaces = map[string]string{"first": one.Namespace, "second": two.Namespace, "mover": c.Namespace}
	watching := func(cases ...*harness.Case) (values string) {
		for _, watched := range cases {
			values += "\n- " + watched.Namespace
		}
		return "watchNamespaces:" + values
	}
	s.first.deploy(firstValues+watching(one, c), "install")
	s.blue.deploy(blueValues+watching(two), "install")
	s.dashboard, _ = c.StartDashboard()

	one.ScaledObject(one.Deployment("first", 0), "", backlog(c, 10))
	two.ScaledObject(two.Deployment("second", 0), "metadata: {labels: {shard: blue}}", backlog(c, 20))
	load, workload := harness.NewSource(t).Query("load").Set(30), c.Deployment("mover", 0)
	mover, hpa := c.ScaledObject(workload, "", load.Trigger(10)), c.Object("HorizontalPodAutoscaler", "keda-hpa-mover")
	s.waitMoverIsWith(s.first, 3)
	counts := workload.Record()
	growsUnder := func(owner *helmRelease, from int) {
		t.Helper()
		s.waitMoverIsWith(owner, from)
		if owner == s.blue {
			hpa.WaitGone()
		}
		load.Set(float64(10 * (from + 1)))
		workload.WaitReplicas(from + 1)
		s.first.wantNothingForbidden()
		s.blue.wantNothingForbidden()
	}

	// A namespace leaves one release before it joins the other.
	s.first.deploy(firstValues+watching(one), "upgrade")
	s.blue.deploy(blueValues+watching(two, c), "upgrade")
	growsUnder(s.blue, 3)
	s.blue.deploy(blueValues+watching(two), "upgrade")
	s.first.deploy(firstValues+watching(one, c), "upgrade")
	growsUnder(s.first, 4)

	s.first.deploy(firstValues+"watchSelector: {matchExpressions: [{key: shard, operator: NotIn, values: [blue]}]}", "upgrade")
	s.blue.deploy(blueValues+"watchSelector: {matchLabels: {shard: blue}}", "upgrade")
	mover.Patch("metadata: {labels: {shard: blue}}")
	growsUnder(s.blue, 5)
	mover.Patch("metadata: {labels: {shard: null}}")
	growsUnder(s.first, 6)
	counts.Is(3, 4, 5, 6, 7)

	// The second release takes nothing of the first's with it.
	two.Object("ScaledObject", "second").Delete()
	s.blue.replacePods(nil)
	s.blue.helm("uninstall", blueName, "--namespace", s.blue.Namespace)
	load.Set(80)
	workload.WaitReplicas(8)
	c.Eventually("status shows the first release alone", func() error {
		return s.statusIs("first  hpa 1", "mover  hpa 8")
	})
}

// waitMoverIsWith waits until each object has exactly one owner, and every view shows it with that owner.
func (s *split) waitMoverIsWith(owner *helmRelease, replicas int) {
	s.T.Helper()
	ofFirst, ofBlue := []string{"first  hpa 1"}, []string{"second " + blueName + " direct 2"}
	if owner == s.first {
		ofFirst = append(ofFirst, fmt.Sprintf("mover  hpa %d", replicas))
	} else {
		ofBlue = append(ofBlue, fmt.Sprintf("mover %s direct %d", blueName, replicas))
	}
	// The commands show an object once even if two installs claim it, so each install is asked too.
	s.Eventually("each object has one owner", func() error {
		return errors.Join(s.serves("", ofFirst), s.serves(blueName, ofBlue), s.statusIs(slices.Concat(ofFirst, ofBlue)...))
	})
	for name, count := range map[string]int{"first": 1, "second": 2, "mover": replicas} {
		arithmetic := fmt.Sprintf("ceil(%d / 10 per replica) = %d", 10*count, count)
		s.Eventually("bellows explain "+name, func() error {
			out, err := s.bellows("explain", name, "-n", s.namespaces[name])
			return errors.Join(err, harness.Contains(string(out), arithmetic))
		})
		s.WaitPage(s.dashboard+"/scaledobjects/"+s.namespaces[name]+"/"+name, arithmetic)
	}
	s.WaitPage(s.dashboard, "prometheus 10/10", "prometheus 20/10", fmt.Sprintf("prometheus %d/10", 10*replicas), "install "+blueName)
	s.WaitPage(s.dashboard+"/plugins", "install default", "install "+blueName)
}

// bellows runs a command as the administrator. A note, such as that an install does not answer, is an error.
func (s *split) bellows(args ...string) ([]byte, error) {
	var notes strings.Builder
	cmd := exec.CommandContext(s.T.Context(), harness.Binary(s.T, "bellows"), append(args, "--kubeconfig", s.Cluster.Kubeconfig)...)
	cmd.Stderr = &notes
	out, err := cmd.Output()
	return out, errors.Join(err, harness.Equal(notes.String(), ""))
}

func (s *split) statusIs(want ...string) error {
	out, err := s.bellows("status", "-A", "-o", "json")
	return errors.Join(err, explainsExactly(out, "", want))
}

func (s *split) serves(install string, want []string) error {
	version := strings.TrimSuffix("v1alpha1-"+install, "-")
	out, err := s.Cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", explain.GroupVersion.Group, version, explain.ResourceScaledObject).
		SetHeader("Accept", "application/json").DoRaw(s.T.Context())
	return errors.Join(err, explainsExactly(out, install, want))
}

// explainsExactly compares a list of explanations with lines of "name install class replicas", in any order. Each must be on target.
// install stands in for the name that only the commands add.
func explainsExactly(text []byte, install string, want []string) error {
	var list explain.ExplanationList
	if err := json.Unmarshal(text, &list); err != nil {
		return fmt.Errorf("%w: %s", err, text)
	}
	var got []string
	for _, e := range list.Items {
		if e.Replicas == nil || e.State != explain.OnTarget {
			return fmt.Errorf("%s is in the state %s", e.Name, e.State)
		}
		got = append(got, fmt.Sprintf("%s %s %s %d", e.Name, cmp.Or(e.Install, install), e.Class, *e.Replicas))
	}
	slices.Sort(got)
	return harness.Equal(strings.Join(got, ", "), strings.Join(slices.Sorted(slices.Values(want)), ", "))
}
