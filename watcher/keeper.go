// Package watcher turns changes in Kubernetes into signals, and keeps a workflow running
// for every resource. It makes no decision about what a workflow should do.
package watcher

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const keeperWorkers = 8

// Interest names something whose changes a resource wants to hear of.
type Interest struct {
	Kind string
	Key  kube.Key
}

// Keeper keeps the workflows of one kind running and informed.
type Keeper[T status.Resource] struct {
	Store      *status.Store[T]
	Temporal   *Temporal
	Definition engine.Definition
	// CheckInterval is how often each workflow is checked for having closed or got stuck.
	CheckInterval time.Duration
	// Interests lists what a resource wants to hear of.
	Interests func(T) []Interest
	// NeedsChild, if set, says whether a resource's child workflow should be running.
	NeedsChild func(T) bool
	// Changed, if set, finds news in a resource beyond its spec, its deletion and people's annotations.
	Changed func(before, after T) bool

	// Table holds the resources. Init makes it.
	Table *feed.Table[T]

	lock      sync.Mutex
	queue     workqueue.TypedRateLimitingInterface[reconcile.Request]
	interests map[Interest]map[kube.Key]bool
	tracks    map[kube.Key]*track
}

// ownAnnotations are written by the workflows or by kubectl, and are no news.
var ownAnnotations = []string{v1alpha1.AnnotationApplied, v1alpha1.AnnotationHandled, "kubectl.kubernetes.io/last-applied-configuration"}

// Init makes the table. Notifications are accepted from then on.
func (k *Keeper[T]) Init(from *feed.Source) {
	k.interests, k.tracks = map[Interest]map[kube.Key]bool{}, map[kube.Key]*track{}
	k.Table = feed.NewTable(from, k.Store.Kind, "", func(object *kube.Object) T {
		resource := k.Store.New()
		if err := status.Decode(object, resource); err != nil {
			k.Temporal.Log.Error(err, "Cannot read a resource")
		}
		return resource
	})
	k.Table.Subscribe(k.resourceChanged)
	k.Temporal.onChange(k.NotifyAll)
	k.Store.Observing = k.observing
}

// Run follows the feeds and signals the workflows until ctx ends. It begins by signalling all,
// once every feed has started, so that no change can fall between the two.
func (k *Keeper[T]) Run(ctx context.Context, feeds ...feed.Feed) error {
	for _, each := range feeds {
		each.OnGap(k.NotifyAll)
	}
	feed.Start(ctx, append(feeds, k.Table)...)
	loop, err := controller.NewUnmanaged(k.Definition.IDPrefix, controller.Options{
		Reconciler:              reconcile.Func(k.reconcile),
		MaxConcurrentReconciles: keeperWorkers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		Logger:                  k.Temporal.Log,
		UsePriorityQueue:        ptr.To(false),
	})
	if err != nil {
		return err
	}
	if err := loop.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		k.lock.Lock()
		k.queue = queue
		k.lock.Unlock()
		k.NotifyAll()
		return nil
	})); err != nil {
		return err
	}
	return loop.Start(ctx)
}

// Notify signals one resource's workflow soon. Notifications that pile up become one signal.
// A workflow that is going through its steps, and causes most of the changes itself, is signalled when it stops.
func (k *Keeper[T]) Notify(key kube.Key) {
	k.lock.Lock()
	defer k.lock.Unlock()
	switch tracked := k.tracks[key]; {
	case tracked == nil:
	case tracked.busy:
		tracked.deferred = true
	default:
		tracked.news = true
		k.enqueue(key)
	}
}

// observing hears of the looks taken in this replica. One taken in another costs a needless signal.
func (k *Keeper[T]) observing(key kube.Key) {
	k.lock.Lock()
	defer k.lock.Unlock()
	if tracked := k.tracks[key]; tracked != nil {
		tracked.deferred = false
	}
}

// NotifyAll signals every workflow.
func (k *Keeper[T]) NotifyAll() {
	k.lock.Lock()
	defer k.lock.Unlock()
	for key, tracked := range k.tracks {
		tracked.news = true
		k.enqueue(key)
	}
}

// NotifyInterested signals the workflows of the resources with an interest.
func (k *Keeper[T]) NotifyInterested(interest Interest) {
	for _, key := range k.Interested(interest) {
		k.Notify(key)
	}
}

// Interested names the resources with an interest.
func (k *Keeper[T]) Interested(interest Interest) []kube.Key {
	k.lock.Lock()
	defer k.lock.Unlock()
	return slices.Collect(maps.Keys(k.interests[interest]))
}

func (k *Keeper[T]) enqueue(key kube.Key) {
	if k.queue != nil {
		k.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

func (k *Keeper[T]) resourceChanged(key kube.Key, before, after *T) {
	var wanted []Interest
	var current *v1alpha1.Step
	if after != nil {
		wanted, current = k.Interests(*after), status.CurrentStep(k.Store.Progress(*after))
	}
	replaced := before != nil && (after == nil || (*after).GetUID() != (*before).GetUID())
	news := before == nil || replaced || k.isNews(*before, *after)

	k.lock.Lock()
	defer k.lock.Unlock()
	tracked := k.tracks[key]
	if tracked == nil {
		tracked = &track{}
		k.tracks[key] = tracked
	}
	if !slices.Equal(tracked.interests, wanted) {
		k.index(key, tracked.interests, wanted)
		tracked.interests = wanted
	}
	if replaced {
		tracked.gone = append(tracked.gone, refOf(*before))
	}
	tracked.busy = current != nil && (current.State == v1alpha1.StepRunning || current.State == v1alpha1.StepSucceeded)
	if tracked.busy && tracked.step != current.Name {
		tracked.step, tracked.advanced = current.Name, time.Now()
	}
	if news || tracked.deferred && !tracked.busy {
		tracked.news, tracked.deferred = true, false
		k.enqueue(key)
	}
}

func (k *Keeper[T]) index(key kube.Key, dropped, added []Interest) {
	for _, interest := range dropped {
		if delete(k.interests[interest], key); len(k.interests[interest]) == 0 {
			delete(k.interests, interest)
		}
	}
	for _, interest := range added {
		if k.interests[interest] == nil {
			k.interests[interest] = map[kube.Key]bool{}
		}
		k.interests[interest][key] = true
	}
}

// isNews is false for everything that we write ourselves.
func (k *Keeper[T]) isNews(before, after T) bool {
	theirs := func(resource T) map[string]string {
		annotations := maps.Clone(resource.GetAnnotations())
		maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(ownAnnotations, key) })
		return annotations
	}
	return before.GetGeneration() != after.GetGeneration() ||
		(before.GetDeletionTimestamp() == nil) != (after.GetDeletionTimestamp() == nil) ||
		held(before) && !held(after) ||
		!maps.Equal(theirs(before), theirs(after)) ||
		// Someone has wiped the status.
		k.Store.Progress(after).ObservedGeneration < k.Store.Progress(before).ObservedGeneration ||
		k.Changed != nil && k.Changed(before, after)
}

func held(resource status.Resource) bool {
	return slices.Contains(resource.GetFinalizers(), v1alpha1.Finalizer)
}

func refOf(resource status.Resource) step.Ref {
	return step.Ref{Namespace: resource.GetNamespace(), Name: resource.GetName(), UID: resource.GetUID()}
}
