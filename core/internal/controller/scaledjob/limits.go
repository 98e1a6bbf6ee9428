package scaledjob

import (
	"context"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/limits"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/budget"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/jobcount"
)

// jobLimits are the schedules' bounds and the budgets of one ScaledJob.
type jobLimits struct {
	common.Limits
	budgets limits.Membership
	// wanted is how many unfinished Jobs the last decision asked for, and batch is how many there are once the running batch is done.
	wanted, batch int32
}

// observe takes in the schedules, and finds the budgets.
func (l *jobLimits) observe(ctx context.Context, all *limits.Limits, sj *keda.ScaledJob) (err error) {
	if l.Schedule, err = all.Bounds(ctx, sj, time.Now()); err != nil {
		return err
	}
	l.budgets, err = all.Budgets(ctx, keda.KindScaledJob, sj)
	return err
}

// setBounds works out the bounds in force. Those that have changed are acted on at once.
func (m *jobManager) setBounds() {
	lowest, highest := m.limits.Schedule.Apply(m.sj.MinReplicas(), m.sj.MaxReplicas())
	if m.last != nil && (lowest != m.limits.Min || highest != m.limits.Max) {
		m.batch.stop()
		m.pacing.readAfter(time.Now())
	}
	m.limits.Min, m.limits.Max = lowest, highest
}

// policy is the ScaledJob's own, under the schedules.
func (m *jobManager) policy() jobcount.Policy {
	p := jobcount.PolicyOf(m.sj)
	p.Min, p.Max = int(m.limits.Min), int(m.limits.Max)
	return p
}

// renewClaim tells the budgets of Jobs that have ended, and asks for a new reading once they allow more.
// An object that starts no Jobs wants only those that it has.
func (m *jobManager) renewClaim(ctx context.Context, starts bool) (again time.Time) {
	before := m.limits.Grant
	if !starts {
		m.limits.wanted = 0
	}
	// The cache may not show yet what an earlier leader made.
	if m.limits.budgets.Any() && !m.expectations.listed && m.batch == nil && !m.list(ctx) {
		if again = m.listing.retryAt; !m.listing.reported {
			return again // no member grows meanwhile, so only a short outage is waited out
		}
	}
	if m.claim(); m.limits.Grant != nil {
		_, freed := m.expectations.mayLand(time.Now())
		again = scaling.Sooner(again, freed)
	}
	if after := m.limits.Grant; before != nil && before.Ceiling < before.Wanted && (after == nil || after.Ceiling > before.Ceiling) {
		m.pacing.readAfter(time.Now())
	}
	return again
}

// dropDemand gives back what was granted for work that can no longer be seen. No Job would start for it.
func (m *jobManager) dropDemand() {
	if l := &m.limits; l.Grant != nil && l.wanted > l.Min {
		l.wanted = l.Min
		m.claim()
	}
}

// withinBudget cuts a decision to what the budgets allow.
func (m *jobManager) withinBudget(d jobcount.Decision) jobcount.Decision {
	m.limits.wanted = int32(max(d.Unfinished+d.Create, d.Wanted))
	if m.claim(); m.limits.Grant != nil {
		d = d.Within(int(m.limits.Grant.Ceiling))
	}
	return d
}

// claim keeps every unfinished Job: a budget never ends one.
func (m *jobManager) claim() {
	l := &m.limits
	if !l.budgets.Any() {
		l.Grant = nil
		return
	}
	unfinished, _ := m.expectations.count()
	claim := budget.Claim{Wanted: max(unfinished, min(l.wanted, l.Max)), Keep: unfinished, Replicas: unfinished}
	// A create that got no answer keeps its place for as long as it could land, or another member would be given that place.
	late, _ := m.expectations.mayLand(time.Now())
	if claim.Min, claim.Reach = min(l.Min, claim.Wanted), unfinished+late; m.batch != nil {
		claim.Reach = max(claim.Reach, l.batch)
	}
	l.Grant = l.budgets.Claim(claim, &m.sj.Spec.JobTargetRef.Template.Spec)
}
