package scaledjob

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling/jobcount"
)

const (
	// unconfirmedWait is how long a create that went unanswered is given to show itself.
	unconfirmedWait = 5 * time.Second
	// watchWait is how long the watch is given to show a Job that is known to exist.
	watchWait = 15 * time.Second
	// maxRequestLife is the API server's default limit on a request.
	maxRequestLife = time.Minute
	// As in the API server's own generated names.
	nameSuffixLength = 5
	maxNameLength    = 63
)

// expectations holds all that is known of one ScaledJob's Jobs, from the watch, from
// live lists and from the answers to our own writes. Any of them may be behind
// the others, so where they disagree a Job exists and has yet to take its work.
type expectations struct {
	entries map[types.UID]*entry
	// unconfirmedCreates are the creates whose outcome is unknown, by name.
	unconfirmedCreates map[string]unconfirmedCreate
	// spares are names of unconfirmed creates that a list did not show. They are
	// used before any other, so that a create that lands late takes a place that
	// was counted.
	spares map[string]bool
	// guarded says until when a create may still land under a spare name. The Job
	// that has the name is not deleted before then, since it is what fails that create.
	guarded map[string]time.Time
	// listed is set once a live list has shown what an earlier leader made.
	listed bool
}

type entry struct {
	job
	jobcount.Job
	// watched is set while the cache holds the Job. Until then heardAt says when
	// the API server last vouched for it.
	watched bool
	heardAt time.Time
	gone    bool
	// hasPod says that the cache holds a pod of the Job.
	hasPod bool
	// deleted and stamped record our own writes, which the watch may not show yet.
	deleted, stamped bool
	// adoptedAs is the template hash that stands in for a missing annotation.
	adoptedAs string
}

type unconfirmedCreate struct {
	since time.Time
	// taken says that some Job has the name, though perhaps not one of ours.
	taken bool
}

func newExpectations() expectations {
	return expectations{entries: map[types.UID]*entry{}, unconfirmedCreates: map[string]unconfirmedCreate{}, spares: map[string]bool{}, guarded: map[string]time.Time{}}
}

// watch takes in the cache's Jobs, and which of them have a started pod. It
// reports whether an unfinished Job has been deleted.
func (x *expectations) watch(cached []job, started map[types.UID]bool, now time.Time) (vacated bool) {
	maps.DeleteFunc(x.guarded, func(_ string, until time.Time) bool { return now.After(until) })
	present := x.takeAll(cached, now)
	for uid, e := range x.entries {
		switch {
		case present[uid]:
			e.watched = true
		case e.watched:
			vacated = vacated || e.EndedAt.IsZero()
			e.lose(now)
		}
		_, e.hasPod = started[uid]
		switch {
		case !e.EndedAt.IsZero():
		case !started[uid]:
			e.StartedAt = time.Time{} // the pod that replaces a failed one takes new work
		case e.StartedAt.IsZero():
			e.StartedAt = now
		}
	}
	return vacated
}

// list takes in a live list that began at asked, with no create under way.
func (x *expectations) list(live []job, asked, now time.Time) {
	present := x.takeAll(live, now)
	for uid, e := range x.entries {
		if !present[uid] && !e.watched && !e.gone {
			e.lose(now)
		}
	}
	for name, d := range x.unconfirmedCreates {
		if asked.Sub(d.since) >= unconfirmedWait {
			delete(x.unconfirmedCreates, name)
			if !d.taken {
				x.spares[name], x.guarded[name] = true, d.since.Add(maxRequestLife)
			}
		}
	}
	x.listed = true
}

// created takes in the answer to a create, unless the watch was quicker.
func (x *expectations) created(j job, now time.Time) {
	if x.entries[j.uid] == nil {
		x.take(j, now)
	}
}

// addUnconfirmed counts a create that may have happened.
func (x *expectations) addUnconfirmed(name string, taken bool, now time.Time) {
	delete(x.spares, name)
	for _, e := range x.entries {
		if e.name == name && !e.gone {
			return
		}
	}
	x.unconfirmedCreates[name] = unconfirmedCreate{now, taken}
}

func (x *expectations) takeAll(jobs []job, now time.Time) (present map[types.UID]bool) {
	present = make(map[types.UID]bool, len(jobs))
	for _, j := range jobs {
		present[j.uid] = true
		x.take(j, now)
	}
	return present
}

func (x *expectations) take(j job, now time.Time) {
	e := x.entries[j.uid]
	if e == nil || e.gone {
		e = &entry{}
		x.entries[j.uid] = e
		delete(x.unconfirmedCreates, j.name)
		delete(x.spares, j.name)
	}
	if e.outcome != unfinished && j.outcome == unfinished {
		return // the watch is behind a list
	}
	e.job, e.heardAt = j, now
	if j.outcome != unfinished {
		e.end(now)
	}
}

func (e *entry) end(now time.Time) {
	if e.EndedAt.IsZero() {
		e.EndedAt = now
	}
	if e.StartedAt.IsZero() {
		e.StartedAt = now
	}
}

func (e *entry) lose(now time.Time) {
	e.gone, e.watched = true, false
	e.end(now)
}

// forget drops the Jobs that are gone and that ended too long ago to bear on any reading.
func (x *expectations) forget(endedBefore time.Time) {
	maps.DeleteFunc(x.entries, func(_ types.UID, e *entry) bool { return e.gone && e.EndedAt.Before(endedBefore) })
}

// listDue is when only a live list can tell whether some Job exists, or zero.
func (x *expectations) listDue() (due time.Time) {
	for _, d := range x.unconfirmedCreates {
		due = scaling.Sooner(due, d.since.Add(unconfirmedWait))
	}
	for _, e := range x.entries {
		if !e.watched && e.EndedAt.IsZero() {
			due = scaling.Sooner(due, e.heardAt.Add(watchWait))
		}
	}
	return due
}

// counted returns the Jobs that a decision must reckon with. An unconfirmed create is a pending Job.
func (x *expectations) counted() []jobcount.Job {
	jobs := make([]jobcount.Job, len(x.unconfirmedCreates), len(x.unconfirmedCreates)+len(x.entries))
	for _, e := range x.entries {
		jobs = append(jobs, e.Job)
	}
	return jobs
}

// count returns the unfinished Jobs, unconfirmed creates included, and how many of them have started.
func (x *expectations) count() (unfinished, started int32) {
	for _, job := range x.counted() {
		if job.EndedAt.IsZero() {
			unfinished++
		}
		if job.EndedAt.IsZero() && !job.StartedAt.IsZero() {
			started++
		}
	}
	return unfinished, started
}

// mayLand counts the spare names under which a create may still land, and says when the first of them no longer can.
func (x *expectations) mayLand(now time.Time) (count int32, until time.Time) {
	for name := range x.spares {
		if end := x.guarded[name]; end.After(now) {
			count, until = count+1, scaling.Sooner(until, end)
		}
	}
	return count, until
}

// oldestWithoutPod returns the zero job if every unfinished Job has a pod.
func (x *expectations) oldestWithoutPod() (oldest job) {
	for _, e := range x.entries {
		if e.EndedAt.IsZero() && !e.hasPod && (oldest.uid == "" || cmp.Or(e.createdAt.Compare(oldest.createdAt), cmp.Compare(e.name, oldest.name)) < 0) {
			oldest = e.job
		}
	}
	return oldest
}

// deletable returns those of our own Jobs that the cache holds, that nobody is deleting, that are free to go, and that wanted selects.
func (x *expectations) deletable(wanted func(*entry) bool) (found []*entry) {
	for _, e := range x.entries {
		if e.watched && e.isKept() && x.guarded[e.name].IsZero() && wanted(e) {
			found = append(found, e)
		}
	}
	return found
}

// remaining counts the Jobs that deletable returns, and those that it will once the cache holds them and they are free to go.
func (x *expectations) remaining(wanted func(*entry) bool) (count int) {
	for _, e := range x.entries {
		if !e.gone && e.isKept() && wanted(e) {
			count++
		}
	}
	return count
}

// isKept reports whether the Job is our own, and nobody is deleting it.
func (e *entry) isKept() bool { return !e.orphaned && !e.deleted && !e.terminating }

// names returns a source of names for one batch. We choose them, and not the
// API server, so that a create that is sent twice makes one Job.
func (x *expectations) names(prefix string) func() string {
	prefix = prefix[:min(len(prefix), maxNameLength-nameSuffixLength)]
	spares, used := slices.Sorted(maps.Keys(x.spares)), maps.Clone(x.spares)
	for name := range x.unconfirmedCreates {
		used[name] = true
	}
	for _, e := range x.entries {
		used[e.name] = true
	}
	return func() (name string) {
		if len(spares) > 0 {
			name, spares = spares[0], spares[1:]
			return name
		}
		for name == "" || used[name] {
			name = prefix + utilrand.String(nameSuffixLength)
		}
		used[name] = true
		return name
	}
}
