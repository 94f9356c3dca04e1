package resource

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Desired is an object as it should be.
type Desired struct {
	// Object is what is created.
	Object client.Object
	mutate func(client.Object)
}

// Want describes an object. It is created as initial, with mutate applied. After that only its labels, its annotations
// and what mutate sets are kept so, and all else is left alone. mutate may be nil.
func Want[T client.Object](initial T, mutate func(T)) Desired {
	want := Desired{Object: initial, mutate: func(client.Object) {}}
	if mutate != nil {
		mutate(initial)
		want.mutate = func(object client.Object) { mutate(object.(T)) }
	}
	return want
}

// Key names the object.
func (d Desired) Key() Key { return KeyOf(d.Object) }

func (d Desired) String() string { return Describe(d.Object) }

// Mutate brings an object in line.
func (d Desired) Mutate(object client.Object) {
	// First, so that it sees the annotations as they were.
	d.mutate(object)
	object.SetLabels(labels.Merge(object.GetLabels(), d.Object.GetLabels()))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), d.Object.GetAnnotations()))
}

// Diff names the fields in which a live object is not as it should be.
func (d Desired) Diff(live client.Object) []string {
	changed, _ := changes(live, d.applied(live))
	return changed
}

func (d Desired) applied(live client.Object) client.Object {
	applied := live.DeepCopyObject().(client.Object)
	d.Mutate(applied)
	return applied
}

// changes names the fields that a merge patch from one object to another would hold, and those of them that it would add.
func changes(from, to client.Object) (changed, added []string) {
	if equality.Semantic.DeepEqual(from, to) {
		return nil, nil
	}
	var patch, had map[string]any
	// Both objects came from JSON.
	text, _ := client.MergeFrom(from).Data(to)
	_ = json.Unmarshal(text, &patch)
	text, _ = json.Marshal(from)
	_ = json.Unmarshal(text, &had)

	var walk func(prefix string, patch, had map[string]any)
	walk = func(prefix string, patch, had map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			inner, descend := patch[key].(map[string]any)
			if within, existed := had[key].(map[string]any); descend && existed {
				walk(prefix+key+".", inner, within)
				continue
			}
			if changed = append(changed, prefix+key); had[key] == nil && patch[key] != nil {
				added = append(added, prefix+key)
			}
		}
	}
	walk("", patch, had)
	return changed, added
}

// Pruned names the fields that were sent, and that the API server did not store at all.
func Pruned(sent, stored client.Object) []string {
	sent = sent.DeepCopyObject().(client.Object)
	sent.GetObjectKind().SetGroupVersionKind(stored.GetObjectKind().GroupVersionKind())
	_, missing := changes(stored, sent)
	return missing
}

// Item is an object as it should be, and as it is.
type Item struct {
	Want Desired
	// Live is nil if the object does not exist.
	Live client.Object
}

// Item pairs a desired object with the live one, which must have been loaded.
func (o *Objects) Item(want Desired) Item { return Item{Want: want, Live: o.Live(want.Object)} }

// Diff names the fields in which an existing object is not as it should be.
func (i Item) Diff() []string {
	if Absent(i.Live) {
		return nil
	}
	return i.Want.Diff(i.Live)
}

// InPlace says that there is nothing to do for the object.
func (i Item) InPlace() bool { return !Absent(i.Live) && !Terminating(i.Live) && len(i.Diff()) == 0 }
