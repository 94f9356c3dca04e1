package profile

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// fields is a JSON object that holds a user's text.
type fields = map[string]any

// fieldsOf gives a value as JSON has it. One that is no object has no fields.
func fieldsOf(value any) fields {
	var decoded fields
	if text, err := json.Marshal(value); err != nil || kubejson.Unmarshal(text, &decoded) != nil || decoded == nil {
		return fields{}
	}
	return decoded
}

// switches are the fields in which false is not the same as nothing.
var switches = []string{"spec.security.privileged", "spec.dpus.secureBoot", "spec.dpuTemplate.spec.secureBoot"}

// lost lists the fields that are not stored as they were sent. Defaults that were added are no loss.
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
		if sent != stored && (stored != nil || !reflect.ValueOf(sent).IsZero() || slices.Contains(switches, path)) {
			return []string{path}
		}
	}
	return paths
}
