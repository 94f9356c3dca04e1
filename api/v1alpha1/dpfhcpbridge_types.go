package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPFHCPBridge is a HyperShift hosted control plane for the DPUs of one DPF DPUCluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dpfbridge,categories=dpfhcp
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters, because it is used as a label value"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.currentStep`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version.controlPlane`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="DPUs",type=integer,JSONPath=`.status.dpus.joined`,description="DPUs that have joined"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DPFHCPBridge struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that is wanted.
	Spec DPFHCPBridgeSpec `json:"spec"`

	// Status is what is in place, and what the bridge is waiting for.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status DPFHCPBridgeStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (b *DPFHCPBridge) GetProgress() *Progress { return &b.Status.Progress }

// DPFHCPBridgeList is a list of bridges.
//
// +kubebuilder:object:root=true
type DPFHCPBridgeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPFHCPBridge `json:"items"`
}

// DPFHCPBridgeSpec is the cluster that is wanted.
//
// +kubebuilder:validation:XValidation:rule="!self.exposeThroughLoadBalancer || has(self.metalLBVirtualIP) || has(self.virtualIPFrom)",message="metalLBVirtualIP is required when exposeThroughLoadBalancer is true, unless virtualIPFrom is given"
// +kubebuilder:validation:XValidation:rule="!has(self.metalLBVirtualIP) || !has(self.virtualIPFrom)",message="give either metalLBVirtualIP or virtualIPFrom"
// +kubebuilder:validation:XValidation:rule="!has(self.virtualIPFrom) || has(self.dns) || has(self.apiHostname)",message="virtualIPFrom needs dns or apiHostname, because DPUs can follow a moving address only by its name"
// +kubebuilder:validation:XValidation:rule="self.exposeThroughLoadBalancer || !has(self.metalLBVirtualIP)",message="metalLBVirtualIP is only used when exposeThroughLoadBalancer is true; remove it"
// +kubebuilder:validation:XValidation:rule="!self.exposeThroughLoadBalancer || !has(self.nodePortAddress)",message="nodePortAddress is only used when exposeThroughLoadBalancer is false; remove it"
// +kubebuilder:validation:XValidation:rule="has(self.nodePortAddress) == has(oldSelf.nodePortAddress)",message="nodePortAddress is immutable: it cannot be added or removed later"
// +kubebuilder:validation:XValidation:rule="has(self.dpuDeploymentRef) || !has(self.bootAdditions)",message="bootAdditions is only used with dpuDeploymentRef; remove it"
// +kubebuilder:validation:XValidation:rule="self.exposeThroughLoadBalancer || !has(self.apiHostname)",message="apiHostname is only used when exposeThroughLoadBalancer is true; give the name as nodePortAddress"
// +kubebuilder:validation:XValidation:rule="self.exposeThroughLoadBalancer || !has(self.advertisement)",message="advertisement is only used when exposeThroughLoadBalancer is true; remove it"
// +kubebuilder:validation:XValidation:rule="self.?fips.orValue(false) == oldSelf.?fips.orValue(false)",message="fips is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.apiHostname) == has(oldSelf.apiHostname)",message="apiHostname is immutable: it cannot be added or removed later"
// +kubebuilder:validation:XValidation:rule="(has(self.etcd) && (has(self.etcd.size) || has(self.etcd.restoreSnapshotURL))) == (has(oldSelf.etcd) && (has(oldSelf.etcd.size) || has(oldSelf.etcd.restoreSnapshotURL)))",message="etcd is immutable: it cannot be added or removed later"
// +kubebuilder:validation:XValidation:rule="has(self.dns) == has(oldSelf.dns)",message="dns cannot be added or removed later, because the API is published under its name"
// +kubebuilder:validation:XValidation:rule="self.exposeThroughLoadBalancer || !has(self.dns)",message="dns is only used when exposeThroughLoadBalancer is true; apply a ClusterDNS of your own, and give its name as nodePortAddress"
// +kubebuilder:validation:XValidation:rule="!has(self.dns) || !has(self.apiHostname) || self.apiHostname == 'api.' + self.clusterName + '.' + self.baseDomain",message="with dns, the API's name is api.CLUSTERNAME.BASEDOMAIN; remove apiHostname"
type DPFHCPBridgeSpec struct {
	// DPUClusterRef names the DPUCluster that receives the kubeconfig. No two bridges may share one. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="dpuClusterRef is immutable"
	DPUClusterRef ObjectReference `json:"dpuClusterRef"`

	// ClusterName is the name of the HostedCluster, which is made in the bridge's namespace.
	// HyperShift runs it in the namespace NAMESPACE-CLUSTERNAME, which must fit in 63 characters. Immutable.
	// +kubebuilder:validation:MaxLength=61
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="clusterName must be lower-case letters, digits and dashes, and start and end with a letter or digit"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterName is immutable"
	ClusterName string `json:"clusterName"`

	// BaseDomain is the DNS domain of the hosted cluster, such as clusters.example.com. Immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$')",message="baseDomain must be a lower-case DNS name without a final dot, such as clusters.example.com"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="baseDomain is immutable"
	BaseDomain string `json:"baseDomain"`

	// OCPReleaseImage is the pull-spec of the OpenShift release, by tag or digest. Its BlueField image comes from
	// blueFieldImage, the ConfigMap ocp-bluefield-images or the operator's --bluefield-repository. Changing it upgrades the control plane.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9][-a-zA-Z0-9._:]*(/[-a-z0-9._]+)+(:[a-zA-Z0-9_][-a-zA-Z0-9._]*(@sha256:[0-9a-f]{64})?|@sha256:[0-9a-f]{64})$')",message="ocpReleaseImage must be a pull-spec with a tag or a sha256 digest, such as registry.example.com/ocp-release:4.19.0-multi"
	OCPReleaseImage string `json:"ocpReleaseImage"`

	// SSHKeySecretRef names a Secret in the bridge's namespace with a public key under id_rsa.pub.
	// The name is immutable; editing the Secret rotates the key.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="sshKeySecretRef is immutable; to rotate the key, edit the Secret"
	SSHKeySecretRef LocalObjectReference `json:"sshKeySecretRef"`

	// PullSecretRef names a Secret in the bridge's namespace with registry credentials under .dockerconfigjson.
	// The name is immutable; editing the Secret rotates the credentials.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="pullSecretRef is immutable; to rotate the credentials, edit the Secret"
	PullSecretRef LocalObjectReference `json:"pullSecretRef"`

	// EtcdStorageClass is the StorageClass of the hosted etcd's volumes. Immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="etcdStorageClass must be the name of a StorageClass: lower-case letters, digits, dashes and dots"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="etcdStorageClass is immutable"
	EtcdStorageClass string `json:"etcdStorageClass"`

	// ControlPlaneAvailabilityPolicy says whether the control plane runs one replica or three.
	// HighlyAvailable needs three management nodes. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="controlPlaneAvailabilityPolicy is immutable"
	ControlPlaneAvailabilityPolicy AvailabilityPolicy `json:"controlPlaneAvailabilityPolicy"`

	// InfrastructureAvailabilityPolicy is the policy for the services that run on the hosted cluster's nodes.
	InfrastructureAvailabilityPolicy AvailabilityPolicy `json:"infrastructureAvailabilityPolicy"`

	// ExposeThroughLoadBalancer publishes the hosted API on a MetalLB address if true, and on a node port if false. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="exposeThroughLoadBalancer is immutable"
	ExposeThroughLoadBalancer bool `json:"exposeThroughLoadBalancer"`

	// MetalLBVirtualIP is the IPv4 or IPv6 address of the hosted API. It, or virtualIPFrom, is required with, and only allowed with,
	// exposeThroughLoadBalancer. Changing it strands DPUs that have joined, so it then waits for the annotation dpfhcp.io/confirm-vip.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="metalLBVirtualIP must be one IPv4 or IPv6 address without a prefix length, such as 192.0.2.10"
	MetalLBVirtualIP string `json:"metalLBVirtualIP,omitempty"`

	// VirtualIPFrom takes the hosted API's address from a DynamicPrefix, in place of metalLBVirtualIP. When the prefix changes,
	// the address moves with no confirmation and outside any maintenance window. It needs dns or apiHostname.
	// +optional
	VirtualIPFrom *VirtualIPSource `json:"virtualIPFrom,omitempty"`

	// ClusterType is the spec.type that the DPUCluster must have, normally static. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterType is immutable"
	ClusterType string `json:"clusterType"`

	// NodePortAddress is the IP address or DNS name at which DPUs reach the node ports.
	// By default the address of a Ready management node is chosen, once. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="isIP(self) || self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}$')",message="nodePortAddress must be an IP address or a lower-case DNS name with a dot, without a port"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="nodePortAddress is immutable"
	NodePortAddress string `json:"nodePortAddress,omitempty"`

	// Networking sets the hosted cluster's address ranges. Immutable.
	// +optional
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="networking is immutable: none of its fields can be changed, added or removed"
	Networking Networking `json:"networking,omitzero"`

	// NodeSelector chooses the management nodes that run the control plane.
	// +optional
	// +kubebuilder:validation:MaxProperties=20
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations let the control plane run on tainted management nodes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=25
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// DisableDefaultCatalogSources turns off the hosted cluster's default OLM catalogs, which DPUs do not need.
	// From OpenShift 4.20, a control plane that cannot pull them never becomes available.
	// +optional
	DisableDefaultCatalogSources bool `json:"disableDefaultCatalogSources,omitempty"`

	// FIPS makes the hosted cluster's nodes run in FIPS mode. Immutable.
	// +optional
	FIPS *bool `json:"fips,omitempty"`

	// APIHostname is a DNS name that takes the VIP's place in the API's certificate, the kubeconfig and the DPUs' ignition.
	// You make its record. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}$')",message="apiHostname must be a lower-case DNS name with a dot, without a port or a final dot, such as api.dpus.example.com"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="apiHostname is immutable"
	APIHostname string `json:"apiHostname,omitempty"`

	// DNS gives the cluster a ClusterDNS for CLUSTERNAME.BASEDOMAIN, and publishes the API as api under that.
	// It cannot be added or removed later.
	// +optional
	DNS *DNSSettings `json:"dns,omitempty"`

	// Etcd sets the size of the hosted etcd's volumes, and a snapshot to start from. Immutable.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="etcd is immutable: none of its fields can be changed, added or removed"
	Etcd Etcd `json:"etcd,omitzero"`

	// ImageContentSources name the mirrors from which the DPUs pull images that are given by digest.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	ImageContentSources []ImageContentSource `json:"imageContentSources,omitempty"`

	// AdditionalTrustBundleRef names a ConfigMap in the bridge's namespace with PEM certificates under ca-bundle.crt,
	// which the control plane and the DPUs then trust. Editing the ConfigMap rotates them.
	// +optional
	AdditionalTrustBundleRef *LocalObjectReference `json:"additionalTrustBundleRef,omitempty"`

	// Proxy is the way out for the hosted cluster's nodes and workloads.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`

	// HostedCluster holds labels and annotations for the HostedCluster.
	// +optional
	HostedCluster HostedClusterMetadata `json:"hostedCluster,omitzero"`

	// Advertisement says how MetalLB announces the VIP. Without it a new bridge uses L2, and an adopted VIP stays announced as it was.
	// +optional
	Advertisement *Advertisement `json:"advertisement,omitempty"`

	// CSRApproval narrows which certificate requests are approved.
	// +optional
	CSRApproval CSRApproval `json:"csrApproval,omitzero"`

	// DPUDeploymentRef names a DPUDeployment that you manage. The bridge then keeps the built-in boot template
	// published for its BFB and flavor, and changes none of the three. DPUProfiles publish their own, and need no such reference.
	// +optional
	DPUDeploymentRef *ObjectReference `json:"dpuDeploymentRef,omitempty"`

	// BootAdditions are files and units to add to the boot template for dpuDeploymentRef.
	// +optional
	BootAdditions *BootAdditions `json:"bootAdditions,omitempty"`

	// BlueFieldImage is the DPUs' operating system image. It overrides the image map for this bridge, whatever the release.
	// +optional
	BlueFieldImage PullSpec `json:"blueFieldImage,omitempty"`

	// Paused holds every operation but deletion. CSR approval, the kubeconfig's renewal and status go on.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// MaintenanceWindows, if there are any, are the only times at which an upgrade or a disruptive update may begin.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// DeletionProtection holds a deletion, which then touches nothing, until this is unset or the annotation dpfhcp.io/confirm-delete is the resource's UID.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`

	// DeletionPolicy says what deleting the bridge does. Delete removes the cluster and all that was made for it.
	// Orphan leaves it running.
	// +optional
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// ObjectReference names an object in any namespace.
type ObjectReference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be an object's name: lower-case letters, digits, dashes and dots"
	Name string `json:"name"`

	// Namespace is the object's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="must be a namespace's name: lower-case letters, digits and dashes"
	Namespace string `json:"namespace"`
}

// LocalObjectReference names an object in the same namespace.
type LocalObjectReference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be an object's name: lower-case letters, digits, dashes and dots"
	Name string `json:"name"`
}

// AvailabilityPolicy says how many replicas run.
// +kubebuilder:validation:Enum=SingleReplica;HighlyAvailable
type AvailabilityPolicy string

// The availability policies.
const (
	SingleReplica   AvailabilityPolicy = "SingleReplica"
	HighlyAvailable AvailabilityPolicy = "HighlyAvailable"
)

// DeletionPolicy says what becomes of the cluster when its bridge is deleted.
// +kubebuilder:validation:Enum=Delete;Orphan
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
)

// Networking holds the hosted cluster's address ranges.
type Networking struct {
	// ClusterNetwork is the CIDR for pods. For dual stack, give two with a comma between them.
	// +optional
	// +kubebuilder:default="10.132.0.0/14"
	ClusterNetwork CIDRs `json:"clusterNetwork,omitempty"`

	// ServiceNetwork is the CIDR for Services. For dual stack, give two with a comma between them.
	// +optional
	// +kubebuilder:default="172.31.0.0/16"
	ServiceNetwork CIDRs `json:"serviceNetwork,omitempty"`

	// MachineNetwork is the CIDR of the DPUs' own addresses. For dual stack, give two with a comma between them.
	// +optional
	MachineNetwork CIDRs `json:"machineNetwork,omitempty"`

	// AllocateNodeCIDRs gives each Node a pod range, which DPF's Flannel needs.
	// A HyperShift that does not know the field ignores it, and the bridge then warns.
	// +optional
	// +kubebuilder:default=true
	AllocateNodeCIDRs *bool `json:"allocateNodeCIDRs,omitempty"`
}

// CIDRs is one CIDR, or two with a comma between them.
// +kubebuilder:validation:MaxLength=99
// +kubebuilder:validation:XValidation:rule="self.split(',').size() <= 2 && self.split(',', 2).all(c, isCIDR(c))",message="must be a CIDR such as 10.132.0.0/14, or two with a comma and no space between them"
type CIDRs string

// CSRApproval narrows which certificate requests are approved.
type CSRApproval struct {
	// AllowedNetworks lists the CIDRs in which the IP addresses of a DPU's serving certificate must lie. Empty allows any.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a CIDR such as 192.0.2.0/24"
	AllowedNetworks []string `json:"allowedNetworks,omitempty"`
}
