package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

const (
	threshold = 10
	logins    = 3
)

// A query is what a source does for one trigger. soak.mu guards it.
type query struct {
	*observer.Trigger
	object *observer.Object
	login  int
	// failure answers in place of the load until brokenUntil.
	failure     http.HandlerFunc
	brokenUntil time.Time
}

var failures = []http.HandlerFunc{
	harness.Hang,
	harness.NoData,
	harness.Reply(http.StatusServiceUnavailable, "text/plain", "starting up"),
	harness.Reply(http.StatusOK, "text/html", "<h1>Please log in</h1>"),
	func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, // drops the connection
}

func (s *soak) addTrigger(random *rand.Rand, o *observer.Object) keda.ScaleTrigger {
	q := &query{Trigger: &observer.Trigger{Load: randomLoad(random)}, object: o, login: random.IntN(logins)}
	text := fmt.Sprintf(`backlog{app=%q,queue="%d"}`, o.Name, len(o.Triggers))
	o.Triggers, s.queries = append(o.Triggers, q.Trigger), append(s.queries, q)
	if !slices.Contains(o.Logins, loginName(q.login)) {
		o.Logins = append(o.Logins, loginName(q.login))
	}

	trigger := pick(random, s.sources...).Query(text).Answer(func(w http.ResponseWriter, r *http.Request) { s.answer(q, r)(w, r) }).Trigger(threshold)
	trigger.Metadata["ignoreNullValues"], trigger.Metadata["authModes"] = "false", "bearer"
	trigger.AuthenticationRef = &keda.AuthenticationRef{Name: loginName(q.login)}
	return trigger
}

// addCounters adds the triggers of the formula `submitted - done`.
func (s *soak) addCounters(random *rand.Rand, o *observer.Object) []keda.ScaleTrigger {
	submitted, done := s.addTrigger(random, o), s.addTrigger(random, o)
	submitted.Name, done.Name = "submitted", "done"
	o.Triggers[1].Load = 0
	return []keda.ScaleTrigger{submitted, done}
}

func (s *soak) answer(q *query, r *http.Request) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.tokens[q.login]:
		q.Refusals = append(q.Refusals, time.Now())
		return harness.Reply(http.StatusUnauthorized, "text/plain", "unknown token")
	case time.Now().Before(q.brokenUntil):
		return q.failure
	}
	q.Answers = append(q.Answers, observer.Answer{At: time.Now(), Load: q.Load})
	return harness.Value(float64(q.Load * threshold))
}

// randomLoad is often none, and sometimes above every maximum.
func randomLoad(random *rand.Rand) int { return max(0, random.IntN(mostMax+7)-4) }

func (s *soak) changeLoad(random *rand.Rand) error {
	s.locked(func() {
		q := pick(random, s.queries...)
		if !q.object.Formula {
			q.Load = randomLoad(random)
			return
		}
		// Both counters jump together, so a fresh reading beside a stale one is far off.
		submitted, done := q.object.Triggers[0], q.object.Triggers[1]
		done.Load += 4 * mostMax
		submitted.Load = done.Load + randomLoad(random)
	})
	return nil
}

func (s *soak) breakQuery(random *rand.Rand) error {
	s.locked(func() {
		q := pick(random, s.queries...)
		q.failure, q.brokenUntil = pick(random, failures...), time.Now().Add(pick(random, 2*time.Second, 8*time.Second, 25*time.Second))
	})
	return nil
}
