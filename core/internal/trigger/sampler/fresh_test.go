package sampler

import (
	"fmt"
	"testing"
	"time"
)

func TestAnHPAGetsARecentReadingOrOneThatCountsAsThePoll(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		sub := subscribe(s, every(30*time.Second, request("a"), request("other")))
		w.with("a", func(q *queue) { q.value = 5 })
		pass(time.Second)
		recent, _ := ask(t, sub)
		expect(t, "the recent value", valueOf(t, recent), 0)
		pass(14 * time.Second)
		fresh, _ := ask(t, sub)
		expect(t, "the fresh value", valueOf(t, fresh), 5)
		expect(t, "reads of the other trigger", w.see("other").reads, 1)
		pass(29 * time.Second)
		expect(t, "reads", w.see("a").reads, 2)
	})
}

func TestCachedMetricsComeFromTheLastPoll(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		cached := request("a")
		cached.Cached = true
		sub := subscribe(s, every(5*time.Minute, cached))
		pass(4 * time.Minute)
		sample, _ := ask(t, sub)
		expect(t, "error", sample.Err, nil)
		expect(t, "reads", w.see("a").reads, 1)
	})
}

func TestAnHPAWaitsOneSecondOnceForASourceThatHangs(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		w.with("a", func(q *queue) { q.value = 5 })
		sub := subscribe(s, every(30*time.Second, request("a")))
		ask(t, sub)
		pass(15 * time.Second)
		w.with("a", func(q *queue) { q.delay = time.Hour })

		sample, took := ask(t, sub)
		expect(t, "the first wait", took, maxWait)
		expect(t, "the last good value", valueOf(t, sample), 5)
		_, took = ask(t, sub)
		expect(t, "the second wait", took, 0)

		pass(defaultTimeout)
		sample, took = ask(t, sub)
		if sample.Err == nil || sample.Reading != nil || took != 0 {
			t.Errorf("once it has failed got %+v after %s, want an error at once", sample, took)
		}
	})
}

func TestAnOldReadingStandsInOnlyIfNoOtherReplicaMayHaveServedANewerOne(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		// gaps are the times between the requests. The source hangs at the last.
		gaps     []time.Duration
		promoted bool
		want     error
	}{
		"every request came here":             {gaps: []time.Duration{15 * s, 15 * s}},
		"a request is a little late":          {gaps: []time.Duration{15 * s, 20 * s}},
		"a step asks for two metrics":         {gaps: []time.Duration{15 * s, 0, 15 * s}},
		"the replica has just begun to lead":  {gaps: []time.Duration{15 * s, 15 * s}, promoted: true},
		"one request went elsewhere":          {gaps: []time.Duration{15 * s, 30 * s}, want: ErrSlow},
		"every other request goes elsewhere":  {gaps: []time.Duration{30 * s, 30 * s}, want: ErrSlow},
		"a quick HPA has asked elsewhere":     {gaps: []time.Duration{3 * s, 12 * s}, want: ErrSlow},
		"the old leader was asked until then": {gaps: []time.Duration{15 * s, 30 * s}, promoted: true, want: ErrSlow},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *world, sampler *Sampler) {
				w.with("a", func(q *queue) { q.timeout = time.Minute })
				sub := subscribe(sampler, Plan{Requests: []Request{request("a")}, Schedule: Schedule{Interval: time.Hour}})
				for i, gap := range tc.gaps {
					ask(t, sub)
					if i == len(tc.gaps)-1 {
						w.with("a", func(q *queue) { q.delay = time.Hour })
					}
					pass(gap)
				}
				if tc.promoted {
					sub.Set(every(time.Hour, request("a")))
				}
				sample, _ := ask(t, sub)
				expect(t, "error", sample.Err, tc.want)
			})
		})
	}
}

func TestOnlyASourceThatStaysSlowIsServedFromOldReadingsAfterAGap(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		sub := subscribe(s, Plan{Requests: []Request{request("a")}, Schedule: Schedule{Interval: time.Hour}})
		ask(t, sub)
		w.with("a", func(q *queue) { q.delay = 2 * time.Second })
		for i, want := range []error{ErrSlow, ErrSlow, nil} {
			pass(30 * time.Second)
			sample, _ := ask(t, sub)
			expect(t, fmt.Sprintf("the error after %d slow reads", i), sample.Err, want)
		}
	})
}

func TestASlowSourceCostsNoWaitAndItsReadingsExpire(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		w.with("a", func(q *queue) { q.value, q.delay = 5, 2*time.Second })
		sub := subscribe(s, every(time.Hour, request("a")))
		pass(15 * time.Second)
		sample, took := ask(t, sub)
		expect(t, "wait", took, 0)
		expect(t, "value", valueOf(t, sample), 5)
		expect(t, "reads, with one for next time", w.see("a").reads, 2)
		pass(maxAge + time.Second)
		sample, _ = ask(t, sub)
		expect(t, "error", sample.Err, ErrSlow)
	})
}

func TestARotationFailsNoRequestEvenOnASlowSource(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		w.with("a", func(q *queue) { q.value, q.delay = 5, 2*time.Second })
		sub := subscribe(s, every(time.Minute, withPassword(request("a"), "1")))
		ask(t, sub)
		pass(5 * time.Second)
		sub.Set(every(time.Minute, withPassword(request("a"), "2")))
		sample, _ := ask(t, sub)
		expect(t, "value", valueOf(t, sample), 5)
	})
}

func TestAFollowerReadsOnlyOnDemandAndStartsAfreshWhenItLeads(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		w.with("a", func(q *queue) { q.value = 5 })
		sub := subscribe(s, Plan{Requests: []Request{request("a")}, Schedule: Schedule{Interval: time.Hour}})
		pass(time.Minute)
		expect(t, "reads unasked", w.see("a").reads, 0)
		sample, _ := ask(t, sub)
		expect(t, "value", valueOf(t, sample), 5)

		pass(time.Minute)
		w.with("a", func(q *queue) { q.value, q.delay = 8, time.Second })
		sub.Set(every(time.Hour, request("a")))
		expect(t, "pending", sub.Samples()[0].Pending(), true)
		pass(time.Second)
		expect(t, "value as leader", valueOf(t, sub.Samples()[0]), 8)
	})
}
