// Package status is the one place where our own resources are written:
// their status, only on change, and the annotations and finalizer that we keep on them.
package status

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// conflictTries bounds how often a write is tried again on fresh data.
const conflictTries = 8

// Resource is a pointer to one of our resources.
type Resource interface {
	metav1.Object
	runtime.Object
}

// Store reads and writes one kind of our resources. Its writes update the resource passed in.
type Store[T Resource] struct {
	Client *kube.Client
	Events record.EventRecorder
	Kind   kube.Kind
	New    func() T
	// Progress points to the common part of a resource's status.
	Progress func(T) *v1alpha1.Progress
	Rules    Rules
	// Observing, if set, is told when a workflow is about to take a full look, which answers all news up to then.
	Observing func(kube.Key)
}

// Get reads a resource live.
func (s *Store[T]) Get(ctx context.Context, key kube.Key) (resource T, found bool, err error) {
	object, err := s.Client.Find(ctx, s.Kind, key)
	if object == nil {
		return resource, false, err
	}
	resource = s.New()
	return resource, true, Decode(object, resource)
}

// Decode fills a resource from an object, leaving out the managed fields, which are large and never read.
func Decode(object *kube.Object, into Resource) error {
	object.SetManagedFields(nil)
	return kube.Decode(object, into)
}

// Write applies change to the status, derives the summary from it, and stores it if anything differs.
// After a conflict, change runs again on the fresh resource. A resource that is gone is no error.
func (s *Store[T]) Write(ctx context.Context, resource T, change func(T)) error {
	for try := 1; ; try++ {
		changed := resource.DeepCopyObject().(T)
		change(changed)
		s.Rules.summarize(s.Progress(changed), changed)
		if equality.Semantic.DeepEqual(resource, changed) {
			return nil
		}
		object, err := kube.Encode(changed)
		if err != nil {
			return err
		}
		stored, err := s.Client.UpdateStatus(ctx, s.Kind, object)
		switch {
		case err == nil:
			for _, event := range s.Rules.events(s.Progress(resource), s.Progress(changed)) {
				s.Events.Event(changed, event.kind, event.reason, event.message)
			}
			return Decode(stored, resource)
		case apierrors.IsNotFound(err):
			return nil
		case !apierrors.IsConflict(err) || try == conflictTries:
			return err
		}
		fresh, err := s.Client.Find(ctx, s.Kind, kube.KeyOf(resource))
		if fresh == nil || fresh.GetUID() != resource.GetUID() {
			return err
		}
		if err := Decode(fresh, resource); err != nil {
			return err
		}
	}
}

// Annotate sets an annotation, or removes it if value is empty. It gives a conflict
// if the resource's spec or annotations have changed since it was read.
func (s *Store[T]) Annotate(ctx context.Context, resource T, key, value string) error {
	if resource.GetAnnotations()[key] == value {
		return nil
	}
	var patched any
	if value != "" {
		patched = value
	}
	return s.patchMetadata(ctx, resource, "annotations", map[string]any{key: patched})
}

// SetFinalizer adds or removes our finalizer, and leaves all others alone.
func (s *Store[T]) SetFinalizer(ctx context.Context, resource T, wanted bool) error {
	if slices.Contains(resource.GetFinalizers(), v1alpha1.Finalizer) == wanted {
		return nil
	}
	finalizers := []any{}
	for _, finalizer := range resource.GetFinalizers() {
		if finalizer != v1alpha1.Finalizer {
			finalizers = append(finalizers, finalizer)
		}
	}
	if wanted {
		finalizers = append(finalizers, v1alpha1.Finalizer)
	}
	return s.patchMetadata(ctx, resource, "finalizers", finalizers)
}

// patchMetadata gets past conflicts with status writes, which are frequent and change no decision.
func (s *Store[T]) patchMetadata(ctx context.Context, resource T, field string, value any) error {
	var seen metav1.Object = resource
	for try := 1; ; try++ {
		stored, conflict := s.Client.Patch(ctx, s.Kind, seen, map[string]any{"metadata": map[string]any{field: value}})
		if conflict == nil {
			return Decode(stored, resource)
		}
		if !apierrors.IsConflict(conflict) || try == conflictTries {
			return conflict
		}
		fresh, err := s.Client.Find(ctx, s.Kind, kube.KeyOf(resource))
		if err != nil {
			return fmt.Errorf("%w; then %w", conflict, err)
		}
		if fresh == nil || !sameWish(fresh, resource) {
			return conflict
		}
		seen = fresh
	}
}

func sameWish(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() &&
		maps.Equal(a.GetAnnotations(), b.GetAnnotations()) && slices.Equal(a.GetFinalizers(), b.GetFinalizers())
}
