// Package desired builds the objects that a bridge's record calls for, and compares them with live ones.
package desired

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Path leads to a field.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Object is an object as it should be.
type Object struct {
	Kind kube.Kind
	// Body is what is created.
	Body *kube.Object
	// Owned are the fields that are kept as in Body, beside its labels and annotations. All others are left alone.
	Owned []Path
	// Initial are fields that cannot change later, and that an older CRD may prune.
	Initial []Path
}

// New describes an object by its top-level fields, which must be plain JSON values.
func New(kind kube.Kind, key kube.Key, labels map[string]string, fields map[string]any, owned ...Path) Object {
	body := &kube.Object{Object: fields}
	body.SetNamespace(key.Namespace)
	body.SetName(key.Name)
	body.SetLabels(labels)
	return Object{Kind: kind, Body: body, Owned: owned}
}

// Key names the object.
func (o Object) Key() kube.Key { return kube.KeyOf(o.Body) }

func (o Object) String() string { return o.Kind.Describe(o.Key()) }

// Differences lists the owned fields in which a live object differs.
func (o Object) Differences(live *kube.Object) []Path {
	paths := slices.Clone(o.Owned)
	for _, key := range slices.Sorted(maps.Keys(o.Body.GetLabels())) {
		paths = append(paths, Path{"metadata", "labels", key})
	}
	for _, key := range slices.Sorted(maps.Keys(o.Body.GetAnnotations())) {
		paths = append(paths, Path{"metadata", "annotations", key})
	}
	return slices.DeleteFunc(paths, func(path Path) bool {
		want, have := kube.Field(o.Body, path...), kube.Field(live, path...)
		return empty(want) && empty(have) || reflect.DeepEqual(want, have)
	})
}

// Patch gives the merge patch that sets the given fields, and no others.
func (o Object) Patch(live *kube.Object, paths []Path) map[string]any {
	patch := map[string]any{}
	for _, path := range paths {
		// No owned path lies inside another, so this cannot meet a value that is not a map.
		_ = unstructured.SetNestedField(patch, replacing(kube.Field(o.Body, path...), kube.Field(live, path...)), path...)
	}
	return patch
}

// Dropped lists the fields that were sent and that the API server did not keep.
func (o Object) Dropped(stored *kube.Object) []Path {
	return slices.DeleteFunc(slices.Concat(o.Owned, o.Initial), func(path Path) bool {
		return empty(kube.Field(o.Body, path...)) || kube.Field(stored, path...) != nil
	})
}

// Name names one of the object's fields in a record's list of pruned ones.
func (o Object) Name(path Path) string { return o.Kind.Name + " " + path.String() }

// Names lists paths for a message.
func Names(paths []Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = path.String()
	}
	return kube.Few(names)
}

// replacing makes a merge patch replace a map, which it would otherwise merge.
func replacing(want, have any) any {
	if empty(want) {
		return nil
	}
	wantMap, wantIsMap := want.(map[string]any)
	haveMap, haveIsMap := have.(map[string]any)
	if !wantIsMap || !haveIsMap {
		return want
	}
	patch := map[string]any{}
	for key := range haveMap {
		patch[key] = nil
	}
	for key, value := range wantMap {
		patch[key] = value
		// An empty map inside a value can mean something, as in nodeRebootMethod: {external: {}}.
		if _, nested := value.(map[string]any); nested && (!empty(value) || !empty(haveMap[key])) {
			patch[key] = replacing(value, haveMap[key])
		}
	}
	return patch
}

func empty(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case string:
		return value == ""
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return false
	}
}
