package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The rules for a URL that may hold a secret stand on its parent, because a refusal quotes the value that its rule stands on.

// Etcd sets up the hosted etcd.
//
// +kubebuilder:validation:XValidation:rule="!has(self.restoreSnapshotURL) || self.restoreSnapshotURL.matches('^(https|s3)://[^[:space:]]+$')",message="restoreSnapshotURL must be an https:// or s3:// URL without spaces"
type Etcd struct {
	// Size is that of each member's volume. The default is 8Gi.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,6}([.][0-9]{1,3})?[MGT]i?$')",message="size must be a number with the unit Mi, Gi, Ti, M, G or T, such as 16Gi"
	Size string `json:"size,omitempty"`

	// RestoreSnapshotURL is where etcd fetches a snapshot when it starts on an empty volume. It may be pre-signed, and is never quoted.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	RestoreSnapshotURL string `json:"restoreSnapshotURL,omitempty"`
}

// ImageContentSource names the mirrors of a repository.
type ImageContentSource struct {
	// Source is the registry or repository that pull-specs name. *.example.com stands for every registry in a domain.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^([*]([.][-a-zA-Z0-9]+)+|[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*)$')",message="must be a registry or repository without a scheme, tag or digest, such as registry.example.com/openshift"
	Source string `json:"source"`

	// Mirrors hold the same images, and are tried in this order.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=255
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*$')",message="must be a registry or repository without a scheme, tag or digest, such as mirror.example.com:5000/openshift"
	Mirrors []string `json:"mirrors"`
}

// Proxy is the way out for the hosted cluster's nodes and workloads.
//
// +kubebuilder:validation:XValidation:rule="has(self.httpProxy) || has(self.httpsProxy)",message="proxy needs httpProxy or httpsProxy"
// +kubebuilder:validation:XValidation:rule="!has(self.httpProxy) || self.httpProxy.matches('^http://(([-a-zA-Z0-9._~!$&()*+,;=:]|%[0-9a-fA-F]{2})+@)?([a-zA-Z0-9][-a-zA-Z0-9.]*|[[][0-9a-fA-F:.]+[]])(:[0-9]{1,5})?/?$')",message="httpProxy must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with special characters in the login percent-encoded"
// +kubebuilder:validation:XValidation:rule="!has(self.httpsProxy) || self.httpsProxy.matches('^https?://(([-a-zA-Z0-9._~!$&()*+,;=:]|%[0-9a-fA-F]{2})+@)?([a-zA-Z0-9][-a-zA-Z0-9.]*|[[][0-9a-fA-F:.]+[]])(:[0-9]{1,5})?/?$')",message="httpsProxy must be http:// or https://, then HOST:PORT or USER:PASSWORD@HOST:PORT, with special characters in the login percent-encoded"
type Proxy struct {
	// HTTPProxy is the URL of the proxy for HTTP. A login in it goes to the HostedCluster, and is never quoted.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	HTTPProxy string `json:"httpProxy,omitempty"`

	// HTTPSProxy is the URL of the proxy for HTTPS.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	HTTPSProxy string `json:"httpsProxy,omitempty"`

	// NoProxy lists, with commas between them, the domains, addresses and CIDRs that are reached directly.
	// The hosted API's address and host name are added.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	NoProxy string `json:"noProxy,omitempty"`
}

// HostedClusterMetadata is passed on to the HostedCluster. A key that is dropped here is removed there, and other keys are left alone.
type HostedClusterMetadata struct {
	// Labels go into its metadata.labels.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('dpfhcp.io/'))",message="labels under dpfhcp.io/ are the bridge's own; remove them"
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations go into its metadata.annotations.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('dpfhcp.io/'))",message="annotations under dpfhcp.io/ are the bridge's own; remove them"
	Annotations map[string]string `json:"annotations,omitempty"`
}

// AdvertisementMode is the protocol by which a VIP is announced.
// +kubebuilder:validation:Enum=L2;BGP;None
type AdvertisementMode string

// The advertisement modes.
const (
	AdvertisementL2   AdvertisementMode = "L2"
	AdvertisementBGP  AdvertisementMode = "BGP"
	AdvertisementNone AdvertisementMode = "None"
)

// Advertisement says how MetalLB announces the VIP.
//
// +kubebuilder:validation:XValidation:rule="self.mode == 'L2' || !has(self.interfaces) || size(self.interfaces) == 0",message="interfaces is only used with the mode L2; remove it"
// +kubebuilder:validation:XValidation:rule="self.mode == 'BGP' || !has(self.peers) || size(self.peers) == 0",message="peers is only used with the mode BGP; remove it"
// +kubebuilder:validation:XValidation:rule="self.mode == 'BGP' || !has(self.communities) || size(self.communities) == 0",message="communities is only used with the mode BGP; remove it"
// +kubebuilder:validation:XValidation:rule="self.mode != 'None' || !has(self.nodeSelectors) || size(self.nodeSelectors) == 0",message="nodeSelectors is not used with the mode None; remove it"
type Advertisement struct {
	// Mode is L2 for an L2Advertisement, BGP for a BGPAdvertisement, or None where the site announces the pool itself.
	// +optional
	// +kubebuilder:default=L2
	Mode AdvertisementMode `json:"mode,omitempty"`

	// NodeSelectors choose the management Nodes that may announce: those that match any. Empty allows all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	NodeSelectors []metav1.LabelSelector `json:"nodeSelectors,omitempty"`

	// Interfaces are the network interfaces on which L2 announces. Every Node that may announce needs one of them. Empty allows all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=15
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[^/:,[:space:]]+$')",message="must be the name of one network interface, such as br-ex"
	Interfaces []string `json:"interfaces,omitempty"`

	// Peers name the BGPPeers to which BGP announces. Empty means all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be the name of a BGPPeer: lower-case letters, digits, dashes and dots"
	Peers []string `json:"peers,omitempty"`

	// Communities go with the route. Each is like 64496:100 or large:64496:1:100, or is an alias from one of MetalLB's Community objects.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Communities []string `json:"communities,omitempty"`
}
