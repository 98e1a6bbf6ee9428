package sampler

import (
	"fmt"
	"testing"
	"time"
)

func TestAnHPAThatAsksSteadilyDoesNotWaitForTheSource(t *testing.T) {
	const delay = 50 * time.Millisecond
	for name, tc := range map[string]struct {
		gaps []time.Duration
		// waits is how many of the requests wait for a read, and reads how many reads follow the first poll.
		waits, reads int
	}{
		"Kubernetes' default period":       {seconds(15, 15, 15, 15, 15), 2, 5},
		"another period":                   {seconds(40, 40, 40, 40, 40), 3, 5},
		"requests that are a little late":  {seconds(15, 15.3, 15, 15.9, 15.1), 2, 5},
		"no steady period":                 {seconds(15, 7, 22, 9, 31), 5, 5},
		"a period too short to read ahead": {seconds(3, 3, 3, 3, 3), 5, 5},
		"a request that is far too late":   {seconds(15, 15, 25), 3, 4},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *world, s *Sampler) {
				w.with("a", func(q *queue) { q.delay = delay })
				sub := subscribe(s, every(time.Hour, request("a")))
				waits := 0
				for _, gap := range tc.gaps {
					pass(gap)
					sample, took := ask(t, sub)
					if took > 0 {
						waits++
					}
					if age := time.Since(sample.At); age >= freshFor {
						t.Errorf("the HPA got a reading that is %s old", age)
					}
				}
				expect(t, "requests that waited", waits, tc.waits)
				expect(t, "reads", w.see("a").reads-1, tc.reads)
			})
		})
	}
}

func TestReadingAheadEndsWithTheRequests(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(*Subscription)
		more int
	}{
		"the HPA stops asking":   {func(*Subscription) {}, 1},
		"the trigger is removed": {func(sub *Subscription) { sub.Close() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *world, s *Sampler) {
				sub := subscribe(s, every(time.Hour, request("a")))
				for range 3 {
					pass(defaultHPAPeriod)
					ask(t, sub)
				}
				before := w.see("a").reads
				tc.then(sub)
				pass(10 * time.Minute)
				expect(t, "further reads", w.see("a").reads-before, tc.more)
			})
		})
	}
}

func TestPollsBeginTogetherAndKeepTheirInterval(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world, s *Sampler) {
		var subs []*Subscription
		for i := range 10 {
			subs = append(subs, subscribe(s, every(30*time.Second, request(fmt.Sprint(i)))))
			pass(10 * time.Millisecond)
		}
		pass(5 * time.Minute)
		for i, sub := range subs {
			expect(t, "the time of the last poll", sub.Samples()[0].At, subs[0].Samples()[0].At)
			expect(t, "reads", w.see(fmt.Sprint(i)).reads, 11)
		}
	})
}

func seconds(counts ...float64) (durations []time.Duration) {
	for _, count := range counts {
		durations = append(durations, time.Duration(count*float64(time.Second)))
	}
	return durations
}
