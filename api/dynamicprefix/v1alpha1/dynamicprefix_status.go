package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dpfhcp "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// DynamicPrefixStatus is the prefix in use, and what is being waited for.
type DynamicPrefixStatus struct {
	dpfhcp.Progress `json:",inline"`

	// CurrentPrefix is the prefix that pools and bridges follow. It is empty while there is none.
	// +optional
	CurrentPrefix string `json:"currentPrefix,omitempty"`

	// PrefixSource is dhcpv6-pd or router-advertisement.
	// +optional
	PrefixSource Source `json:"prefixSource,omitempty"`

	// LeaseExpiresAt is when the current prefix ends, unless it is renewed.
	// +optional
	LeaseExpiresAt *metav1.Time `json:"leaseExpiresAt,omitempty"`

	// Subnets are those of the spec that fit in the current prefix.
	// +optional
	// +listType=atomic
	Subnets []SubnetStatus `json:"subnets,omitempty"`

	// AddressRanges are those of the spec that fit in the current prefix.
	// +optional
	// +listType=atomic
	AddressRanges []AddressRangeStatus `json:"addressRanges,omitempty"`

	// Prefixes are the current prefix and the former ones, the newest first.
	// +optional
	// +listType=atomic
	Prefixes []PrefixStatus `json:"prefixes,omitempty"`

	// Agent is what the agent that holds the prefix last reported.
	// +optional
	Agent *AgentStatus `json:"agent,omitempty"`
}

// Source says how a prefix was learned.
type Source string

// The sources.
const (
	SourceDHCPv6PD            Source = "dhcpv6-pd"
	SourceRouterAdvertisement Source = "router-advertisement"
)

// SubnetStatus is a subnet of the current prefix.
type SubnetStatus struct {
	// Name is the subnet's in the spec.
	Name string `json:"name"`

	// CIDR is the subnet.
	CIDR string `json:"cidr"`
}

// AddressRangeStatus is an address range of the current prefix.
type AddressRangeStatus struct {
	// Name is the range's in the spec.
	Name string `json:"name"`

	// Start is the first address.
	Start string `json:"start"`

	// End is the last address.
	End string `json:"end"`
}

// PrefixState says how far a prefix is in use.
type PrefixState string

// The states of a prefix.
const (
	PrefixCurrent  PrefixState = "Current"
	PrefixDraining PrefixState = "Draining"
	PrefixRemoved  PrefixState = "Removed"
)

// PrefixStatus is a prefix that is or was in use.
type PrefixStatus struct {
	// Prefix is its CIDR.
	Prefix string `json:"prefix"`

	// Source is dhcpv6-pd or router-advertisement.
	Source Source `json:"source"`

	// State is Current, Draining while pools still have it, or Removed.
	State PrefixState `json:"state"`

	// PreferredUntil is when it becomes deprecated, unless it is renewed.
	// +optional
	PreferredUntil *metav1.Time `json:"preferredUntil,omitempty"`

	// ValidUntil is when it expires, unless it is renewed.
	// +optional
	ValidUntil *metav1.Time `json:"validUntil,omitempty"`

	// DrainUntil is when it leaves the pools, if no bridge still uses it.
	// +optional
	DrainUntil *metav1.Time `json:"drainUntil,omitempty"`
}

// AgentStatus is an agent's report.
type AgentStatus struct {
	// Node is where the agent runs. The router sends a delegated prefix's traffic there.
	Node string `json:"node"`

	// Since is when an agent first reported.
	Since metav1.Time `json:"since"`

	// DUID is the DHCPv6 client's identifier, in hexadecimal. Every node uses the same.
	DUID string `json:"duid"`

	// IAID identifies the client's delegation.
	IAID int64 `json:"iaid"`

	// ServerDUID is the identifier of the server that made the delegation.
	// +optional
	ServerDUID string `json:"serverDUID,omitempty"`

	// Prefixes are all that the agent has learned and that are still valid.
	// +optional
	// +listType=atomic
	Prefixes []LearnedPrefix `json:"prefixes,omitempty"`

	// Problems are what keeps the agent from getting or keeping a prefix.
	// +optional
	// +listType=atomic
	Problems []dpfhcp.Warning `json:"problems,omitempty"`

	// Released says that the agent has given the delegation back, as the last part of a deletion.
	// +optional
	Released bool `json:"released,omitempty"`
}

// LearnedPrefix is a prefix that was delegated or advertised.
type LearnedPrefix struct {
	// Prefix is its CIDR.
	Prefix string `json:"prefix"`

	// Source is dhcpv6-pd or router-advertisement.
	Source Source `json:"source"`

	// Router is the link-local address of the router that first advertised it.
	// +optional
	Router string `json:"router,omitempty"`

	// Since is when it was learned, or last ceased to be deprecated.
	Since metav1.MicroTime `json:"since"`

	// RenewedAt is when its lifetimes were last given.
	RenewedAt metav1.Time `json:"renewedAt"`

	// PreferredUntil is when it becomes deprecated.
	PreferredUntil metav1.Time `json:"preferredUntil"`

	// ValidUntil is when it expires. An infinite lifetime counts as 136 years.
	ValidUntil metav1.Time `json:"validUntil"`
}
