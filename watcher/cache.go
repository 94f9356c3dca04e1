package watcher

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Cache holds the one watch on each kind of object that all our kinds share.
// As a reader it goes to the API server for whatever it does not follow, or is not keeping up with.
type Cache struct {
	Live client.Reader
	Log  logr.Logger

	informers cache.Cache
	// kinds are by the type of an object, and of a list of them.
	kinds   map[reflect.Type]*watched
	watches []*watched
	onGap   []func()
}

// watched is one kind's watch.
type watched struct {
	Source
	listWatch
	subscribers []subscriber
	indexes     map[string]client.IndexerFunc
	// It has one of these two.
	informer cache.Informer
	stream   *stream
}

type subscriber struct {
	Source
	changed func(before, after client.Object)
}

// Subscribe calls changed, which must not block, for each change that a source passes. before is nil for
// a new object, after for a deleted one. Like Index and OnGap, it belongs before Start.
func (c *Cache) Subscribe(source Source, changed func(before, after client.Object)) {
	w := c.kinds[reflect.TypeOf(source.Object)]
	if w == nil {
		w = c.add(source)
	}
	if w.Namespace != source.Namespace {
		w.Namespace = ""
	}
	if !reflect.DeepEqual(w.Selector, source.Selector) {
		w.Selector = nil
	}
	if source.Trim != nil {
		w.Trim = source.Trim
	}
	w.subscribers = append(w.subscribers, subscriber{source, changed})
}

func (c *Cache) add(source Source) *watched {
	w := &watched{Source: source, indexes: map[string]client.IndexerFunc{}}
	kind := resource.KindOf(source.Object)
	w.like, w.log, w.tried = source.Object, c.Log.WithValues("kind", kind.Kind), make(chan struct{})
	w.onGap = func() {
		for _, callback := range c.onGap {
			callback()
		}
	}
	switch source.Object.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
		w.stream, w.stateless = &stream{kind: kind, changed: w.changed}, true
	}
	if c.kinds == nil {
		c.kinds = map[reflect.Type]*watched{}
	}
	c.kinds[reflect.TypeOf(source.Object)], c.kinds[reflect.TypeOf(resource.NewList(source.Object))] = w, w
	c.watches = append(c.watches, w)
	return w
}

// Index lets a kind that has a subscriber be listed by a field.
func (c *Cache) Index(like client.Object, field string, values client.IndexerFunc) {
	c.kinds[reflect.TypeOf(like)].indexes[field] = values
}

// OnGap adds a callback for when changes may have been missed, or a CRD has come or gone.
func (c *Cache) OnGap(callback func()) { c.onGap = append(c.onGap, callback) }

// Start runs the watches until ctx ends. It returns once each has either caught up or failed.
func (c *Cache) Start(ctx context.Context, config *rest.Config) (err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if c.informers, err = cache.New(config, c.options()); err != nil {
		return err
	}
	partial, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, w := range c.watches {
		if w.stream != nil {
			w.inner = metadataOf(partial, w.stream.kind)
			go toolscache.NewReflectorWithOptions(&w.listWatch, nil, w.stream, toolscache.ReflectorOptions{TypeDescription: w.stream.kind.Kind}).RunWithContext(ctx)
		} else if err := c.inform(ctx, w); err != nil {
			return err
		}
	}
	go func() { _ = c.informers.Start(ctx) }() // It fails only if started twice.

	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(c.watches, (*watched).starting), nil
	})
}

func (c *Cache) options() cache.Options {
	options := cache.Options{
		Scheme: resource.Scheme, Mapper: resource.Mapper, ByObject: map[client.Object]cache.ByObject{},
		SyncPeriod: new(time.Duration(0)), ReaderFailOnMissingInformer: true, DefaultUnsafeDisableDeepCopy: new(true),
		NewInformer: func(inner toolscache.ListerWatcher, like runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			w := c.kinds[reflect.TypeOf(like)]
			w.inner = toolscache.ToListerWatcherWithContext(inner)
			return toolscache.NewSharedIndexInformer(&w.listWatch, like, resync, indexers)
		},
	}
	for _, w := range c.watches {
		scope := cache.ByObject{Label: w.Selector, Transform: w.transform}
		if w.Namespace != "" {
			scope.Field = fields.OneTermEqualSelector("metadata.namespace", w.Namespace)
		}
		options.ByObject[w.Object] = scope
	}
	return options
}

func (c *Cache) inform(ctx context.Context, w *watched) (err error) {
	if w.informer, err = c.informers.GetInformer(ctx, w.Object, cache.BlockUntilSynced(false)); err != nil {
		return err
	}
	for field, values := range w.indexes {
		if err := c.informers.IndexField(ctx, w.Object, field, values); err != nil {
			return err
		}
	}
	_, err = w.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { w.changed(nil, object.(client.Object)) },
		UpdateFunc: func(old, object any) {
			if before, after := old.(client.Object), object.(client.Object); before.GetResourceVersion() != after.GetResourceVersion() {
				w.changed(before, after)
			}
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			w.changed(object.(client.Object), nil)
		},
	})
	return err
}

// onlyOurs stands for the managed fields of an object that no one else has written.
var onlyOurs = []metav1.ManagedFieldsEntry{{Manager: resource.FieldManager}}

func writtenOnlyByUs(object metav1.Object) bool {
	fields := object.GetManagedFields()
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != resource.FieldManager })
}

func (w *watched) transform(item any) (any, error) {
	object := item.(client.Object)
	if writtenOnlyByUs(object) {
		object.SetManagedFields(onlyOurs)
	} else {
		object.SetManagedFields(nil)
	}
	if w.Trim != nil {
		w.Trim(object)
	}
	return object, nil
}

func (w *watched) changed(before, after client.Object) {
	for _, each := range w.subscribers {
		if w.stream != nil || each.passes(before, after) {
			each.changed(before, after)
		}
	}
}

func (w *watched) starting() bool {
	select {
	case <-w.tried:
		return w.listed.Load() && w.informer != nil && !w.informer.HasSynced()
	default:
		return true
	}
}

func (w *watched) current() bool {
	return w != nil && w.watching.Load() && (w.stream != nil || w.informer.HasSynced())
}

func (c *Cache) synced(like client.Object) bool {
	return c.kinds[reflect.TypeOf(like)].informer.HasSynced()
}

// Indexed lists the cached objects that have a value in an index. It never asks the API server, so a subscriber may call it.
func Indexed[T client.Object](c *Cache, field, value string) []T {
	if !c.synced(resource.New[T]()) {
		return nil
	}
	// A synced informer with that index cannot fail.
	objects, _ := resource.ListLike(context.Background(), c.informers, resource.New[T](), client.MatchingFields{field: value})
	return objects
}

// Get implements client.Reader.
func (c *Cache) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch w := c.kinds[reflect.TypeOf(into)]; {
	case !w.current() || w.Namespace != "" && w.Namespace != key.Namespace:
		return c.Live.Get(ctx, key, into)
	case w.stream != nil:
		return w.stream.get(ctx, c.Live, key, into)
	default:
		return c.informers.Get(ctx, key, into)
	}
}

// List implements client.Reader.
func (c *Cache) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	asked := (&client.ListOptions{}).ApplyOptions(options)
	if w := c.kinds[reflect.TypeOf(into)]; w.current() && w.stream == nil && (w.Namespace == "" || w.Namespace == asked.Namespace) {
		return c.informers.List(ctx, into, options...)
	}
	return c.Live.List(ctx, into, options...)
}
