package dpf

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(schema.GroupVersion{Group: "operator.dpu.nvidia.com", Version: "v1alpha1"}, meta.RESTScopeNamespace, &DPFOperatorConfig{}, &DPFOperatorConfigList{})
}

// DPFOperatorConfig configures DPF itself.
//
// +kubebuilder:object:root=true
type DPFOperatorConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPFOperatorConfigSpec `json:"spec"`
}

// DPFOperatorConfigList is a list of DPFOperatorConfigs.
//
// +kubebuilder:object:root=true
type DPFOperatorConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPFOperatorConfig `json:"items"`
}

// DPFOperatorConfigSpec is a DPFOperatorConfig's spec.
type DPFOperatorConfigSpec struct {
	ProvisioningController ProvisioningController `json:"provisioningController,omitzero"`
}

// ProvisioningController configures how DPF provisions DPUs.
type ProvisioningController struct {
	EnableDynamicBFCFGTemplates bool `json:"enableDynamicBFCFGTemplates,omitempty"`
}
