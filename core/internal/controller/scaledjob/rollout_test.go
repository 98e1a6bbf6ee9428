package scaledjob

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
)

// listedAPI has a fixed list of Jobs, and accepts every dry run and deletion.
type listedAPI struct {
	jobAPI
	jobs []job
}

func (a *listedAPI) Cached(context.Context, *keda.ScaledJob) ([]job, map[types.UID]bool, error) {
	return a.jobs, nil, nil
}

func (*listedAPI) DryRun(context.Context, *batchv1.Job) error { return nil }

func (*listedAPI) Delete(context.Context, string, job, metav1.DeletionPropagation) error { return nil }

func TestARolloutIsCompleteOnlyWhenItsLastJobIsGone(t *testing.T) {
	for name, tc := range map[string]struct {
		vanishes bool
		want     string
	}{
		"a Job that had to stay is deleted later": {want: "Deleted 2 jobs of an earlier template"},
		"somebody else deletes it first":          {vanishes: true, want: "Deleted 1 jobs of an earlier template"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &listedAPI{jobs: []job{{name: "free", uid: "1", template: "old"}, {name: "repeated", uid: "2", template: "old"}}}
				sj := scaledJob()
				sj.Generation, sj.Spec.Rollout.Strategy = 2, keda.RolloutImmediate
				var messages []string
				m := &jobManager{
					api: api, lifetime: t.Context(), expectations: newExpectations(), wake: func() {},
					record: func(_ client.Object, e events.Event) { messages = append(messages, e.Message) },
				}
				m.expectations.guarded["repeated"] = time.Now().Add(maxRequestLife)
				reconcileFor := func(seconds int, want ...string) {
					for range seconds {
						if err := m.observe(t.Context(), sj); err != nil {
							t.Fatal(err)
						}
						m.rollOut(nil)
						time.Sleep(time.Second)
					}
					if !slices.Equal(messages, want) {
						t.Fatalf("got the events:\n%s\nwant %q", strings.Join(messages, "\n"), want)
					}
				}
				const started = "Deleting 2 jobs of an earlier template"
				reconcileFor(30, started)
				if tc.vanishes {
					api.jobs = nil
				}
				reconcileFor(60, started, tc.want)
			})
		})
	}
}
