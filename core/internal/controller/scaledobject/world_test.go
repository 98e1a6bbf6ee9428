package scaledobject

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	bellows "github.com/bellows-autoscaler/bellows/core/api/bellows/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/api/eventing/payload"
	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/common"
	"github.com/bellows-autoscaler/bellows/core/internal/controller/limits"
	"github.com/bellows-autoscaler/bellows/core/internal/events"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/objectcache"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/workload"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
	"github.com/bellows-autoscaler/bellows/core/internal/scaling"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/linked"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/resolve"
	"github.com/bellows-autoscaler/bellows/core/internal/trigger/sampler"
	"github.com/bellows-autoscaler/bellows/core/internal/validation"
)

var web = types.NamespacedName{Namespace: "shop", Name: "web"}

// world is a cluster with one ScaledObject, its workload and its sources, on the
// fake clock. The real controller and sampler run against it. No HPA controller does.
type world struct {
	t    *testing.T
	api  client.WithWatch
	core *Controller
	stop func()
	// defaultClass is that of the next core.
	defaultClass keda.AutoscalerClass
	// besideKEDA is for the next core too.
	besideKEDA bool

	mu sync.Mutex
	state
}

// state is what a test sets and what it sees. Use it only through world.set and world.see.
type state struct {
	// answerDelay is how long the answer to a write of the count takes, once it is stored.
	answerDelay                     time.Duration
	replicas, notReady, terminating int32
	version                         string
	// otherReplicas is the count of a second workload, for the tests that have one.
	otherReplicas int32
	// owner is who managedFields says owns the replicas.
	owner  workload.Writer
	health workload.Health
	// cpu is what all the pods use together, in percent of one pod's request.
	cpu int64
	// sources are by the trigger's type.
	sources map[string]source
	// errs fail the calls of those names, and podsDelay slows the count of ready pods.
	errs      map[string]error
	podsDelay time.Duration
	following bool
	// statusWrites says when each field manager last wrote the status, which the fake client does not keep.
	statusWrites map[string]time.Time
	// pods are listed by a scale-in, once a test has set some.
	pods []corev1.Pod

	// counts are those that the controller has written, and calls counts its calls by name.
	counts []int32
	calls  map[string]int
	// onScale, if set, is called with each count that the controller writes.
	onScale func(int32)
	// events are each "reason: message".
	events []string
}

type source struct {
	value, target float64
	metricType    autoscalingv2.MetricTargetType
	specErr       error
	reading       scalers.Reading
	err           error
	// over, if set, gives the value at each time, past or present.
	over func(time.Time) float64
}

// simulate runs a ScaledObject, given as the YAML of its annotations and spec, for a workload of that size.
func simulate(t *testing.T, replicas int32, annotations, spec string, test func(*world)) {
	t.Helper()
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	synctest.Test(t, func(t *testing.T) {
		so := &keda.ScaledObject{}
		manifest := fmt.Sprintf("{metadata: {namespace: shop, name: web, uid: web, generation: 1, annotations: {%s}}, spec: {scaleTargetRef: {name: web}, %s}}", annotations, spec)
		if err := yaml.UnmarshalStrict([]byte(manifest), so); err != nil {
			t.Fatal(err)
		}
		so.CreationTimestamp = metav1.Now()
		if len(so.Spec.Triggers) == 0 {
			so.Spec.Triggers = []keda.ScaleTrigger{{Type: "queue"}}
		}
		scheme := runtime.NewScheme()
		w := &world{t: t, state: state{replicas: replicas, sources: map[string]source{}, errs: map[string]error{}, calls: map[string]int{}, statusWrites: map[string]time.Time{}}}
		w.must(keda.AddToScheme(scheme))
		w.must(bellows.AddToScheme(scheme))
		w.must(autoscalingv2.AddToScheme(scheme))
		hpa := &autoscalingv2.HorizontalPodAutoscaler{}
		w.api = fake.NewClientBuilder().WithScheme(scheme).WithObjects(so).WithStatusSubresource(so).
			WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
			WithIndex(hpa, hpaOwnerIndex, hpaOwner).WithIndex(hpa, validation.ClaimIndex, validation.Claims).WithIndex(so, validation.ClaimIndex, validation.Claims).Build()
		defer func() {
			if w.stop != nil {
				w.stop()
			}
			time.Sleep(time.Minute) // for the reads under way
		}()
		test(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// start runs a core that knows nothing yet, in place of any that is running.
func (w *world) start() {
	if w.stop != nil {
		w.stop()
	}
	term, endTerm := context.WithCancel(context.Background())
	write := func(name string, send func() error) error {
		if err := w.call(name); err != nil {
			return err
		}
		defer w.notify() // stands for the watch
		return send()
	}
	api := interceptor.NewClient(w.api, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
			return write("hpa", func() error { return c.Create(ctx, obj) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
			return write("hpa", func() error { return c.Update(ctx, obj) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.DeleteOption) error {
			return write("hpa", func() error { return c.Delete(ctx, obj) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return write("finalizer", func() error { return c.Patch(ctx, obj, patch) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, options ...client.SubResourceUpdateOption) error {
			return write("status", func() error {
				err := c.Status().Update(ctx, obj)
				if err == nil {
					w.noteStatusWrite(cmp.Or((&client.SubResourceUpdateOptions{}).ApplyOptions(options).FieldManager, workload.FieldManager))
				}
				return err
			})
		},
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			err := c.Get(ctx, key, obj)
			if so, ok := obj.(*keda.ScaledObject); ok && w.besideKEDA {
				w.set(func(s *state) {
					for manager, at := range s.statusWrites {
						so.ManagedFields = append(so.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, Subresource: "status", Time: &metav1.Time{Time: at}})
					}
				})
			}
			return err
		},
	})
	links := linked.New(w)
	core := newController(api, w.api, elector{w, term}, common.Options{
		Sampler: sampler.New(links), Resolver: resolve.New(resolve.Options{Reader: w.api}), Tracker: objectcache.New(nil, nil),
		Recorder: events.New(w, w), NoDataHold: 30 * time.Minute, BesideKEDA: w.besideKEDA, Limits: limits.New(w.api, elector{w, term}),
	}, Options{Workloads: w, DefaultClass: w.defaultClass, Links: links})
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[reconcile.Request]())
	w.must(core.Queue.Start(term, queue))
	w.core = core

	var running sync.WaitGroup
	running.Go(func() {
		for request, stopped := queue.Get(); !stopped; request, stopped = queue.Get() {
			if result, err := core.Reconcile(term, request); err != nil {
				queue.AddAfter(request, time.Second)
			} else if result.RequeueAfter > 0 {
				queue.AddAfter(request, result.RequeueAfter)
			}
			queue.Done(request)
		}
	})
	w.stop = func() {
		queue.ShutDown()
		running.Wait()
		endTerm()
		for _, name := range core.Names() {
			core.State(name).Feed.Close()
		}
	}
	w.pass(0)
}

// pass tells the controller of what the test has changed, and lets fake time go by.
func (w *world) pass(d time.Duration) {
	w.notify()
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) notify() {
	var objects keda.ScaledObjectList
	_ = w.api.List(context.Background(), &objects)
	w.core.Queue.Add(web)
	for _, so := range objects.Items {
		w.core.Queue.Add(client.ObjectKeyFromObject(&so))
	}
}

func (w *world) set(change func(*state)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.state)
}

func (w *world) see() (seen state) {
	synctest.Wait()
	w.set(func(s *state) { seen = *s })
	return seen
}

func (w *world) noteStatusWrite(manager string) {
	w.set(func(s *state) { s.statusWrites[manager] = time.Now().Truncate(time.Second) })
}

func (w *world) load(value float64) { w.source("queue", source{value: value}) }

func (w *world) source(name string, next source) { w.set(func(s *state) { s.sources[name] = next }) }

func (w *world) fail(call string, err error) { w.set(func(s *state) { s.errs[call] = err }) }

// scale stands for a write of the count by someone else.
func (w *world) scale(replicas int32, owner workload.Writer) {
	w.set(func(s *state) { s.replicas, s.owner = replicas, owner })
}

func (w *world) object() *keda.ScaledObject {
	so := &keda.ScaledObject{}
	w.must(w.api.Get(w.t.Context(), web, so))
	return so
}

func (w *world) edit(change func(*keda.ScaledObject)) {
	before := w.object()
	so := before.DeepCopy()
	if change(so); !equality.Semantic.DeepEqual(before.Spec, so.Spec) {
		so.Generation++
	}
	w.must(w.api.Update(w.t.Context(), so))
	w.pass(0)
}

func (w *world) annotate(key, value string) {
	w.edit(func(so *keda.ScaledObject) { metav1.SetMetaDataAnnotation(&so.ObjectMeta, key, value) })
}

// hpa returns the only HPA, or nil.
func (w *world) hpa() *autoscalingv2.HorizontalPodAutoscaler {
	var list autoscalingv2.HorizontalPodAutoscalerList
	if w.must(w.api.List(w.t.Context(), &list)); len(list.Items) != 1 {
		return nil
	}
	return &list.Items[0]
}

func (w *world) editHPA(change func(*autoscalingv2.HorizontalPodAutoscaler)) {
	hpa := w.hpa()
	change(hpa)
	w.must(w.api.Update(w.t.Context(), hpa))
	w.pass(0)
}

// want compares two values as they print.
func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) wantCounts(want ...int32) {
	w.t.Helper()
	w.want("the counts written", w.see().counts, want)
}

func (w *world) wantCondition(kind keda.ConditionType, status metav1.ConditionStatus, words ...string) {
	w.t.Helper()
	c := w.object().Status.Conditions.Get(kind)
	if c.Status != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(c.Reason+": "+c.Message, word) }) {
		w.t.Errorf("got %+v, want %s with %q", c, status, words)
	}
}

func (w *world) wantEvents(count int, words string) {
	w.t.Helper()
	all := w.see().events
	if got := slices.DeleteFunc(slices.Clone(all), func(e string) bool { return !strings.Contains(e, words) }); len(got) != count {
		w.t.Errorf("got %d events with %q, want %d:\n%s", len(got), words, count, strings.Join(all, "\n"))
	}
}

func (w *world) call(name string) (err error) {
	w.set(func(s *state) { s.calls[name]++; err = s.errs[name] })
	return err
}

type elector struct {
	world *world
	term  context.Context
}

func (e elector) EnterNamespace(string) (leader leaderelection.LeaderState, leave func()) {
	e.world.set(func(s *state) {
		if !s.following {
			leader = leaderelection.LeaderState{Term: e.term, CanWrite: true}
		}
	})
	return leader, func() {}
}

func (w *world) Eventf(_, _ runtime.Object, _, reason, _, note string, args ...any) {
	w.set(func(s *state) { s.events = append(s.events, reason+": "+fmt.Sprintf(note, args...)) })
}

func (*world) Publish(client.Object, eventing.CloudEventType, payload.Payload) {}

func (w *world) Find(kind schema.GroupVersionKind, namespace, name string) (workload.Target, error) {
	return workload.Target{Kind: kind.Kind, Ref: objectcache.Ref{Resource: kind.GroupVersion().WithResource("deployments"), Namespace: namespace, Name: name}}, w.call("find")
}

func (w *world) Scale(_ context.Context, _ *objectcache.Watcher, target workload.Target) (scale workload.Scale, err error) {
	w.set(func(s *state) {
		if scale.Replicas, scale.Version, scale.Selector = s.replicas, s.version, "app=web"; target.Name != web.Name {
			scale.Replicas = s.otherReplicas
		}
	})
	return scale, w.call("scale")
}

func (w *world) SetReplicas(_ context.Context, _ *objectcache.Watcher, target workload.Target, from workload.Scale, to int32) error {
	err := w.call("setReplicas")
	var delay time.Duration
	w.set(func(s *state) {
		delay = s.answerDelay
		switch {
		case err != nil:
		case target.Name != web.Name:
			s.otherReplicas = to
		case from.Replicas != s.replicas:
			err = workload.ErrMoved
		default:
			s.removePods(to)
			s.replicas, s.counts, s.owner = to, append(s.counts, to), workload.Writer{Manager: workload.FieldManager, ThroughScale: true}
			if s.onScale != nil {
				s.onScale(to)
			}
		}
	})
	time.Sleep(delay)
	return err
}

func (w *world) LastWriter(context.Context, workload.Target) (owner workload.Writer, _ error) {
	w.set(func(s *state) { owner = s.owner })
	return owner, nil
}

func (*world) PodSpec(context.Context, *objectcache.Watcher, workload.Target) (*corev1.PodSpec, error) {
	return &corev1.PodSpec{}, nil
}

func (w *world) ReadyPods(ctx context.Context, _ workload.Target) (ready int32, _ error) {
	var delay time.Duration
	w.set(func(s *state) { ready, delay = s.replicas-s.notReady, s.podsDelay })
	select {
	case <-time.After(delay):
		return ready, w.call("readyPods")
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (w *world) Usage(context.Context, workload.Target) (pods []scaling.Pod, _ error) {
	cpu := func(millis int64) corev1.ResourceList {
		return corev1.ResourceList{"cpu": *resource.NewMilliQuantity(millis, resource.DecimalSI)}
	}
	pod := &corev1.Pod{
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: cpu(1000)}}}},
		Status: corev1.PodStatus{StartTime: &metav1.Time{}, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}}},
	}
	w.set(func(s *state) {
		for range s.replicas - s.notReady {
			pods = append(pods, scaling.Pod{Pod: pod, Usage: map[string]corev1.ResourceList{"main": cpu(10 * s.cpu / int64(s.replicas-s.notReady))}})
		}
	})
	if err := w.call("usage"); err != nil {
		return nil, err
	}
	return pods, nil
}

func (w *world) LivePods(_ context.Context, target workload.Target) (pods int32, _ error) {
	w.set(func(s *state) {
		if pods = s.replicas + s.terminating; target.Name != web.Name {
			pods = s.otherReplicas
		}
	})
	return pods, w.call("livePods")
}

func (w *world) Health(context.Context, workload.Target) (health workload.Health, _ error) {
	w.set(func(s *state) { health = s.health })
	return health, nil
}

func (*world) LimitRanges(context.Context, string) ([]corev1.LimitRange, error) { return nil, nil }

func (*world) Shareable(string) bool { return false }

func (w *world) Open(_ string, trigger scalers.Trigger) scalers.Scaler {
	return worldScaler{world: w, name: trigger.Type}
}

// worldScaler reads one source. Its target is 10 unless the source has another.
type worldScaler struct {
	// Scaler is nil: the spec offers no stream.
	scalers.Scaler
	world *world
	name  string
}

func (s worldScaler) source() (src source, metric scalers.MetricSpec) {
	s.world.set(func(st *state) { src = st.sources[s.name] })
	if metric = (scalers.MetricSpec{Name: s.name, Target: src.target}); metric.Target == 0 {
		metric.Target = 10
	}
	return src, metric
}

func (s worldScaler) Spec(context.Context) (scalers.Spec, error) {
	src, metric := s.source()
	return scalers.Spec{Metrics: []scalers.MetricSpec{metric}, MetricType: src.metricType, KeepsHistory: src.over != nil}, src.specErr
}

func (s worldScaler) Read(context.Context) (scalers.Reading, error) {
	src, metric := s.source()
	if src.over != nil {
		src.value = src.over(time.Now())
	}
	reading := src.reading
	reading.Active, reading.Metrics = reading.Active || src.value > 0, []scalers.Metric{{MetricSpec: metric, Value: src.value}}
	if err := s.world.call("read"); err != nil {
		return reading, err
	}
	return reading, src.err
}

func (s worldScaler) History(_ context.Context, times scalers.Range) ([]scalers.Series, error) {
	src, metric := s.source()
	series := scalers.Series{Name: metric.Name}
	for i := range times.Count {
		series.Values = append(series.Values, src.over(times.Start.Add(time.Duration(i)*times.Step)))
	}
	return []scalers.Series{series}, s.world.call("history")
}

func (s worldScaler) IsActive(ctx context.Context) (scalers.Reading, error) {
	reading, err := s.Read(ctx)
	reading.Metrics = nil
	return reading, err
}

func (worldScaler) Close(context.Context) {}
