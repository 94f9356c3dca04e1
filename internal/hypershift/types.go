// Package hypershift has HyperShift's objects, and reads what their status really says about a cluster without workers.
//
// +kubebuilder:object:generate=true
package hypershift

import (
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(hyperv1.GroupVersion, meta.RESTScopeNamespace, &HostedCluster{}, &HostedClusterList{}, &NodePool{}, &hyperv1.NodePoolList{})
}

// NodePool is HyperShift's own type.
type NodePool = hyperv1.NodePool

// HostedCluster has the fields that we use. It is our own because controlPlaneVersion and allocateNodeCIDRs are newer than the API module.
//
// +kubebuilder:object:root=true
type HostedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// HostedClusterList is a list of HostedClusters.
//
// +kubebuilder:object:root=true
type HostedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []HostedCluster `json:"items"`
}

// Spec is a HostedCluster's spec.
type Spec struct {
	Release                          hyperv1.Release                            `json:"release"`
	Platform                         Platform                                   `json:"platform"`
	PullSecret                       corev1.LocalObjectReference                `json:"pullSecret"`
	SSHKey                           corev1.LocalObjectReference                `json:"sshKey"`
	DNS                              hyperv1.DNSSpec                            `json:"dns"`
	Services                         []hyperv1.ServicePublishingStrategyMapping `json:"services"`
	Networking                       Networking                                 `json:"networking"`
	Etcd                             hyperv1.EtcdSpec                           `json:"etcd"`
	ControllerAvailabilityPolicy     hyperv1.AvailabilityPolicy                 `json:"controllerAvailabilityPolicy,omitempty"`
	InfrastructureAvailabilityPolicy hyperv1.AvailabilityPolicy                 `json:"infrastructureAvailabilityPolicy,omitempty"`
	SecretEncryption                 *hyperv1.SecretEncryptionSpec              `json:"secretEncryption,omitempty"`
	Capabilities                     *hyperv1.Capabilities                      `json:"capabilities,omitempty"`
	NodeSelector                     map[string]string                          `json:"nodeSelector,omitempty"`
	Tolerations                      []corev1.Toleration                        `json:"tolerations,omitempty"`
	Configuration                    *Configuration                             `json:"configuration,omitempty"`
	FIPS                             *bool                                      `json:"fips,omitempty"`
	ImageContentSources              []hyperv1.ImageContentSource               `json:"imageContentSources,omitempty"`
	AdditionalTrustBundle            *corev1.LocalObjectReference               `json:"additionalTrustBundle,omitempty"`
}

// Platform is where the workers run.
type Platform struct {
	Type hyperv1.PlatformType `json:"type"`
}

// Networking holds the hosted cluster's address ranges.
type Networking struct {
	NetworkType       hyperv1.NetworkType `json:"networkType,omitempty"`
	ClusterNetwork    []Network           `json:"clusterNetwork,omitempty"`
	ServiceNetwork    []Network           `json:"serviceNetwork,omitempty"`
	MachineNetwork    []Network           `json:"machineNetwork,omitempty"`
	AllocateNodeCIDRs string              `json:"allocateNodeCIDRs,omitempty"`
}

// Network is one address range.
type Network struct {
	CIDR string `json:"cidr"`
}

// Configuration configures the hosted OpenShift.
type Configuration struct {
	OperatorHub *OperatorHub `json:"operatorhub,omitempty"`
	Proxy       *Proxy       `json:"proxy,omitempty"`
}

// Proxy is the way out for nodes and workloads. The last two fields are never set, only kept.
type Proxy struct {
	HTTPProxy          string                      `json:"httpProxy,omitempty"`
	HTTPSProxy         string                      `json:"httpsProxy,omitempty"`
	NoProxy            string                      `json:"noProxy,omitempty"`
	ReadinessEndpoints []string                    `json:"readinessEndpoints,omitempty"`
	TrustedCA          corev1.LocalObjectReference `json:"trustedCA,omitzero"`
}

// OperatorHub says which OLM catalogs run.
type OperatorHub struct {
	DisableAllDefaultSources bool `json:"disableAllDefaultSources,omitempty"`
}

// Status is a HostedCluster's status.
type Status struct {
	Conditions           []metav1.Condition          `json:"conditions,omitempty"`
	ControlPlaneEndpoint hyperv1.APIEndpoint         `json:"controlPlaneEndpoint,omitzero"`
	IgnitionEndpoint     string                      `json:"ignitionEndpoint,omitempty"`
	Kubeconfig           corev1.LocalObjectReference `json:"kubeconfig,omitzero"`
	PayloadArch          string                      `json:"payloadArch,omitempty"`
	// Version is the hosted cluster version operator's. Without workers its history stays Partial.
	Version             Rollout `json:"version,omitzero"`
	ControlPlaneVersion Rollout `json:"controlPlaneVersion,omitzero"`
}

// Rollout is a wanted version, and those before it, newest first.
type Rollout struct {
	Desired Update   `json:"desired,omitzero"`
	History []Update `json:"history,omitempty"`
}

// Update is one version of a rollout.
type Update struct {
	State          string       `json:"state,omitempty"`
	Version        string       `json:"version,omitempty"`
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}
