// Package watcher turns changes in Kubernetes into signals, and keeps a workflow running
// for every resource. It makes no decision about what a workflow should do.
package watcher

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	workers         = 8
	referencesIndex = "references"
)

// Controller keeps the workflows of one kind running and informed. It is set up in every replica, and runs in the leader.
type Controller[T v1alpha1.Resource] struct {
	Runner     *step.Runner[T]
	Definition engine.Definition
	Cache      *Cache
	Temporal   *Temporal
	// References, if set, names what a resource reads and that may lack its labels: objects, by resource.Describe, and keys that a Source maps to.
	References func(T) []string
	// Beside, if set, runs in the leader too.
	Beside func(context.Context)

	lock    sync.Mutex
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	tracks  map[resource.Key]*track
	backlog backlog
}

// Init watches the kind itself. It belongs before the cache's start.
func (c *Controller[T]) Init() {
	c.tracks = map[resource.Key]*track{}
	c.Cache.Subscribe(Source{Object: resource.New[T]()}, c.resourceChanged)
	c.Cache.Index(resource.New[T](), referencesIndex, c.references)
	c.Cache.OnGap(func() { c.Notify(0, Everyone) })
	c.Temporal.OnChange(func() { c.Notify(0, Everyone) })
	c.Temporal.checks = append(c.Temporal.checks, c.checkAll)
	c.Runner.Observing = c.observing
}

func (c *Controller[T]) references(object client.Object) []string {
	references := []string{Everyone, resource.Describe(object)}
	for _, condition := range object.(T).GetProgress().Conditions {
		if condition.Reason != v1alpha1.ReasonAsExpected {
			references = append(references, WaitingFor(condition.Reason)...)
		}
	}
	if c.References != nil {
		references = append(references, c.References(object.(T))...)
	}
	return references
}

// Watch adds sources. It belongs before the cache's start.
func (c *Controller[T]) Watch(sources ...Source) {
	for _, each := range sources {
		c.Cache.Subscribe(each, func(before, after client.Object) { c.objectChanged(each, before, after) })
	}
}

func (c *Controller[T]) objectChanged(from Source, before, after client.Object) {
	if !c.running() {
		return
	}
	keys := map[resource.Key]bool{}
	for _, object := range []client.Object{before, after} {
		if object == nil {
			continue
		}
		references := []string{resource.Describe(object)}
		if from.Map != nil {
			references = append(references, from.Map(object)...)
		}
		for _, key := range c.keys(references...) {
			keys[key] = true
		}
		if maker, labelled := c.Runner.Noun.OwnerOf(object); labelled {
			// The maker knows of what it has just made.
			keys[maker] = before != nil || !writtenOnlyByUs(object)
		}
	}
	var delay time.Duration
	if from.Delay != nil && len(keys) > 0 {
		delay = from.Delay(before, after)
	}
	for key, wanted := range keys {
		if wanted {
			c.notify(key, delay, false)
		}
	}
}

// Referring lists the cached resources that have a reference. They must not be changed.
func (c *Controller[T]) Referring(reference string) []T {
	return Indexed[T](c.Cache, referencesIndex, reference)
}

// Get gives a cached resource, which must not be changed.
func (c *Controller[T]) Get(key resource.Key) (T, bool) {
	object := resource.New[T]()
	return object, c.Cache.synced(object) && c.Cache.informers.Get(context.Background(), key, object) == nil
}

func (c *Controller[T]) keys(references ...string) (keys []resource.Key) {
	for _, reference := range references {
		for _, object := range c.Referring(reference) {
			keys = append(keys, resource.KeyOf(object))
		}
	}
	return keys
}

// Notify signals, within delay, the workflows of the resources that have one of the references.
func (c *Controller[T]) Notify(delay time.Duration, references ...string) {
	if !c.running() {
		return
	}
	for _, key := range c.keys(references...) {
		c.notify(key, delay, slices.Contains(references, Everyone))
	}
}

// notify marks a resource dirty. Changes that pile up become one signal, and none is sent for those that the workflow sees by itself.
// One that is going through its steps is signalled when it stops, unless the change is urgent.
func (c *Controller[T]) notify(key resource.Key, delay time.Duration, urgent bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	tracked, now := c.track(key), time.Now()
	if delay > 0 {
		delay += min(c.backlog.allowance(now), c.Temporal.CheckInterval)
	}
	if due := now.Add(delay); !tracked.dirty() || due.Before(tracked.due) {
		tracked.due = due
	}
	tracked.changed, tracked.urgent = now, tracked.urgent || urgent
	c.queue.AddAfter(reconcile.Request{NamespacedName: key}, delay)
}

// observing hears of the observations made in this replica. One made in another costs a needless signal.
func (c *Controller[T]) observing(key resource.Key, began time.Time) {
	c.lock.Lock()
	defer c.lock.Unlock()
	tracked := c.tracks[key]
	if tracked == nil {
		return
	}
	if tracked.unanswered && began.After(tracked.signalled) {
		tracked.unanswered = false
		c.backlog.note(began.Sub(tracked.signalled), time.Now())
	}
	if tracked.changed.Before(began) && !tracked.urgent {
		tracked.changed = time.Time{}
	} else {
		c.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

func (c *Controller[T]) running() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.queue != nil
}

// track needs the lock.
func (c *Controller[T]) track(key resource.Key) *track {
	if c.tracks[key] == nil {
		c.tracks[key] = &track{}
	}
	return c.tracks[key]
}

// Run signals the workflows until ctx ends. It begins by signalling all, so it belongs after the cache's start.
func (c *Controller[T]) Run(ctx context.Context) error {
	loop, err := controller.NewUnmanaged(c.Definition.IDPrefix, controller.Options{
		Reconciler:              reconcile.Func(c.reconcile),
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		Logger:                  c.Temporal.Log,
		UsePriorityQueue:        new(false),
	})
	if err != nil {
		return err
	}
	if err := loop.Watch(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		c.lock.Lock()
		c.queue = queue
		c.lock.Unlock()
		c.Notify(0, Everyone)
		if c.Beside != nil {
			go c.Beside(ctx)
		}
		return nil
	})); err != nil {
		return err
	}
	return loop.Start(ctx)
}

func (c *Controller[T]) resourceChanged(old, current client.Object) {
	if !c.running() {
		return
	}
	before, _ := old.(T)
	after, _ := current.(T)
	key := resource.KeyOf(cmp.Or(current, old))
	replaced := old != nil && (current == nil || current.GetUID() != old.GetUID())

	c.lock.Lock()
	tracked := c.track(key)
	if replaced {
		tracked.gone = append(tracked.gone, refOf(before))
	}
	if current != nil && old != nil && !equality.Semantic.DeepEqual(before.GetProgress().Operation, after.GetProgress().Operation) {
		tracked.advanced, tracked.unanswered = time.Now(), false
	}
	if tracked.dirty() {
		// It may have stopped being busy.
		c.queue.Add(reconcile.Request{NamespacedName: key})
	}
	c.lock.Unlock()

	if old == nil || replaced || changedByOthers(before, after) {
		c.notify(key, 0, true)
	} else if had := c.references(old); slices.ContainsFunc(c.references(current), func(one string) bool { return !passing(one) && !slices.Contains(had, one) }) {
		// What it has begun to wait for may have changed before the index said so.
		c.notify(key, Soon, false)
	}
}

// passing says that a reference is for a reason that no source maps to.
func passing(reference string) bool {
	return slices.Contains(WaitingFor(v1alpha1.ReasonPending, v1alpha1.ReasonProgressing), reference)
}

// changedByOthers is false for everything that we write ourselves.
func changedByOthers(before, after v1alpha1.Resource) bool {
	was, is := maps.Clone(before.GetAnnotations()), maps.Clone(after.GetAnnotations())
	ignore := func(key string) {
		delete(was, key)
		delete(is, key)
	}
	ignore(corev1.LastAppliedConfigAnnotation)
	for _, document := range []resource.Document{resource.Applied, resource.Handled} {
		if key := document.Annotation; document.Advanced(after, document.Text(before), is[key]) {
			ignore(key)
		}
	}
	return before.GetGeneration() != after.GetGeneration() || resource.Terminating(before) != resource.Terminating(after) ||
		held(before) && !held(after) || !maps.Equal(was, is) ||
		// Someone has wiped the status.
		after.GetProgress().ObservedGeneration < before.GetProgress().ObservedGeneration
}

func held(object client.Object) bool {
	return controllerutil.ContainsFinalizer(object, v1alpha1.Finalizer)
}

func refOf(object client.Object) step.Ref {
	return step.Ref{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
}
