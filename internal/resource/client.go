package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldManager marks our writes in managedFields.
const FieldManager = "dpf-hcp-bridge"

// ErrNotInstalled says that the API server does not serve a kind.
var ErrNotInstalled = errors.New("its CRD is not installed")

// NewClient makes a live client. The API server gives up on a request after timeout,
// which bounds how late a write of unknown outcome can land.
func NewClient(config *rest.Config, timeout time.Duration) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = timeout
	config.QPS = -1 // The API server's priority and fairness does the limiting.
	config.WarningHandler = rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: Scheme, Mapper: Mapper, FieldOwner: FieldManager})
}

// Read reads the object that ref stands for. It gives nil if there is none, and ErrNotInstalled if there can be none.
func Read(ctx context.Context, reader client.Reader, ref client.Object) (client.Object, error) {
	if ref.GetName() == "" {
		return nil, nil
	}
	object := empty(ref)
	switch err := reader.Get(ctx, KeyOf(ref), object); {
	case err == nil:
		return object, nil
	case apierrors.IsNotFound(err) && !kindAbsent(err):
		return nil, nil
	default:
		return nil, explain(err, "reading", ref)
	}
}

// Get gives an object, or nil if it or its kind does not exist.
func Get[T any, P Pointer[T]](ctx context.Context, reader client.Reader, key Key) (P, error) {
	object, err := Read(ctx, reader, Ref[T, P](key))
	typed, _ := object.(P)
	return typed, ignoreNotInstalled(err)
}

func ignoreNotInstalled(err error) error {
	if errors.Is(err, ErrNotInstalled) {
		return nil
	}
	return err
}

// List gives objects in the order of their names, and none for a kind that is not installed.
func List[T any, P Pointer[T]](ctx context.Context, reader client.Reader, options ...client.ListOption) ([]P, error) {
	return ListLike(ctx, reader, P(new(T)), options...)
}

// ListMetadata lists only the metadata of the objects of like's kind.
func ListMetadata(ctx context.Context, reader client.Reader, like client.Object, options ...client.ListOption) ([]*metav1.PartialObjectMetadata, error) {
	partial := &metav1.PartialObjectMetadata{}
	partial.SetGroupVersionKind(KindOf(like))
	return ListLike(ctx, reader, partial, options...)
}

// ListLike is List for a kind that is given by an object.
func ListLike[T client.Object](ctx context.Context, reader client.Reader, like T, options ...client.ListOption) ([]T, error) {
	list, kind := NewList(like), KindOf(like)
	if err := reader.List(ctx, list, options...); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
	}
	objects := make([]T, 0, meta.LenList(list))
	err := meta.EachListItem(list, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(kind)
		objects = append(objects, item.(T))
		return nil
	})
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects, err
}

// NewList makes an empty list for objects like this one.
func NewList(like client.Object) client.ObjectList {
	kind := KindOf(like)
	kind.Kind += "List"
	var list client.ObjectList = &metav1.PartialObjectMetadataList{}
	if _, partial := like.(*metav1.PartialObjectMetadata); !partial {
		typed, _ := Scheme.New(kind) // Register takes each kind with its list.
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	return list
}

// Create makes an object, and gives it as it was stored.
func Create[T client.Object](ctx context.Context, writer client.Writer, object T, options ...client.CreateOption) (T, error) {
	created := object.DeepCopyObject().(T)
	return created, explain(writer.Create(ctx, created, options...), "creating", object)
}

// Patch sends what change does to a copy of an object, provided that the object is still the version seen.
// Fields that our types lack are not in the patch, and so survive.
func Patch[T client.Object](ctx context.Context, writer client.Writer, seen T, change func(T), options ...client.PatchOption) (T, error) {
	patched := seen.DeepCopyObject().(T)
	change(patched)
	err := writer.Patch(ctx, patched, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}), options...)
	return patched, explain(err, "patching", seen)
}

// Delete deletes exactly the version seen, so that an object which has since been replaced,
// or has changed hands, survives. One that is already gone or going is no error.
func Delete(ctx context.Context, writer client.Writer, seen client.Object) error {
	if Terminating(seen) {
		return nil
	}
	err := writer.Delete(ctx, seen, client.Preconditions{UID: new(seen.GetUID()), ResourceVersion: new(seen.GetResourceVersion())})
	return explain(client.IgnoreNotFound(err), "deleting", seen)
}

// IsRace says whether a write lost to another one, so that reading again is the cure.
func IsRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

func explain(err error, doing string, object client.Object) error {
	if err == nil {
		return nil
	}
	if kindAbsent(err) {
		err = ErrNotInstalled
	}
	return fmt.Errorf("%s %s: %w", doing, Describe(object), err)
}

// kindAbsent tells the 404 for an unknown path from the one for a missing object, which names it.
func kindAbsent(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
