package resource

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Writer creates, patches and deletes one owner's objects, and no others.
type Writer struct {
	Client client.Client
	Owns   func(client.Object) bool
	// NameTaken tells of another's object that stands where ours should.
	NameTaken func(client.Object) *Problem

	// The rest may be nil.

	// Stamp marks an object that is about to be written.
	Stamp func(client.Object)
	// Wrote hears of each write. verb is Created, Updated or Deleted.
	Wrote func(object client.Object, verb, message string)
	// Pruned hears of the fields that the installed CRD has dropped from a write. If it is nil, that is an error in a patch.
	Pruned func(ctx context.Context, want Desired, paths []string) error
}

// Ensure reads an object, and creates it or brings it in line.
func (w Writer) Ensure(ctx context.Context, want Desired) (client.Object, error) {
	live, err := Read(ctx, w.Client, want.Object)
	if err != nil {
		return nil, err
	}
	return w.Apply(ctx, Item{want, live})
}

// Apply is Ensure for a caller that has read the object. It gives a Problem for one that is another's, or is being deleted.
func (w Writer) Apply(ctx context.Context, item Item) (client.Object, error) {
	switch {
	case Absent(item.Live):
		return w.create(ctx, item.Want)
	case !w.Owns(item.Live):
		return nil, w.NameTaken(item.Live)
	case Terminating(item.Live):
		return nil, Transient(v1alpha1.ReasonDriftDetected, "%s is being deleted, and is made again once it is gone.", HeldBy(item.Live))
	default:
		return w.patch(ctx, item)
	}
}

func (w Writer) create(ctx context.Context, want Desired) (client.Object, error) {
	sent := want.Object.DeepCopyObject().(client.Object)
	if w.Stamp != nil {
		w.Stamp(sent)
	}
	created, err := Create(ctx, w.Client, sent)
	if err != nil {
		return nil, err
	}
	w.wrote(created, "Created", "Created %s.", want)
	if w.Pruned != nil {
		err = w.Pruned(ctx, want, Pruned(sent, created))
	}
	return created, err
}

func (w Writer) patch(ctx context.Context, item Item) (client.Object, error) {
	want, diff := item.Want, item.Diff()
	if len(diff) == 0 {
		return item.Live, nil
	}
	patched, err := Patch(ctx, w.Client, item.Live, func(object client.Object) {
		if want.Mutate(object); w.Stamp != nil {
			w.Stamp(object)
		}
	})
	if err != nil {
		return nil, err
	}
	left, pruned := changes(patched, want.applied(patched))
	if kept := without(diff, left); len(kept) > 0 {
		w.wrote(patched, "Updated", "Set %s in %s.", Few(kept), want)
	}
	if w.Pruned != nil {
		left, err = without(left, pruned), w.Pruned(ctx, want, pruned)
	}
	if len(left) > 0 {
		// An error backs off, where a repair would spin.
		return nil, fmt.Errorf("%s did not keep the change to %s; look for a mutating webhook", want, Few(left))
	}
	return patched, err
}

// Delete deletes those of the objects that are the owner's, and names the ones that a finalizer keeps.
func (w Writer) Delete(ctx context.Context, objects ...client.Object) (held []string, err error) {
	for _, object := range objects {
		if Absent(object) || !w.Owns(object) {
			continue
		}
		if !Terminating(object) {
			if err := Delete(ctx, w.Client, object); err != nil {
				return nil, err
			}
			w.wrote(object, "Deleted", "Deleted %s.", Describe(object))
		}
		if len(object.GetFinalizers()) > 0 {
			held = append(held, HeldBy(object))
		}
	}
	return held, nil
}

func (w Writer) wrote(object client.Object, verb, format string, args ...any) {
	if w.Wrote != nil {
		w.Wrote(object, verb, fmt.Sprintf(format, args...))
	}
}

// Owned lists the metadata of an owner's objects of like's kind in a namespace.
func (o Owner) Owned(ctx context.Context, reader client.Reader, like client.Object, namespace string) ([]client.Object, error) {
	listed, err := ListMetadata(ctx, reader, like, client.InNamespace(namespace), o.Labels())
	var owned []client.Object
	for _, object := range listed {
		if o.Owns(object) {
			owned = append(owned, object)
		}
	}
	return owned, err
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}
