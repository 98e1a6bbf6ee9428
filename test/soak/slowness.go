package main

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

// A machine that takes slowAbove for a pause of beatEvery and one small write is too busy to hold the core to its times.
const beatEvery, slowAbove = 200 * time.Millisecond, 700 * time.Millisecond

// noteSlowness records those times as stalls. The write is a dry run that involves no replica, so the core cannot excuse itself.
func (s *soak) noteSlowness(ctx context.Context) {
	accounts := s.c.Cluster.Clientset.CoreV1().ServiceAccounts("default")
	for began := time.Now(); sleep(ctx, beatEvery); began = time.Now() {
		_, err := accounts.Patch(ctx, "default", types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if now := time.Now(); err == nil && now.Sub(began) > slowAbove {
			s.locked(func() { s.history.AddStall(observer.Stall{From: began, To: now, Slow: true}) })
		}
	}
}
