package app

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

func TestAReplicaIsReadyOnceTheObjectsThatItFoundAreReconciledOrGone(t *testing.T) {
	object := func(name string) *keda.ScaledObject {
		return &keda.ScaledObject{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	}
	scheme := runtime.NewScheme()
	if err := keda.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		cache := fake.NewClientBuilder().WithScheme(scheme).WithObjects(object("seen"), object("unseen")).Build()
		look := &firstLook{cache: cache, reconciled: func() []types.NamespacedName { return []types.NamespacedName{{Namespace: "shop", Name: "seen"}} }}
		go func() { _ = look.run(t.Context()) }()
		if time.Sleep(time.Second); look.ready() == nil {
			t.Error("it is ready with an object unread")
		}
		err := errors.Join(cache.Create(t.Context(), object("later")), cache.Delete(t.Context(), object("unseen")))
		if time.Sleep(time.Second); errors.Join(err, look.ready()) != nil {
			t.Errorf("it is not ready: %v", errors.Join(err, look.ready()))
		}
	})
}
