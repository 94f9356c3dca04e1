package watcher

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// recentLife is how long an object that was read is kept for the next observation, unless it changes.
const recentLife = time.Minute

// stream follows the metadata of a kind that has too many objects to cache, so that it costs the same however many there are.
// It is the reflector's store, and keeps only what our own observations have just read.
type stream struct {
	kind    schema.GroupVersionKind
	changed func(before, after client.Object)
	recent  atomic.Pointer[utilcache.Expiring]
}

// recentRead is the answer to a Get, and nil while that is under way.
type recentRead struct{ atomic.Pointer[answer] }

type answer struct {
	object client.Object
	err    error
}

func metadataOf(client metadata.Interface, kind schema.GroupVersionKind) *toolscache.ListWatch {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			page, err := client.Resource(plural).List(ctx, metav1.ListOptions{Limit: 1})
			if err != nil {
				return nil, err
			}
			return &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: page.ResourceVersion}}, nil
		},
		WatchFuncWithContext: client.Resource(plural).Watch,
	}
}

// get reads through. A change during the read removes the entry, so that the answer is not kept.
func (s *stream) get(ctx context.Context, live client.Reader, key resource.Key, into client.Object) error {
	recent := s.recent.Load()
	if entry, ok := recent.Get(key); ok {
		if known := entry.(*recentRead).Load(); known != nil {
			resource.Assign(into, known.object)
			return known.err
		}
	}
	entry := &recentRead{}
	recent.Set(key, entry, recentLife)
	time.AfterFunc(recentLife, func() { recent.Delete(key) })
	err := live.Get(ctx, key, into)
	if err == nil || apierrors.IsNotFound(err) {
		into.SetManagedFields(nil)
		entry.Store(&answer{into.DeepCopyObject().(client.Object), err})
	}
	return err
}

func (s *stream) saw(event any) client.Object {
	object := event.(*metav1.PartialObjectMetadata)
	object.SetGroupVersionKind(s.kind)
	s.recent.Load().Delete(resource.KeyOf(object))
	return object
}

func (s *stream) Add(event any) error {
	s.changed(nil, s.saw(event))
	return nil
}

func (s *stream) Update(event any) error {
	object := s.saw(event)
	s.changed(object, object)
	return nil
}

func (s *stream) Delete(event any) error {
	s.changed(s.saw(event), nil)
	return nil
}

func (s *stream) Replace([]any, string) error {
	s.recent.Store(utilcache.NewExpiring())
	return nil
}

func (*stream) Resync() error { return nil }
