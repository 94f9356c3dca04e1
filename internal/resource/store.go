package resource

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var conflictTries = wait.Backoff{Steps: 8, Duration: time.Millisecond, Jitter: 1}

// Store is the one place where our own resources are written: their status, only on change,
// and the annotations and finalizer that we keep on them. Its writes update the resource passed in.
type Store struct {
	Client client.Client
	Events record.EventRecorder
	Rules  Rules
}

// Refresh reads a resource live, and says whether that incarnation still exists.
func (s Store) Refresh(ctx context.Context, resource v1alpha1.Resource) (bool, error) {
	fresh, err := Read(ctx, s.Client, resource)
	if fresh == nil || fresh.GetUID() != resource.GetUID() {
		return false, ignoreNotInstalled(err)
	}
	adopt(resource, fresh)
	return true, nil
}

// adopt leaves out the managed fields, which are large and never read.
func adopt(resource, stored client.Object) {
	stored.SetManagedFields(nil)
	Assign(resource, stored)
}

// WriteStatus calls change on a copy, derives the summary from it, and stores it if anything differs.
// After a conflict, change runs again on the fresh resource. A resource that is gone is no error.
func WriteStatus[T v1alpha1.Resource](ctx context.Context, s Store, resource T, change func(T)) error {
	stale, known := false, resource.DeepCopyObject().(T)
	return retry.RetryOnConflict(conflictTries, func() error {
		if stale {
			if exists, err := s.Refresh(ctx, resource); !exists {
				return err
			}
		}
		stale = true
		changed := resource.DeepCopyObject().(T)
		change(changed)
		copyToStatus(changed, known)
		s.Rules.Summarize(changed.GetProgress(), changed)
		if equality.Semantic.DeepEqual(resource, changed) {
			return nil
		}
		events := s.Rules.events(resource.GetProgress(), changed.GetProgress())
		if err := s.Client.Status().Update(ctx, changed); err != nil {
			return explain(client.IgnoreNotFound(err), "writing the status of", resource)
		}
		for _, event := range events {
			s.Events.Event(changed, event.kind, event.reason, event.message)
		}
		adopt(resource, changed)
		return nil
	})
}

func (s Store) annotate(ctx context.Context, resource v1alpha1.Resource, key, value string) error {
	if resource.GetAnnotations()[key] == value {
		return nil
	}
	return s.patchMetadata(ctx, resource, func(patched v1alpha1.Resource) {
		patched.SetAnnotations(labels.Merge(patched.GetAnnotations(), labels.Set{key: value}))
	})
}

// SetFinalizer adds or removes our finalizer, and leaves all others alone.
func (s Store) SetFinalizer(ctx context.Context, resource v1alpha1.Resource, wanted bool) error {
	if controllerutil.ContainsFinalizer(resource, v1alpha1.Finalizer) == wanted {
		return nil
	}
	return s.patchMetadata(ctx, resource, func(patched v1alpha1.Resource) {
		if wanted {
			controllerutil.AddFinalizer(patched, v1alpha1.Finalizer)
		} else {
			controllerutil.RemoveFinalizer(patched, v1alpha1.Finalizer)
		}
	})
}

// patchMetadata gets past conflicts with status writes, which are frequent and change no decision. It passes any other on.
func (s Store) patchMetadata(ctx context.Context, resource v1alpha1.Resource, change func(v1alpha1.Resource)) error {
	seen := resource.DeepCopyObject().(v1alpha1.Resource)
	onlyStatusChanged := func(err error) bool {
		if !apierrors.IsConflict(err) {
			return false
		}
		exists, _ := s.Refresh(ctx, seen)
		return exists && seen.GetGeneration() == resource.GetGeneration() && Applied.Text(seen) == Applied.Text(resource) &&
			maps.Equal(seen.GetAnnotations(), resource.GetAnnotations()) && slices.Equal(seen.GetFinalizers(), resource.GetFinalizers())
	}
	return retry.OnError(conflictTries, onlyStatusChanged, func() error {
		patched, err := Patch(ctx, s.Client, seen, change)
		if err == nil {
			adopt(resource, patched)
		}
		return err
	})
}
