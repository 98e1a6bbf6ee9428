package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	limitsStream = 102
	// A budget's four members want about 15 replicas together, and at most 32.
	budgetCapacity = 10
	// maxWindows is the most that a schedule may have.
	maxWindows = 100
)

const budgetManifest = `
apiVersion: bellows.dev/v1alpha1
kind: %s
metadata: {name: $NAME}
spec:
  capacity: %d
  members:
    - {%s, priority: 1}
    - {selector: {matchLabels: {budget: $NAME}}}`

const scheduleManifest = `
apiVersion: bellows.dev/v1alpha1
kind: ScalingSchedule
metadata: {name: hours}
spec:
  selector: {matchLabels: {schedule: hours}}
  windows: [%s]`

// windowKinds take turns. Each has its bounds as the schedule states them, and as they are then in force.
var windowKinds = []struct {
	stated  string
	inForce observer.Window
}{
	{"maxReplicaCount: 2", observer.Window{Max: 2}},
	{"minReplicaCount: 5", observer.Window{Min: 5, Max: mostMax}},
	{"maxReplicaCount: 0", observer.Window{}},
	{"holdScaleIn: true", observer.Window{Max: mostMax, Hold: true}},
}

// createLimited makes the objects that the schedule will select, and the budgets with their members.
func (s *soak) createLimited() {
	random, all := s.newRand(limitsStream), []observer.Class{observer.HPA, observer.Direct, observer.Job}
	for i := range max(s.extras(), len(all)) {
		s.history.Scheduled = append(s.history.Scheduled, s.createLabelled(s.c, random, fmt.Sprint("scheduled-", i), all[i%len(all)], "schedule: hours"))
	}
	// A ScaledJob has the higher priority, since a budget takes no running Job away.
	s.createBudget(random, "ScalingBudget", "direct", observer.Direct, observer.Direct, observer.Direct, observer.Direct)
	s.createBudget(random, "ScalingBudget", "mixed", observer.HPA, observer.Direct, observer.HPA, observer.Job)
	s.createBudget(random, "ClusterScalingBudget", "shared", observer.Direct, observer.Direct, observer.Direct, observer.Job)
}

// createBudget gives the second half of the members the higher priority. Under a ClusterScalingBudget they have it from their namespace.
func (s *soak) createBudget(random *rand.Rand, kind, name string, classes ...observer.Class) {
	homes, preferred := []*harness.Case{s.c, s.c}, fmt.Sprintf(`selector: {matchLabels: {budget: %s, priority: "1"}}`, name)
	if kind == "ClusterScalingBudget" {
		homes[1] = s.neighbour
		preferred = fmt.Sprintf("selector: {matchLabels: {budget: %s}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}", name, s.neighbour.Namespace)
	}
	s.c.Apply(fmt.Sprintf(budgetManifest, kind, budgetCapacity, preferred), "$NAME", name)
	// A member that the core saw first could grow before its budget counts.
	s.c.Object(kind, name).WaitReady()
	b := &observer.Budget{Name: name, Capacity: budgetCapacity}
	for i, class := range classes {
		priority := 2 * i / len(classes)
		o := s.createLabelled(homes[priority], random, fmt.Sprint(name, "-", i), class, fmt.Sprintf(`budget: %s, priority: "%d"`, name, priority))
		b.Members = append(b.Members, observer.Member{Object: o, Priority: priority})
	}
	s.history.Budgets = append(s.history.Budgets, b)
}

// createLabelled makes an object whose load changes and whose query fails like any other, and which is never edited.
// It starts at zero, since a replica that the soak itself brought could overfill a budget.
func (s *soak) createLabelled(c *harness.Case, random *rand.Rand, name string, class observer.Class, labels string) *observer.Object {
	o := &observer.Object{Name: name, Specs: neverEdited(class)}
	s.create(c, s.counted, o, 0, labels, []keda.ScaleTrigger{s.addTrigger(random, o)})
	return o
}

func neverEdited(class observer.Class) []observer.Spec {
	return []observer.Spec{{At: time.Now(), Generation: 1, Class: class, Max: mostMax}}
}

// addSchedule lays out windows for longer than the faults can last. remove records those that began.
func (s *soak) addSchedule() (remove func()) {
	const layout = "2006-01-02T15:04:05"
	period := max(6*s.lag, 2*s.duration/maxWindows).Truncate(time.Second)
	from := time.Now().Add(s.lag).Truncate(time.Second).UTC()
	windows, stated := make([]observer.Window, maxWindows), make([]string, maxWindows)
	for i := range windows {
		kind, to := windowKinds[i%len(windowKinds)], from.Add(period*3/4).Truncate(time.Second)
		windows[i] = kind.inForce
		windows[i].From, windows[i].To = from, to
		stated[i] = fmt.Sprintf("{start: %q, end: %q, %s}", from.Format(layout), to.Format(layout), kind.stated)
		from = from.Add(period)
	}
	s.c.Apply(fmt.Sprintf(scheduleManifest, strings.Join(stated, ", ")))
	return func() {
		now := time.Now()
		windows = slices.DeleteFunc(windows, func(w observer.Window) bool { return w.From.After(now) })
		if n := len(windows); n > 0 && windows[n-1].To.After(now) {
			windows[n-1].To = now
		}
		s.locked(func() { s.history.Windows = windows })
		s.c.Eventually("the schedule is deleted", func() error {
			return s.c.Client.DeleteAllOf(s.Context(), &bellows.ScalingSchedule{}, client.InNamespace(s.c.Namespace))
		})
	}
}
