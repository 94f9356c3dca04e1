package objects

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Item is an object as it should be, and as it is.
type Item struct {
	Want desired.Object
	// Live is nil if the object does not exist.
	Live *kube.Object
}

// Find reads the live counterpart of an object. A kind that is not installed has none.
func Find(ctx context.Context, client *kube.Client, want desired.Object) (Item, error) {
	live, err := client.Find(ctx, want.Kind, want.Key())
	return Item{Want: want, Live: live}, err
}

// Going says that the object is being deleted. Nothing is registered over it until it has gone.
func (i Item) Going() bool { return i.Live != nil && i.Live.GetDeletionTimestamp() != nil }

// Differences lists the fields in which an existing object is not as it should be.
func (i Item) Differences() []desired.Path {
	if i.Live == nil {
		return nil
	}
	return slices.DeleteFunc(i.Want.Differences(i.Live), func(path desired.Path) bool {
		// A whole spec is the user's text, to which DPF may add defaults.
		return path.String() == "spec" && len(Lost(i.Want, i.Live)) == 0
	})
}

// InPlace says that there is nothing to do for the object.
func (i Item) InPlace() bool { return i.Live != nil && !i.Going() && len(i.Differences()) == 0 }

// Lost lists the fields of an object's spec that the API server did not store as they were sent.
func Lost(sent desired.Object, stored *kube.Object) []string {
	return lost("spec", kube.Field(sent.Body, "spec"), kube.Field(stored, "spec"))
}

func lost(path string, sent, stored any) []string {
	var paths []string
	switch sent := sent.(type) {
	case nil:
	case fields:
		kept, found := stored.(fields)
		for _, key := range slices.Sorted(maps.Keys(sent)) {
			paths = append(paths, lost(path+"."+key, sent[key], kept[key])...)
		}
		if !found && len(paths) > 0 {
			return []string{path}
		}
	case []any:
		kept, _ := stored.([]any)
		if len(kept) != len(sent) {
			return []string{path}
		}
		for i := range sent {
			paths = append(paths, lost(fmt.Sprintf("%s[%d]", path, i), sent[i], kept[i])...)
		}
	default:
		// A webhook that decodes the object drops false, 0 and "".
		if sent != stored && (stored != nil || !reflect.ValueOf(sent).IsZero()) {
			return []string{path}
		}
	}
	return paths
}
