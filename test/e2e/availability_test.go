package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

const (
	// apiOutage is longer than a Lease lasts, so that the leader loses its own.
	apiOutage     = 20 * time.Second
	directOverlay = `metadata: {annotations: {bellows.dev/autoscaler-class: direct}}`
)

type member struct {
	replica
	spy         *writeSpy
	stopReading func()
}

// leads goes by the log, which is how an operator would tell.
func (m *member) leads() bool {
	log := m.Log()
	began := strings.LastIndex(log, `"msg":"leading"`)
	return m.Running() && began > strings.LastIndex(log, "lost the Lease") && began > strings.LastIndex(log, `"msg":"starting"`)
}

// trio is three replicas, under a load that a workload and a ScaledJob both follow.
type trio struct {
	*harness.Case
	t         *testing.T
	authority []byte
	members   []*member
	query     *harness.Query
	web       *harness.Workload
	jobs      *harness.Jobs
	// counts are those that the load has asked for.
	counts []int
}

func (r *trio) leader() (leader *member) {
	r.Eventually("one replica leads", func() error {
		leaders := slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return !m.leads() })
		if len(leaders) == 1 {
			leader = leaders[0]
		}
		return harness.Equal(len(leaders), 1)
	})
	return leader
}

func (r *trio) read(m *member) {
	m.stopReading = keepReading(r.t, r.Case, metricReader(r.Case, m.replica, r.authority))
}

// raise asks for one more replica and one more Job.
func (r *trio) raise() {
	r.counts = append(r.counts, len(r.counts)+1)
	r.query.Set(float64(10 * len(r.counts)))
}

func (r *trio) wait() {
	r.t.Helper()
	r.web.WaitReplicas(len(r.counts))
	r.jobs.Wait(harness.JobTally{Created: len(r.counts)})
}

func TestReplicasSurviveEachOtherAndTheAPIServer(t *testing.T) {
	c := harness.Isolated(t, harness.Options{NoCore: true})
	c.Cluster.Node.RunJobs(c.Namespace, cluster.JobPod{Running: cluster.Forever})
	certDir, authority := servingFiles(t, c)
	r := &trio{Case: c, t: t, authority: authority, query: harness.NewSource(t).Query("backlog"), web: c.Deployment("web", 1), jobs: c.RecordJobs()}
	history := r.web.Record()
	r.raise()
	c.ScaledObject(r.web, directOverlay, r.query.Trigger(10))
	c.ScaledJob("encode", "", r.query.Trigger(10))
	for range 3 {
		m := &member{spy: newWriteSpy(t, c, c.Cluster.Config)}
		m.replica = startReplica(c, certDir, "--kubeconfig", m.spy.kubeconfig, "--watch-namespaces", c.Namespace)
		r.members = append(r.members, m)
		r.read(m)
	}
	r.wait()
	receiver := harness.NewReceiver(t)
	c.Subscribe("audit", receiver)
	receiver.Stop()

	aFrozenLeaderStartsNoWrite(r)
	aKilledLeaderIsReplaced(r)
	aStoppedLeaderHandsOver(r)
	history.Is(r.counts...)
	receiver.Start()
	c.Eventually("the events of every term have come", func() error {
		steps := slices.DeleteFunc(receiver.Events(), func(e harness.Received) bool { return e.Short() != "workload.scaling.scaleout" })
		return harness.Equal(len(steps), len(r.counts)-1)
	})

	other, otherWeb, otherQuery := anotherInstallKeepsToItsScope(t, c)
	// Over the outage, one replica is left, behind a proxy, and the other install talks to the API server itself.
	c.Cluster.APIServer.Kill()
	r.raise()
	otherQuery.Set(90)
	time.Sleep(apiOutage)
	c.Must(c.Cluster.APIServer.Start(t.Context()))
	other.Object("ScaledObject", "web").Patch(`spec: {maxReplicaCount: 6}`) // the load asks for 9
	r.web.WaitReplicas(len(r.counts))
	// The watch behind r.jobs did not survive the API server.
	c.RecordJobs().Wait(harness.JobTally{Created: len(r.counts)})
	c.Eventually("an edit made since has been seen", func() error {
		replicas, _ := otherWeb.Replicas()
		return harness.Equal(replicas, 6)
	})

	aLocalCoreStandsBackForKEDA(t, other, otherWeb, otherQuery)
}

func aLocalCoreStandsBackForKEDA(t *testing.T, c *harness.Case, web *harness.Workload, query *harness.Query) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.CoreNamespace, Name: "operator.keda.sh"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("keda"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}
	c.Must(c.Client.Create(t.Context(), lease))
	waitLogged(c, c.Core, "KEDA's operator holds its Lease", harness.CoreNamespace+"/operator.keda.sh")
	query.Set(20)
	c.Object("ScaledObject", "web").WaitMetric("s0-prometheus", 20)
	web.Holds(6, 2*time.Second)
	c.Must(c.Client.Delete(t.Context(), lease))
	web.WaitReplicas(2)
}

func aFrozenLeaderStartsNoWrite(r *trio) {
	frozen := r.leader()
	frozen.stopReading()
	frozen.Signal(syscall.SIGSTOP)
	r.raise()
	r.wait()

	// It wakes with a cache in which that work is still to do.
	frozen.spy.take()
	frozen.Signal(syscall.SIGCONT)
	r.read(frozen)
	r.raise()
	r.wait()
	r.Eventually("it has stepped down", func() error { return harness.Equal(frozen.leads(), false) })
	r.Must(harness.Equal(frozen.spy.take("/leases/", "reviews"), ""))
}

func aKilledLeaderIsReplaced(r *trio) {
	killed := r.leader()
	r.Eventually("every step's event is stored", func() error {
		return harness.Equal(strings.Count(storedEvents(r.Case, "audit"), "workload.scaling.scaleout"), len(r.counts)-1)
	})
	killed.stopReading()
	killed.Kill()
	r.raise()
	r.wait()
}

func aStoppedLeaderHandsOver(r *trio) {
	stopped := r.leader()
	// A stop cancels a write whose answer is still on its way, and that step has no event.
	waitLogged(r.Case, stopped.Process, fmt.Sprintf("from %d to %d", len(r.counts)-1, len(r.counts)))
	stopped.stopReading()
	stopped.Signal(syscall.SIGTERM)
	r.raise()
	r.Eventually("another leads", func() error {
		return harness.Equal(slices.ContainsFunc(r.members, func(m *member) bool { return m != stopped && m.leads() }), true)
	})
	r.wait()
}

// anotherInstallKeepsToItsScope starts a core for the objects labelled shard=a in a namespace of their own.
func anotherInstallKeepsToItsScope(t *testing.T, first *harness.Case) (*harness.Case, *harness.Workload, *harness.Query) {
	const inShard = `metadata: {labels: {shard: a}, annotations: {bellows.dev/autoscaler-class: direct}}`
	c, outside := first.NewCase(t), first.NewCase(t)
	c.StartCore("--watch-namespaces", c.Namespace, "--watch-selector", "shard=a")
	query := harness.NewSource(t).Query("backlog").Set(20)
	web, leaver, unlabelled, elsewhere := c.Deployment("web", 0), c.Deployment("leaver", 0), c.Deployment("unlabelled", 0), outside.Deployment("web", 0)
	c.ScaledObject(unlabelled, directOverlay, query.Trigger(10))
	stranger := outside.ScaledObject(elsewhere, inShard, query.Trigger(10))
	// Admission would refuse this, were it in scope.
	stranger.Patch(`metadata: {annotations: {autoscaling.keda.sh/paused-replicas: many}}`)
	c.ScaledObject(web, inShard, query.Trigger(10))
	left := c.ScaledObject(leaver, `metadata: {labels: {shard: a}}`, query.Trigger(10))
	leaver.WaitReplicas(2)

	left.Patch(`metadata: {labels: {shard: b}}`)
	for _, gone := range []*harness.Object{left, stranger} {
		c.Eventually("no metric is served", func() error {
			_, err := gone.Metric("s0-prometheus")
			return harness.Contains(errorText(err), "not found")
		})
	}
	query.Set(0)
	web.WaitReplicas(0)
	leaver.Holds(2, time.Second)
	unlabelled.Holds(0, 0)
	elsewhere.Holds(0, 0)
	var so keda.ScaledObject
	c.Must(c.Get("leaver", &so))
	c.Must(harness.Equal(slices.Contains(so.Finalizers, keda.Finalizer), true))
	_, err := c.Object("HorizontalPodAutoscaler", "keda-hpa-leaver").Read()
	c.Must(err)
	return c, web, query
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}
