// Package standin is the control loop that the lab's stand-ins share: informers
// feed a queue of namespace/name keys, and workers reconcile them.
package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const workers = 8

// Key names the object to reconcile.
type Key = types.NamespacedName

// KeyOf is an object's own key.
func KeyOf(object metav1.Object) Key {
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Loop is one run of a stand-in. It cannot be started twice.
type Loop struct {
	Client dynamic.Interface

	name      string
	queue     workqueue.TypedRateLimitingInterface[Key]
	informers []cache.SharedIndexInformer
	synced    []cache.InformerSynced
}

// NewLoop makes a loop that watches nothing yet.
func NewLoop(name string, config *rest.Config) *Loop {
	return &Loop{
		Client: dynamic.NewForConfigOrDie(config), name: name,
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[Key](10*time.Millisecond, time.Second)),
	}
}

// Cache holds the objects of one kind. They must not be changed.
type Cache struct{ indexer cache.Indexer }

// Get returns nil if there is no such object.
func (c Cache) Get(key Key) *unstructured.Unstructured {
	item, _, _ := c.indexer.GetByKey(cache.NamespacedNameAsObjectName(key).String())
	object, _ := item.(*unstructured.Unstructured)
	return object
}

// In lists the objects of a namespace.
func (c Cache) In(namespace string) []*unstructured.Unstructured {
	items, _ := c.indexer.ByIndex(cache.NamespaceIndex, namespace)
	objects := make([]*unstructured.Unstructured, len(items))
	for i, item := range items {
		objects[i] = item.(*unstructured.Unstructured)
	}
	return objects
}

// Watch caches a resource in all namespaces, and calls changed for each object that comes, changes or goes.
func (l *Loop) Watch(resource schema.GroupVersionResource, changed func(object *unstructured.Unstructured, gone bool)) Cache {
	client := l.Client.Resource(resource)
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	notify := func(item any, gone bool) {
		if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		changed(item.(*unstructured.Unstructured), gone)
	}
	// This fails only on an informer that has stopped.
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { notify(item, false) },
		UpdateFunc: func(_, item any) { notify(item, false) },
		DeleteFunc: func(item any) { notify(item, true) },
	})
	l.informers, l.synced = append(l.informers, informer), append(l.synced, handler.HasSynced)
	return Cache{informer.GetIndexer()}
}

// Enqueue asks for a key to be reconciled.
func (l *Loop) Enqueue(key Key) { l.queue.Add(key) }

// EnqueueAfter asks for a key to be reconciled later.
func (l *Loop) EnqueueAfter(key Key, delay time.Duration) { l.queue.AddAfter(key, delay) }

// EnqueueSelf is the Watch callback for the kind that the loop reconciles.
func (l *Loop) EnqueueSelf(object *unstructured.Unstructured, _ bool) { l.Enqueue(KeyOf(object)) }

// Start fills the caches and then reconciles until stop is called. A key that fails is tried again.
func (l *Loop) Start(ctx context.Context, reconcile func(context.Context, Key) error) (stop func(), err error) {
	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	stop = func() {
		cancel()
		l.queue.ShutDown()
		running.Wait()
	}
	for _, informer := range l.informers {
		go informer.RunWithContext(runCtx)
	}
	for _, synced := range l.synced {
		err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return synced(), nil })
		if err != nil {
			stop()
			return nil, fmt.Errorf("fill the caches of the %s stand-in: %w", l.name, err)
		}
	}
	for range workers {
		running.Go(func() { l.work(runCtx, reconcile) })
	}
	return stop, nil
}

func (l *Loop) work(ctx context.Context, reconcile func(context.Context, Key) error) {
	for {
		key, closed := l.queue.Get()
		if closed || ctx.Err() != nil {
			return
		}
		if err := reconcile(ctx, key); err != nil {
			klog.InfoS("Will try again", "standIn", l.name, "key", key, "err", err)
			l.queue.AddRateLimited(key)
		} else {
			l.queue.Forget(key)
		}
		l.queue.Done(key)
	}
}

// Fields is a JSON object.
type Fields = map[string]any

// Merge applies a merge patch to an object or to one of its subresources.
func (l *Loop) Merge(ctx context.Context, resource schema.GroupVersionResource, key Key, patch Fields, subresource ...string) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return l.Client.Resource(resource).Namespace(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
}

// Text is a string field of an object, or "" if it has none.
func Text(object *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}
