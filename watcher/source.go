package watcher

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Source is a kind of object to follow. However many sources name a kind, it is watched once.
//
// A change reaches the resource whose labels the object has, and those that have the object's
// resource.Describe, or a key that Map gives, among their references.
type Source struct {
	// Object gives the kind. Its CRD may be absent.
	Object client.Object
	// Namespace and Selector narrow the watch, if every source of the kind says the same.
	Namespace string
	Selector  labels.Selector
	// Trim drops from an object, before it is cached, what nothing reads.
	Trim func(client.Object)

	// Predicate passes the changes that matter, and if nil, all. It is not asked about Secrets and ConfigMaps, of which nothing is kept.
	Predicate predicate.Predicate
	// Map gives further references for an object, as it was and as it is.
	Map func(client.Object) []string
	// Delay says how long a change can wait for others, or for the workflow to see it anyway. Either object may be nil.
	Delay func(before, after client.Object) time.Duration
}

// Soon is the delay for a change that only status has to follow.
const Soon = time.Second

// Everyone is a reference that every resource has.
const Everyone = "everyone"

// WaitingFor gives the references that a resource has while a condition of its gives one of the reasons.
func WaitingFor(reasons ...string) []string {
	references := make([]string, len(reasons))
	for i, reason := range reasons {
		references[i] = "reason " + reason
	}
	return references
}

// Changed passes creation, deletion, and a change of spec, labels or owners. also, which may be nil, can pass more.
func Changed[T client.Object](also func(before, after T) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
			!maps.Equal(before.GetLabels(), after.GetLabels()) ||
			!equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences()) ||
			resource.Terminating(after) && (!resource.Terminating(before) || !slices.Equal(before.GetFinalizers(), after.GetFinalizers())) ||
			also != nil && also(before.(T), after.(T))
	}}
}

// Differs passes creation, deletion, and a change in what view picks from an object.
func Differs[T client.Object](view func(T) any) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !reflect.DeepEqual(view(e.ObjectOld.(T)), view(e.ObjectNew.(T)))
	}}
}

func (s Source) passes(before, after client.Object) bool {
	switch {
	case s.Predicate == nil:
		return true
	case before == nil:
		return s.Predicate.Create(event.CreateEvent{Object: after})
	case after == nil:
		return s.Predicate.Delete(event.DeleteEvent{Object: before})
	default:
		return s.Predicate.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after})
	}
}
