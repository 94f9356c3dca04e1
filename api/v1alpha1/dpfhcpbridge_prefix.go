package v1alpha1

// ReasonPrefixUnavailable is the reason of MetalLBConfigured while virtualIPFrom gives no address.
const ReasonPrefixUnavailable = "PrefixUnavailable"

// VirtualIPSource is an address within a DynamicPrefix.
//
// +kubebuilder:validation:XValidation:rule="has(self.subnet) != has(self.addressRange)",message="give either subnet or addressRange"
type VirtualIPSource struct {
	// PrefixName is the name of the DynamicPrefix.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be an object's name: lower-case letters, digits, dashes and dots"
	PrefixName string `json:"prefixName"`

	// Subnet names one of its subnets. No MetalLB pool may be bound to it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Subnet string `json:"subnet,omitempty"`

	// AddressRange names one of its address ranges. No MetalLB pool may be bound to it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	AddressRange string `json:"addressRange,omitempty"`

	// Suffix counts from the start of the subnet. In an address range it is written as the range's start and end are, and lies between them.
	Suffix IPv6Suffix `json:"suffix"`
}

// IPv6Suffix is the last 64 bits of an address, such as ::10 or ::f000:0:0:1.
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self) && cidr('::/64').containsIP(self)",message="must be the last 64 bits of an IPv6 address, such as ::10 or ::f000:0:0:1"
type IPv6Suffix string
