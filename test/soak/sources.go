package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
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
	login int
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

func (s *soak) addTrigger(dice *rand.Rand, o *observer.Object) keda.ScaleTrigger {
	q := &query{Trigger: &observer.Trigger{Load: randomLoad(dice)}, login: dice.IntN(logins)}
	text := fmt.Sprintf(`backlog{app=%q,queue="%d"}`, o.Name, len(o.Triggers))
	o.Triggers, s.queries = append(o.Triggers, q.Trigger), append(s.queries, q)

	trigger := pick(dice, s.sources...).Query(text).Answer(func(w http.ResponseWriter, r *http.Request) { s.answer(q, r)(w, r) }).Trigger(threshold)
	trigger.Metadata["ignoreNullValues"], trigger.Metadata["authModes"] = "false", "bearer"
	trigger.AuthenticationRef = &keda.AuthenticationRef{Name: loginName(q.login)}
	return trigger
}

func (s *soak) answer(q *query, r *http.Request) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.tokens[q.login]:
		return harness.Reply(http.StatusUnauthorized, "text/plain", "unknown token")
	case time.Now().Before(q.brokenUntil):
		return q.failure
	}
	q.Answers = append(q.Answers, observer.Answer{At: time.Now(), Load: q.Load})
	return harness.Value(float64(q.Load * threshold))
}

// randomLoad is often none, and sometimes above every maximum.
func randomLoad(dice *rand.Rand) int { return max(0, dice.IntN(mostMax+7)-4) }

func (s *soak) changeLoad(dice *rand.Rand) error {
	s.locked(func() { pick(dice, s.queries...).Load = randomLoad(dice) })
	return nil
}

func (s *soak) breakQuery(dice *rand.Rand) error {
	s.locked(func() {
		q := pick(dice, s.queries...)
		q.failure, q.brokenUntil = pick(dice, failures...), time.Now().Add(pick(dice, 2*time.Second, 8*time.Second, 25*time.Second))
	})
	return nil
}
