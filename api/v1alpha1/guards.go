package v1alpha1

// AnnotationConfirmDelete, set to a resource's own UID, lifts its spec.deletionProtection.
const AnnotationConfirmDelete = "dpfhcp.io/confirm-delete"

// Annotations with which an administrator bounds what tenants may claim. Each is a list with commas.
const (
	// AnnotationAllowedNamespaces, on a DPUCluster, names the namespaces whose bridges may claim it.
	AnnotationAllowedNamespaces = "dpfhcp.io/allowed-namespaces"
	// AnnotationAllowedVIPs, on a Namespace, gives the addresses, ranges and CIDRs from which its bridges may take a VIP.
	AnnotationAllowedVIPs = "dpfhcp.io/allowed-vips"
	// AnnotationAllowedBMCNetworks, on a Namespace, does the same for the BMCs of its hosts and of their DPUs.
	AnnotationAllowedBMCNetworks = "dpfhcp.io/allowed-bmc-networks"
)

// Reasons that the guards give.
const (
	ReasonDeletionProtected = "DeletionProtected"
	ReasonNotAllowed        = "NotAllowed"
	// ReasonDeletionConfirmed warns of a resource whose protection is lifted, and that nobody has deleted.
	ReasonDeletionConfirmed = "DeletionConfirmed"
	// ReasonDPUsRemain warns that a bridge's deletion takes the control plane from DPUs.
	ReasonDPUsRemain = "DPUsRemain"
)
