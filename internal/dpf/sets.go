package dpf

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(provisioningAPI, meta.RESTScopeNamespace, &BFB{}, &BFBList{}, &DPUFlavor{}, &DPUFlavorList{}, &DPUSet{}, &DPUSetList{})
}

const (
	// LabelBootTemplate marks the ConfigMaps among which DPF looks for a DPU's template.
	LabelBootTemplate = "provisioning.dpu.nvidia.com/bfcfg-template"
	// BootTemplateKey is where such a ConfigMap holds the template.
	BootTemplateKey = "BF_CFG_TEMPLATE"
	// PasswordSecret holds the root password of all DPU BMCs, under PasswordKey.
	PasswordSecret = "bmc-shared-password"
	PasswordKey    = "password"
)

// BFB is an image that DPF downloads.
//
// +kubebuilder:object:root=true
type BFB struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BFBSpec   `json:"spec"`
	Status            BFBStatus `json:"status,omitzero"`
}

// BFBList is a list of BFBs.
//
// +kubebuilder:object:root=true
type BFBList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []BFB `json:"items"`
}

// BFBSpec is a BFB's spec.
type BFBSpec struct {
	URL      string       `json:"url"`
	Versions *BFBVersions `json:"versions,omitempty"`
}

// BFBVersions take the place of those that DPF would read from the image.
type BFBVersions struct {
	ATF  string `json:"atf"`
	BSP  string `json:"bsp"`
	DOCA string `json:"doca"`
	UEFI string `json:"uefi"`
}

// BFBStatus is a BFB's status. Its phases include PhaseReady and PhaseError.
type BFBStatus struct {
	Phase      string             `json:"phase,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DPUFlavor is a DPU's firmware and system settings.
//
// +kubebuilder:object:root=true
type DPUFlavor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              runtime.RawExtension `json:"spec"`
}

// DPUFlavorList is a list of DPUFlavors.
//
// +kubebuilder:object:root=true
type DPUFlavorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUFlavor `json:"items"`
}

// DPUSet makes a DPU for each device of the DPUNodes that it selects.
//
// +kubebuilder:object:root=true
type DPUSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUSetSpec `json:"spec"`
}

// SelectsClustersBy says that a set needs a label on the DPUCluster of its DPUs.
func (s *DPUSet) SelectsClustersBy(label string) bool {
	return s.Spec.DPUTemplate.Spec.Cluster.Selector.MatchLabels[label] != ""
}

// DPUSetList is a list of DPUSets.
//
// +kubebuilder:object:root=true
type DPUSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUSet `json:"items"`
}

// DPUSetSpec is a DPUSet's spec.
type DPUSetSpec struct {
	Selectors   `json:",inline"`
	Strategy    Strategy    `json:"strategy"`
	DPUTemplate DPUTemplate `json:"dpuTemplate"`
}

// Selectors pick the DPUs of a set.
type Selectors struct {
	DPUNodeSelector   metav1.LabelSelector `json:"dpuNodeSelector,omitzero"`
	DPUDeviceSelector metav1.LabelSelector `json:"dpuDeviceSelector,omitzero"`
	DPUSelector       map[string]string    `json:"dpuSelector,omitempty"`
}

// Strategy says when a set replaces its DPUs.
type Strategy struct {
	Type string `json:"type"`
}

// DPUTemplate is what a set makes its DPUs from.
type DPUTemplate struct {
	Annotations map[string]string `json:"annotations,omitempty"`
	Spec        DPUTemplateSpec   `json:"spec"`
}

// DPUTemplateSpec is a DPUTemplate's spec.
type DPUTemplateSpec struct {
	BFB        corev1.LocalObjectReference `json:"bfb,omitzero"`
	DPUFlavor  string                      `json:"dpuFlavor"`
	NodeEffect NodeEffect                  `json:"nodeEffect"`
	Cluster    ClusterChoice               `json:"cluster"`
	SecureBoot *bool                       `json:"secureBoot,omitempty"`
}

// ClusterChoice picks the DPUClusters in which a DPU may land, and labels its Node there.
// Whatever the strategy, DPF deletes a DPU whose DPUCluster no longer matches.
type ClusterChoice struct {
	NodeLabels map[string]string    `json:"nodeLabels,omitempty"`
	Selector   metav1.LabelSelector `json:"selector,omitzero"`
}

// NodeEffect has every effect, of which DPF takes exactly one, and none of the options to which it adds defaults.
type NodeEffect struct {
	Hold         *bool             `json:"hold,omitempty"`
	Drain        *bool             `json:"drain,omitempty"`
	NoEffect     *bool             `json:"noEffect,omitempty"`
	Taint        *corev1.Taint     `json:"taint,omitempty"`
	CustomLabel  map[string]string `json:"customLabel,omitempty"`
	CustomAction string            `json:"customAction,omitempty"`
}
