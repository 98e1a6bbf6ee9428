package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/test/cluster"
	"github.com/bellows-autoscaler/bellows/test/harness"
)

// pastJobWatch is long enough for the late watch to have caught up, and for a mistake to follow.
const pastJobWatch = jobWatchDelay + severalPolls

func TestAFailingSourceKeepsThePoolAndNothingMore(t *testing.T) {
	c := harness.Shared(t)
	jobs, query := endlessJobs(t, c, 0)
	broken := harness.Reply(http.StatusInternalServerError, "text/plain", "out of order")
	sj := c.ScaledJob("orders", "spec: {minReplicaCount: 2, scalingStrategy: {strategy: eager}, maxReplicaCount: 5}", query.Answer(broken).Trigger(1))
	sj.WaitCondition("Ready", "False", "TriggerError")
	jobs.Settle(tally{Created: 2}, severalPolls)

	query.Set(100)
	jobs.Wait(tally{Created: 5})
	sj.WaitReady()
	query.Answer(broken)
	sj.WaitCondition("Ready", "False", "TriggerError")
	sj.Patch("spec: {maxReplicaCount: 50}")
	jobs.Settle(tally{Created: 5}, severalPolls)
}

func TestOneFailingTriggerLeavesTheOthersWorking(t *testing.T) {
	c := harness.Shared(t)
	jobs, query := endlessJobs(t, c, 2)
	sj := c.ScaledJob("orders", "", harness.NewSource(t).Query("hung").Answer(harness.Hang).Trigger(1), query.Trigger(1))
	jobs.Wait(tally{Created: 2})
	sj.WaitCondition("Ready", "Unknown", "PartialTriggerError", "trigger 0")
}

func TestJobsKeepTheirCountWithALateWatch(t *testing.T) {
	first := harness.Isolated(t, harness.Options{NoCore: true})
	proxy := startCoreBehindJobProxy(t, first)
	var cases sync.WaitGroup
	for name, run := range map[string]func(*testing.T, *harness.Case, *jobProxy){
		"no strategy passes the maximum":         noStrategyPassesTheMaximum,
		"a backlog starts Jobs once":             aBacklogStartsJobsOnce,
		"edits arrive during creation":           editsArriveDuringCreation,
		"a pause stops a batch":                  aPauseStopsABatch,
		"the answers to creates are lost":        theAnswersToCreatesAreLost,
		"a failed list creates nothing":          aFailedListCreatesNothing,
		"a refused template shows and backs off": aRefusedTemplateBacksOff,
		"a full quota shows and recovers":        aFullQuotaShowsAndRecovers,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { run(t, first.NewCase(t), proxy) }) })
	}
	cases.Wait()
	t.Run("the core is killed in a batch", func(t *testing.T) { theCoreIsKilledInABatch(t, first.NewCase(t), proxy) })
}

func noStrategyPassesTheMaximum(t *testing.T, c *harness.Case, _ *jobProxy) {
	jobs, query := endlessJobs(t, c, 1000)
	for name, strategy := range map[string]string{
		"default": "{}", "accurate": "{strategy: accurate}", "eager": "{strategy: eager}",
		"custom": `{strategy: custom, customScalingQueueLengthDeduction: -5, customScalingRunningJobPercentage: "0.1"}`,
	} {
		c.ScaledJob(name, "spec: {minReplicaCount: 1, maxReplicaCount: 3, scalingStrategy: "+strategy+"}", query.Trigger(1))
	}
	jobs.Settle(tally{Created: 4 * 3}, pastJobWatch)
}

func aBacklogStartsJobsOnce(t *testing.T, c *harness.Case, _ *jobProxy) {
	jobs, query := endlessJobs(t, c, 3)
	c.Cluster.Node.RunJobs(c.Namespace, cluster.JobPod{Pending: cluster.Forever})
	c.ScaledJob("default", "", query.Trigger(1))
	c.ScaledJob("accurate", "spec: {scalingStrategy: {strategy: accurate}}", query.Trigger(1))
	jobs.Settle(tally{Created: 2 * 3}, pastJobWatch)
}

func editsArriveDuringCreation(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 12)
	// Each create waits for an edit that began after it. nextEdit is closed once that is stored.
	var nextEdit atomic.Value
	nextEdit.Store(make(chan struct{}))
	proxy.on(c, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-nextEdit.Load().(chan struct{}):
			proxy.forward.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	})
	sj := c.ScaledJob("orders", "spec: {rollout: {strategy: immediate}}", query.Trigger(1))
	edits := 0
	c.Eventually("the Jobs are created", func() error {
		defer close(nextEdit.Swap(make(chan struct{})).(chan struct{}))
		edits++
		sj.Patch("spec: {failedJobsHistoryLimit: %d}", edits)
		return harness.Equal(jobs.Tally().Created >= 12, true)
	})
	close(nextEdit.Load().(chan struct{}))
	jobs.Settle(tally{Created: 12}, pastJobWatch)
}

func aPauseStopsABatch(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 500)
	var creates atomic.Int64
	release := make(chan struct{})
	proxy.on(c, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		creates.Add(1)
		<-release
		proxy.forward.ServeHTTP(w, r)
	})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	sj := c.ScaledJob("orders", "spec: {maxReplicaCount: 500}", query.Trigger(1))
	c.Eventually("the batch has begun", func() error { return harness.Equal(creates.Load(), 1) })
	sj.Patch(`metadata: {annotations: {autoscaling.keda.sh/paused: "true"}}`)
	sj.WaitEvent("KEDAScalersStopped")
	letGo()
	sj.WaitCondition("Paused", "True")
	sj.WaitEvent("KEDAJobsCreated", "Created 1 jobs")
	jobs.Settle(tally{Created: 1}, severalPolls)
}

func theAnswersToCreatesAreLost(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 4)
	var creates atomic.Int64
	proxy.on(c, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		switch creates.Add(1) {
		case 1, 3: // carried out
			proxy.forward.ServeHTTP(httptest.NewRecorder(), r)
			fallthrough
		case 2: // never arrived
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			proxy.forward.ServeHTTP(w, r)
		}
	})
	sj := c.ScaledJob("orders", "", query.Trigger(1))
	jobs.Settle(tally{Created: 4}, pastJobWatch)
	sj.WaitReady()
}

func aFailedListCreatesNothing(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 2)
	mend := proxy.on(c, http.MethodGet, harness.Reply(http.StatusInternalServerError, "text/plain", "etcd is down"))
	sj := c.ScaledJob("orders", "", query.Trigger(1))
	sj.WaitCondition("Ready", "False", "cannot be listed", "etcd is down")
	jobs.Settle(tally{}, severalPolls)
	mend()
	jobs.Wait(tally{Created: 2})
	sj.WaitReady()
}

func aRefusedTemplateBacksOff(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 500)
	var creates atomic.Int64
	proxy.on(c, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		creates.Add(1)
		proxy.forward.ServeHTTP(w, r)
	})
	sj := c.ScaledJob("orders", `spec: {jobTargetRef: {template: {spec: {restartPolicy: Always}}}}`, query.Trigger(1))
	sj.WaitCondition("Ready", "False", "ErrorManagingJobs", "restartPolicy")
	sj.WaitEvent("KEDAJobCreateFailed", "restartPolicy")
	began, before := time.Now(), creates.Load()
	waitReads(c, query, 15)
	if tries, took := creates.Load()-before, time.Since(began); tries > 3+int64(took/(10*time.Second)) {
		t.Errorf("%d creates were tried in %s", tries, took)
	}
	sj.Patch("spec: {maxReplicaCount: 2, jobTargetRef: {template: {spec: {restartPolicy: Never}}}}")
	jobs.Wait(tally{Created: 2})
	sj.WaitReady()
}

func aFullQuotaShowsAndRecovers(t *testing.T, c *harness.Case, _ *jobProxy) {
	jobs, query := endlessJobs(t, c, 5)
	allowJobs(c, "2")
	sj := c.ScaledJob("orders", "", query.Trigger(1))
	sj.WaitCondition("Ready", "False", "exceeded quota: jobs")
	jobs.Wait(tally{Created: 2})
	c.Object("ResourceQuota", "jobs").Delete()
	jobs.Wait(tally{Created: 5})
	sj.WaitReady()
}

func theCoreIsKilledInABatch(t *testing.T, c *harness.Case, proxy *jobProxy) {
	jobs, query := endlessJobs(t, c, 1000)
	var creates atomic.Int64
	mend := proxy.on(c, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		if creates.Add(1) <= 3 {
			proxy.forward.ServeHTTP(w, r)
			return
		}
		// These are carried out, and the core dies without hearing of it.
		proxy.forward.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	})
	c.ScaledJob("orders", "spec: {maxReplicaCount: 20}", query.Trigger(1))
	jobs.Wait(tally{Created: 1 + 2 + 4})
	c.Core.Kill()
	mend()
	c.Must(c.Core.Start(t.Context()))
	jobs.Settle(tally{Created: 20}, pastJobWatch)
}
