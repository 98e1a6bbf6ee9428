package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

func init() {
	register(scenario{
		name: "bystanders", about: "one trigger with a token, beside that many unrelated Secrets of 2 KiB",
		size: 20000, tiny: 20, run: bystanders, peered: true,
	})
}

func bystanders(b *bench) {
	c := b.start(harness.Options{NoPods: true})
	source := harness.NewSource(b)
	query := source.Query("sum(jobs_waiting)").Answer(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer replace-me" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		harness.Value(1)(w, r)
	})
	c.Deployment("worker", 1)
	c.ApplyExample("authentication-secret.yaml", "http://prometheus.monitoring.svc:9090", source.URL)
	settled := func(readsBefore int) float64 {
		c.Eventually("the source is read", func() error { return harness.Equal(query.Reads() > readsBefore, true) })
		c.Object("ScaledObject", "worker").WaitReady()
		b.wait(20*time.Second, "for memory to settle")
		if b.peer == nil {
			c.Child("bellows-scaler-prometheus")
		}
		return residentMiB(c)
	}
	alone := settled(0)

	b.progress("creating %d Secrets", b.size)
	var creates errgroup.Group
	creates.SetLimit(16)
	for i := range b.size {
		creates.Go(func() error {
			data := make([]byte, 2<<10)
			_, _ = rand.Read(data)
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("bystander-%d", i)}, Data: map[string][]byte{"data": data}}
			_, err := c.Cluster.Clientset.CoreV1().Secrets(c.Namespace).Create(b.Context(), secret, metav1.CreateOptions{})
			return err
		})
	}
	c.Must(creates.Wait())
	b.report(figure{Name: "Memory added while they are created", Value: settled(0) - alone, Unit: "MiB", AtMost: new(15.0)})

	c.Core.Stop()
	reads := query.Reads()
	c.Must(c.Core.Start(b.Context()))
	b.report(figure{Name: "Memory added when starting beside them", Value: settled(reads) - alone, Unit: "MiB", AtMost: new(15.0)})
}
