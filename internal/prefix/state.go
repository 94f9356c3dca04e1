// Package prefix reads a DynamicPrefix's surroundings and decides what is to be done for it. It changes nothing.
package prefix

import (
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/types"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun names the kind in logs, metrics and workflow IDs.
const Noun resource.Noun = "prefix"

// State is what a DynamicPrefix remembers. It is stored in an annotation, so fields may be added but never renamed.
// Lifetimes are not in it: they change with every renewal, and the agent reports them.
type State struct {
	// Current is zero while there is no prefix.
	Current Entry `json:"current,omitzero"`
	// Former are the earlier prefixes, the newest first.
	Former []Former `json:"former,omitempty"`
	// Renumbering lasts until the last former prefix has left the pools.
	Renumbering bool `json:"renumbering,omitempty"`
	// Last is the last prefix that was current, and Global says that one of them was no ULA.
	Last   netip.Prefix `json:"last,omitzero"`
	Global bool         `json:"global,omitempty"`

	// Report is the start of the agent's report from which Current was chosen.
	Report time.Time `json:"report,omitzero"`
	// Lapse notes that the current prefix was found past its end, with no word from the agent.
	Lapse Lapse `json:"lapse,omitzero"`

	// DUID and IAID are the agent's. Here they outlive a backup, which drops status.
	DUID string `json:"duid,omitempty"`
	IAID int64  `json:"iaid,omitempty"`
	// Release asks the agent to give the delegation back. It is the resource's UID, so that it does not outlive a backup.
	Release types.UID `json:"release,omitempty"`
}

// Entry is a prefix that is or was in use.
type Entry struct {
	Prefix netip.Prefix    `json:"prefix"`
	Source prefixv1.Source `json:"source"`
}

// Exists is false for the zero entry.
func (e Entry) Exists() bool { return e.Prefix.IsValid() }

// Former is a prefix that another has replaced, or that has ended.
type Former struct {
	Entry
	RetiredAt time.Time `json:"retiredAt"`
	Removed   bool      `json:"removed,omitempty"`
}

// Lapse is when a valid lifetime was first seen to have passed.
type Lapse struct {
	ValidUntil time.Time `json:"validUntil"`
	SeenAt     time.Time `json:"seenAt"`
}

// LeaseKey names the Lease through which one agent holds a prefix. own is the operator's namespace.
func LeaseKey(own string, object *prefixv1.DynamicPrefix) resource.Key {
	return resource.Key{Namespace: own, Name: "dpfhcp-prefix-" + string(object.UID)}
}
