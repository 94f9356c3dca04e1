package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dpfhcp "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// DynamicPrefix is an IPv6 prefix that the network hands out and may change. Pools and bridges follow it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=dp;dprefix
// +kubebuilder:printcolumn:name="Prefix",type=string,JSONPath=`.status.currentPrefix`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.status.prefixSource`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Ready",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Node",type=string,priority=1,JSONPath=`.status.agent.node`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DynamicPrefix struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says how to get the prefix, and how to divide it.
	Spec DynamicPrefixSpec `json:"spec"`

	// Status is the prefix in use, and what is being waited for.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status DynamicPrefixStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (p *DynamicPrefix) GetProgress() *dpfhcp.Progress { return &p.Status.Progress }

// DynamicPrefixList is a list of prefixes.
//
// +kubebuilder:object:root=true
type DynamicPrefixList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DynamicPrefix `json:"items"`
}

// DynamicPrefixSpec says how to get a prefix, and how to divide it.
type DynamicPrefixSpec struct {
	// Acquisition says where the prefix comes from. With both sources, a delegation wins and advertisements are the fallback.
	Acquisition AcquisitionSpec `json:"acquisition"`

	// NodeSelector chooses the nodes whose agent may hold the prefix. Empty is any node.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// AllowedPrefixes are the networks within which a prefix must lie. Empty allows any.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self) && cidr(self).ip().family() == 6",message="must be an IPv6 CIDR such as 2001:db8::/32"
	AllowedPrefixes []string `json:"allowedPrefixes,omitempty"`

	// Subnets divide a delegated prefix.
	// +optional
	// +listType=map
	// +listMapKey=name
	Subnets []SubnetSpec `json:"subnets,omitempty"`

	// AddressRanges are spans of the prefix's first /64. They are the only use of an advertised prefix, which others share.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	AddressRanges []AddressRangeSpec `json:"addressRanges,omitempty"`

	// Transition says how long a former prefix stays.
	// +optional
	// +kubebuilder:default={}
	Transition TransitionSpec `json:"transition,omitzero"`
}

// AcquisitionSpec says where a prefix comes from.
//
// +kubebuilder:validation:XValidation:rule="has(self.dhcpv6pd) || has(self.routerAdvertisement) && self.routerAdvertisement.?enabled.orValue(true) && has(self.routerAdvertisement.interface)",message="give dhcpv6pd, or an enabled routerAdvertisement with an interface"
type AcquisitionSpec struct {
	// DHCPv6PD asks a DHCPv6 server to delegate a prefix.
	// +optional
	DHCPv6PD *DHCPv6PDSpec `json:"dhcpv6pd,omitempty"`

	// RouterAdvertisement takes the prefix that a router advertises on a link.
	// +optional
	RouterAdvertisement *RouterAdvertisementSpec `json:"routerAdvertisement,omitempty"`
}

// DHCPv6PDSpec configures the DHCPv6 client.
type DHCPv6PDSpec struct {
	// Interface is the node's interface towards the server. No other DHCPv6 client may use it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	Interface string `json:"interface"`

	// RequestedPrefixLength is a hint, which the server may ignore.
	// +optional
	// +kubebuilder:validation:Minimum=48
	// +kubebuilder:validation:Maximum=64
	RequestedPrefixLength int32 `json:"requestedPrefixLength,omitempty"`
}

// RouterAdvertisementSpec configures the listener for router advertisements.
type RouterAdvertisementSpec struct {
	// Interface is the node's interface on the link. It defaults to that of dhcpv6pd.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	Interface string `json:"interface,omitempty"`

	// Enabled is true unless it is set to false.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// AllowedRouters are the link-local addresses of the routers to believe. Empty believes any.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=45
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) && ip(self).family() == 6 && ip(self).isLinkLocalUnicast()",message="must be a link-local IPv6 address without a zone, such as fe80::1"
	AllowedRouters []string `json:"allowedRouters,omitempty"`
}

// SubnetSpec is one part of a delegated prefix.
type SubnetSpec struct {
	// Name is what pools and bridges call it.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Offset counts subnets of this size from the start of the prefix: offset 2 of a /64 is the third /64.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Offset int64 `json:"offset,omitempty"`

	// PrefixLength is the subnet's size.
	// +kubebuilder:validation:Minimum=48
	// +kubebuilder:validation:Maximum=128
	PrefixLength int32 `json:"prefixLength"`
}

// AddressRangeSpec is a span of the prefix's first /64.
type AddressRangeSpec struct {
	// Name is what pools and bridges call it.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Start is the suffix of the first address.
	Start dpfhcp.IPv6Suffix `json:"start"`

	// End is the suffix of the last address.
	End dpfhcp.IPv6Suffix `json:"end"`
}

// TransitionSpec says how long a former prefix stays.
type TransitionSpec struct {
	// DrainPeriodMinutes is how long pools keep the former prefix, unless it expires or is withdrawn sooner.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5256000
	DrainPeriodMinutes *int32 `json:"drainPeriodMinutes,omitempty"`

	// MaxPrefixHistory is how many former prefixes are kept. The drain of any beyond that ends at once.
	// +optional
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	MaxPrefixHistory *int32 `json:"maxPrefixHistory,omitempty"`
}
