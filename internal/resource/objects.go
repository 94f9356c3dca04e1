package resource

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Objects holds the objects that a snapshot has read by name, and remembers which were absent. They must not be changed.
type Objects struct {
	read         map[objectID]client.Object
	notInstalled map[reflect.Type]bool
	err          error
}

type objectID struct {
	kind reflect.Type
	key  Key
}

func idOf(object client.Object) objectID { return objectID{reflect.TypeOf(object), KeyOf(object)} }

// Load reads, side by side, those of the objects that refs stand for which have not been read yet.
func (o *Objects) Load(ctx context.Context, reader client.Reader, refs ...client.Object) {
	var missing []client.Object
	for _, ref := range refs {
		if _, known := o.read[idOf(ref)]; !known && ref.GetName() != "" && o.err == nil {
			o.put(idOf(ref), nil)
			missing = append(missing, ref)
		}
	}
	objects, errs := make([]client.Object, len(missing)), make([]error, len(missing))
	var reads sync.WaitGroup
	for i, ref := range missing {
		reads.Go(func() { objects[i], errs[i] = Read(ctx, reader, ref) })
	}
	reads.Wait()
	for i, ref := range missing {
		if o.put(idOf(ref), objects[i]); errors.Is(errs[i], ErrNotInstalled) {
			o.notInstalled[reflect.TypeOf(ref)] = true
		} else {
			o.Fail(errs[i])
		}
	}
}

// Add holds an object that came with a list.
func (o *Objects) Add(object client.Object) { o.put(idOf(object), object) }

func (o *Objects) put(id objectID, object client.Object) {
	if o.read == nil {
		o.read, o.notInstalled = map[objectID]client.Object{}, map[reflect.Type]bool{}
	}
	o.read[id] = object
}

// Live gives the object that ref stands for, or nil. Asking for one that was never loaded is an error, lest it pass for absent.
func (o *Objects) Live(ref client.Object) client.Object {
	object, known := o.read[idOf(ref)]
	if !known && ref.GetName() != "" {
		o.Fail(errors.New(Describe(ref) + " is needed, and was not read"))
	}
	return object
}

// Lookup is Live with types.
func Lookup[T any, P Pointer[T]](objects *Objects, key Key) P {
	typed, _ := objects.Live(Ref[T, P](key)).(P)
	return typed
}

// Installed is false if reading an object of like's kind showed that its CRD is missing.
func (o *Objects) Installed(like client.Object) bool { return !o.notInstalled[reflect.TypeOf(like)] }

// Fail remembers the first error. Nothing may be decided from objects that have one.
func (o *Objects) Fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// Err gives the first error.
func (o *Objects) Err() error { return o.err }
