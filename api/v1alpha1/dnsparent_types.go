package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DNSParent offers the platform's existing zones to hosted clusters. It is only read, and has no status.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=dpfhcp
// +kubebuilder:printcolumn:name="First zone",type=string,JSONPath=`.spec.zones[0].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DNSParent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the zones, and who may use them.
	Spec DNSParentSpec `json:"spec"`
}

// DNSParentList is a list of them.
//
// +kubebuilder:object:root=true
type DNSParentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DNSParent `json:"items"`
}

// DNSParentSpec is the zones, and who may use them.
type DNSParentSpec struct {
	// Zones exist already. Each is filled before the next.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Zones []ParentZone `json:"zones"`

	// NamespaceSelector says which namespaces may use the zones. Without it none may, and with an empty one all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Provider holds the zones. Its Secrets are in the operator's namespace.
	Provider DNSParentProvider `json:"provider"`
}

// ParentZone is one of the platform's zones.
type ParentZone struct {
	// Name is the zone's name in DNS.
	Name DNSName `json:"name"`

	// MaxClusters, if set, is how many clusters get a domain in it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxClusters *int32 `json:"maxClusters,omitempty"`
}

// DNSParentProvider holds the platform's zones.
//
// +kubebuilder:validation:XValidation:rule="(has(self.rfc2136) ? 1 : 0) + (has(self.powerDNS) ? 1 : 0) + (has(self.cloudDNS) ? 1 : 0) == 1",message="provider must have exactly one of rfc2136, powerDNS and cloudDNS"
type DNSParentProvider struct {
	// RFC2136 is a server that takes signed dynamic updates, such as BIND.
	// +optional
	RFC2136 *RFC2136 `json:"rfc2136,omitempty"`

	// PowerDNS is a PowerDNS Authoritative Server.
	// +optional
	PowerDNS *PowerDNS `json:"powerDNS,omitempty"`

	// CloudDNS is Google's, reached with a token of the operator's service account.
	// +optional
	CloudDNS *CloudDNS `json:"cloudDNS,omitempty"`
}

// RFC2136 is a server that takes signed dynamic updates.
type RFC2136 struct {
	// Server is the primary's host and TCP port, such as 192.0.2.53:53.
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-a-zA-Z0-9.]+|[[][0-9a-fA-F:.]+[]]):[0-9]{1,5}$')",message="server must be a host and a port, such as 192.0.2.53:53 or [2001:db8::53]:53"
	Server string `json:"server"`

	// TSIGSecretRef names a Secret with the keys name, algorithm and secret.
	TSIGSecretRef LocalObjectReference `json:"tsigSecretRef"`
}

// PowerDNS is the API of a PowerDNS Authoritative Server.
type PowerDNS struct {
	// URL is where the API is, without /api/v1. Over http the key travels in the clear.
	URL APIURL `json:"url"`

	// APIKeySecretRef names a Secret with the key apiKey.
	APIKeySecretRef LocalObjectReference `json:"apiKeySecretRef"`

	// CABundle holds the PEM certificates that vouch for the server. Without it the system's roots do.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	CABundle string `json:"caBundle,omitempty"`
}

// APIURL is an http or https URL.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",message="must be an http or https URL with no user name or query, such as https://dns.example.com"
type APIURL string

// CloudDNS is a Google Cloud project.
type CloudDNS struct {
	// Project is the project's ID.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9][-a-z0-9.:]*$')",message="project must be a Google Cloud project's ID"
	Project string `json:"project"`

	// WorkloadIdentity says how a Kubernetes token becomes one of Google's. No key is stored.
	WorkloadIdentity WorkloadIdentity `json:"workloadIdentity"`
}

// WorkloadIdentity is a provider of Google's workload identity federation.
type WorkloadIdentity struct {
	// Audience is the provider's full name: //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Audience string `json:"audience"`

	// ServiceAccountEmail is the Google service account to act as. Without it, the federated identity needs the rights itself.
	// +optional
	// +kubebuilder:validation:MaxLength=254
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-a-zA-Z0-9._]+@[-a-zA-Z0-9.]+$')",message="serviceAccountEmail must be an email address"
	ServiceAccountEmail string `json:"serviceAccountEmail,omitempty"`
}
