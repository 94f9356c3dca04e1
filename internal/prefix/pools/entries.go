package pools

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
)

// annotationEntries says which of a pool's entries each DynamicPrefix has put there. It is written together with them.
const annotationEntries = "dpfhcp.io/prefix-entries"

// recordOf takes a record that is damaged for none, which makes every entry the user's.
func recordOf(pool client.Object) map[string][]string {
	var record map[string][]string
	if json.Unmarshal([]byte(pool.GetAnnotations()[annotationEntries]), &record) != nil || record == nil {
		return map[string][]string{}
	}
	return record
}

func setRecord(pool client.Object, name string, entries []string) {
	record, annotations := recordOf(pool), labels.Merge(pool.GetAnnotations(), nil)
	if record[name] = entries; len(entries) == 0 {
		delete(record, name)
	}
	text, _ := json.Marshal(record) // Plain strings cannot fail.
	if annotations[annotationEntries] = string(text); len(record) == 0 {
		delete(annotations, annotationEntries)
	}
	pool.SetAnnotations(annotations)
}

// Concerned names the DynamicPrefixes that a pool is bound to, has entries of, or was made for.
func Concerned(pool client.Object) []string {
	annotations := pool.GetAnnotations()
	names := append(slices.Sorted(maps.Keys(recordOf(pool))), annotations[prefixv1.AnnotationName], annotations[annotationMadeFor])
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// entriesOf gives what a pool holds, each as a CIDR or as first-last.
func entriesOf(pool client.Object) (entries []string) {
	if typed, ok := pool.(*metallb.IPAddressPool); ok {
		return typed.Spec.Addresses
	}
	for _, item := range itemsOf(pool) {
		entries = append(entries, entryOf(item))
	}
	return entries
}

var fields = map[string]string{kindCiliumPool: "blocks", kindCiliumGroup: "externalCIDRs"}

func itemsOf(pool client.Object) []any {
	spec := pool.(untyped).spec()
	if kindOf(pool) == kindCalico {
		return []any{spec["cidr"]}
	}
	items, _ := spec[fields[kindOf(pool)]].([]any)
	return items
}

func entryOf(item any) string {
	block, isBlock := item.(map[string]any)
	if !isBlock {
		entry, _ := item.(string)
		return entry
	}
	var parts []string
	for _, field := range []string{"cidr", "start", "stop"} {
		if text, _ := block[field].(string); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "-")
}

// setEntries keeps each item that stays as it was written.
func setEntries(pool client.Object, entries []string) {
	if typed, ok := pool.(*metallb.IPAddressPool); ok {
		typed.Spec.Addresses = entries
		return
	}
	had, items := itemsOf(pool), []any{}
	for _, entry := range entries {
		start, stop, isRange := strings.Cut(entry, "-")
		switch at := slices.IndexFunc(had, func(item any) bool { return entryOf(item) == entry }); {
		case at >= 0:
			items = append(items, had[at])
		case kindOf(pool) == kindCiliumGroup:
			items = append(items, entry)
		case isRange:
			items = append(items, map[string]any{"start": start, "stop": stop})
		default:
			items = append(items, map[string]any{"cidr": entry})
		}
	}
	pool.(untyped).set(fields[kindOf(pool)], items)
}

// spell writes a block as a pool of some kind takes it.
func spell(kind string, block netipx.IPRange) (entries []string) {
	prefixes := block.Prefixes()
	if len(prefixes) > 1 && (kind == kindMetalLB || kind == kindCiliumPool) {
		return []string{block.String()}
	}
	for _, prefix := range prefixes {
		entries = append(entries, prefix.String())
	}
	return entries
}

// spanOf gives a range that is not valid, and so overlaps nothing, for an entry that cannot be read.
func spanOf(entry string) netipx.IPRange {
	span, _ := address.ParseRange(entry)
	return span.IPRange()
}
