package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterDNS gives one hosted cluster a name for its API in the platform's zone, and zones of its own that are delegated from there.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=clusterdnses,categories=dpfhcp
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters, because it is used as a label value"
// +kubebuilder:printcolumn:name="Domain",type=string,JSONPath=`.status.domain`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.currentStep`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterDNS struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the names that are wanted.
	Spec ClusterDNSSpec `json:"spec"`

	// Status is what is in place, and what is waited for.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status ClusterDNSStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (c *ClusterDNS) GetProgress() *Progress { return &c.Status.Progress }

// ClusterDNSList is a list of them.
//
// +kubebuilder:object:root=true
type ClusterDNSList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterDNS `json:"items"`
}

// ClusterDNSSpec is the names that are wanted.
//
// +kubebuilder:validation:XValidation:rule="has(self.domain) == has(oldSelf.domain)",message="domain is immutable: it cannot be added or removed later"
type ClusterDNSSpec struct {
	DNSSettings `json:",inline"`

	// ClusterName is the name of the HostedCluster in this namespace, if there is one. Immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="clusterName must be lower-case letters, digits and dashes, and start and end with a letter or digit"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterName is immutable"
	ClusterName string `json:"clusterName"`

	// Domain lies under one of the parent's zones. By default it is chosen once: the clusterName, a dash and four characters,
	// in the first zone that has room. Immutable.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="domain is immutable"
	Domain DNSName `json:"domain,omitempty"`

	// APIAddresses are the IPv4 and IPv6 addresses of api.DOMAIN.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	APIAddresses []IPAddress `json:"apiAddresses"`
}

// DNSSettings are what a ClusterDNS and a bridge's spec.dns have in common.
type DNSSettings struct {
	// ParentRef names the DNSParent from whose zone the cluster's are delegated. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="parentRef is immutable"
	ParentRef LocalObjectReference `json:"parentRef"`

	// Provider holds the cluster's own zones. Its Secrets are in this namespace. Its kind is immutable.
	Provider ClusterDNSProvider `json:"provider"`

	// IngressAddresses are those of *.apps.in.DOMAIN. Without them that name is left to others.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	IngressAddresses []IPAddress `json:"ingressAddresses,omitempty"`

	// TTL is that of every record, in seconds. A deletion waits as long.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	TTL int32 `json:"ttl,omitempty"`

	// DeletionPolicy says what a deletion does. Delete removes the zones and the records, and Retain leaves them.
	// +optional
	// +kubebuilder:default=Delete
	DeletionPolicy DNSDeletionPolicy `json:"deletionPolicy,omitempty"`
}

// DNSDeletionPolicy says what becomes of zones and records when their ClusterDNS is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type DNSDeletionPolicy string

// The deletion policies.
const (
	DNSDeletionPolicyDelete DNSDeletionPolicy = "Delete"
	DNSDeletionPolicyRetain DNSDeletionPolicy = "Retain"
)

// DNSName is a name in DNS, in any case, with or without the final dot.
// +kubebuilder:validation:MaxLength=254
// +kubebuilder:validation:XValidation:rule="self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?$')",message="must be a DNS name such as east.example.com"
type DNSName string

// IPAddress is one IPv4 or IPv6 address.
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be one IPv4 or IPv6 address without a prefix length, such as 192.0.2.10"
type IPAddress string

// ClusterDNSProvider holds a cluster's zones.
//
// +kubebuilder:validation:XValidation:rule="has(self.powerDNS) != has(self.cloudDNS)",message="provider must have exactly one of powerDNS and cloudDNS"
// +kubebuilder:validation:XValidation:rule="has(self.powerDNS) == has(oldSelf.powerDNS)",message="the provider's kind is immutable"
type ClusterDNSProvider struct {
	// PowerDNS is a PowerDNS Authoritative Server.
	// +optional
	PowerDNS *ClusterPowerDNS `json:"powerDNS,omitempty"`

	// CloudDNS is Google's, reached with a token of the hosted cluster.
	// +optional
	CloudDNS *ClusterCloudDNS `json:"cloudDNS,omitempty"`
}

// ClusterPowerDNS is the PowerDNS that holds a cluster's zones.
//
// +kubebuilder:validation:XValidation:rule="!has(self.privateURL) || self.privateURL != self.url",message="privateURL must be another server than url"
type ClusterPowerDNS struct {
	PowerDNS `json:",inline"`

	// NameServers are the names under which the server and its secondaries answer. The public zone is delegated to them.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	NameServers []DNSName `json:"nameServers"`

	// PrivateURL is the API of a second PowerDNS, with the same key, for the private zones. Without it there are none.
	// +optional
	PrivateURL APIURL `json:"privateURL,omitempty"`
}

// ClusterCloudDNS is the Google Cloud project that holds a cluster's zones.
type ClusterCloudDNS struct {
	CloudDNS `json:",inline"`

	// Networks see the private zones, each given by its URL, or by its name in the project. Without any there are none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	Networks []string `json:"networks,omitempty"`
}

// ClusterDNSStatus is what is in place, and what is waited for.
type ClusterDNSStatus struct {
	Progress `json:",inline"`

	// Domain is the cluster's domain, once it is claimed.
	// +optional
	Domain string `json:"domain,omitempty"`

	// APIAddresses are those that the parent zone's servers were last seen to give for api.DOMAIN.
	// +optional
	// +listType=atomic
	APIAddresses []string `json:"apiAddresses,omitempty"`

	// Zones are the cluster's own. Each is listed before it is made.
	// +optional
	// +listType=atomic
	Zones []DNSZoneStatus `json:"zones,omitempty"`
}

// DNSZoneStatus is one of a cluster's zones.
type DNSZoneStatus struct {
	// Name is the zone's name in DNS.
	Name string `json:"name"`

	// Visibility is public or private.
	Visibility string `json:"visibility"`

	// ID is the provider's name for the zone.
	ID string `json:"id"`

	// NameServers serve the zone. They are set once it exists.
	// +optional
	// +listType=atomic
	NameServers []string `json:"nameServers,omitempty"`
}
