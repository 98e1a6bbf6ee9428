package triggerauth

import (
	"context"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
)

// fixture is one authentication object and its reconciler.
type fixture struct {
	*testing.T
	*reconciler
	auth   client.Object
	status *keda.TriggerAuthenticationStatus
	events []string
}

func newFixture(t *testing.T, k kind, finalizers ...string) *fixture {
	f := &fixture{T: t}
	scheme := runtime.NewScheme()
	f.must(keda.AddToScheme(scheme))
	f.auth, f.status = k.empty()
	f.auth.SetName("login")
	f.auth.SetUID("first")
	f.auth.SetGeneration(1)
	f.auth.SetFinalizers(finalizers)
	if !k.cluster {
		f.auth.SetNamespace("a")
	}
	f.reconciler = &reconciler{kind: k, client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(f.auth).WithStatusSubresource(f.auth).
		WithIndex(&keda.ScaledObject{}, referenceIndex, indexReferences).
		WithIndex(&keda.ScaledJob{}, referenceIndex, indexReferences).Build()}
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) restart() {
	f.reconciler = &reconciler{kind: f.kind, client: f.client, term: f.Context, record: func(_ client.Object, e events.Event) {
		f.events = append(f.events, e.Reason+" "+string(e.Type))
	}}
}

// settle reconciles twice, checks the events that came of it, and reports whether the object still exists.
func (f *fixture) settle(wantEvents ...string) bool {
	f.Helper()
	key := client.ObjectKeyFromObject(f.auth)
	f.events = nil
	for range 2 {
		_, err := f.Reconcile(f.Context(), reconcile.Request{NamespacedName: key})
		f.must(err)
	}
	if !slices.Equal(f.events, wantEvents) {
		f.Fatalf("got events %q, want %q", f.events, wantEvents)
	}
	err := f.client.Get(f.Context(), key, f.auth)
	f.must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (f *fixture) edit() {
	f.auth.SetGeneration(f.auth.GetGeneration() + 1)
	f.must(f.client.Update(f.Context(), f.auth))
}

func TestEachStepOfALifeIsReportedOnce(t *testing.T) {
	for prefix, k := range map[string]kind{
		"keda.authentication.triggerauthentication.":        namespacedKind,
		"keda.authentication.clustertriggerauthentication.": clusterKind,
	} {
		t.Run(k.name, func(t *testing.T) {
			f := newFixture(t, k)
			f.settle(k.name + "Added " + prefix + "created.v1")
			f.restart()
			f.settle()

			f.edit()
			f.settle(k.name + "Updated " + prefix + "updated.v1")
			f.restart()
			f.settle()

			f.auth.SetFinalizers(nil) // as kubectl replace does
			f.must(f.client.Update(t.Context(), f.auth))
			f.settle()
			if got := f.auth.GetFinalizers(); !slices.Equal(got, []string{"finalizer.keda.sh"}) {
				t.Fatalf("finalizers are %v", got)
			}

			f.must(f.client.Delete(t.Context(), f.auth))
			if f.settle(k.name+"Deleted "+prefix+"removed.v1") || len(f.histories.Get(t.Context()).objects) > 0 {
				t.Fatal("the object, or its history, is still there")
			}
		})
	}
}

// losingAnswers fails each patch with a timeout, and with stored, only after it has stored it.
type losingAnswers struct {
	client.Client
	stored bool
}

func (c losingAnswers) Patch(ctx context.Context, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if c.stored {
		_ = c.Client.Patch(ctx, o, patch)
	}
	return context.DeadlineExceeded
}

func TestAFinalizersWriteThatGetsNoAnswerIsReportedOnce(t *testing.T) {
	for _, others := range [][]string{nil, {"example.com/keep"}} {
		for _, stored := range []bool{true, false} {
			f := newFixture(t, namespacedKind, others...)
			unanswered := func() {
				api := f.client
				f.client, f.events = losingAnswers{api, stored}, nil
				if _, err := f.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.auth)}); err == nil || f.events != nil {
					t.Fatalf("got %v and the events %q, want an error and none", err, f.events)
				}
				f.client = api
			}
			unanswered()
			f.settle("TriggerAuthenticationAdded keda.authentication.triggerauthentication.created.v1")
			f.must(f.client.Delete(t.Context(), f.auth))
			unanswered()
			f.settle("TriggerAuthenticationDeleted keda.authentication.triggerauthentication.removed.v1")
			f.settle()
		}
	}
}

func TestAnObjectThatKEDALeftIsReleasedOfOurFinalizerAlone(t *testing.T) {
	f := newFixture(t, namespacedKind, "example.com/keep", keda.Finalizer)
	f.must(f.client.Delete(t.Context(), f.auth))
	f.settle("TriggerAuthenticationDeleted keda.authentication.triggerauthentication.removed.v1")
	if got := f.auth.GetFinalizers(); !slices.Equal(got, []string{"example.com/keep"}) {
		t.Errorf("finalizers are %v", got)
	}
}

func TestAnObjectThatBringsTheFinalizerIsNewOnlyIfSeenToBeCreated(t *testing.T) {
	f := newFixture(t, namespacedKind, keda.Finalizer)
	f.noteCreation(event.CreateEvent{Object: f.auth, IsInInitialList: true})
	f.settle()
	f.restart()
	f.noteCreation(event.CreateEvent{Object: f.auth})
	f.settle("TriggerAuthenticationAdded keda.authentication.triggerauthentication.created.v1")
}

func TestStatusListsThePresentReferrers(t *testing.T) {
	uses := func(kinds ...string) (triggers []keda.ScaleTrigger) {
		for _, kind := range kinds {
			triggers = append(triggers, keda.ScaleTrigger{AuthenticationRef: &keda.AuthenticationRef{Name: "login", Kind: kind}})
		}
		return append(triggers, keda.ScaleTrigger{Type: "cron"})
	}
	scaledObject := func(namespace, name string, kinds ...string) *keda.ScaledObject {
		return &keda.ScaledObject{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: keda.ScaledObjectSpec{Triggers: uses(kinds...)}}
	}
	for _, tc := range []struct {
		kind          kind
		before, after string
	}{
		{namespacedKind, "api,web", "api"},
		{clusterKind, "web,web", "web"},
	} {
		t.Run(tc.kind.name, func(t *testing.T) {
			f := newFixture(t, tc.kind, keda.Finalizer)
			web := scaledObject("a", "web", "", namespacedKind.name, clusterKind.name)
			job := &keda.ScaledJob{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "batch"}, Spec: keda.ScaledJobSpec{Triggers: uses(tc.kind.name)}}
			for _, referrer := range []client.Object{web, job, scaledObject("a", "api", ""), scaledObject("b", "web", "", clusterKind.name)} {
				f.must(f.client.Create(t.Context(), referrer))
			}
			wantStatus := func(objects, jobs string) {
				t.Helper()
				f.settle()
				if want := (keda.TriggerAuthenticationStatus{ScaledObjectNamesStr: objects, ScaledJobNamesStr: jobs}); *f.status != want {
					t.Fatalf("status is %+v, want %+v", *f.status, want)
				}
			}
			wantStatus(tc.before, "batch")

			web.Spec.Triggers = uses()
			f.must(f.client.Update(t.Context(), web))
			f.must(f.client.Delete(t.Context(), job))
			wantStatus(tc.after, "")

			version := f.auth.GetResourceVersion()
			if f.settle(); f.auth.GetResourceVersion() != version {
				t.Error("an unchanged status was written again")
			}
		})
	}
}
