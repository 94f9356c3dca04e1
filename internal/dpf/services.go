package dpf

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(schema.GroupVersion{Group: "svc.dpu.nvidia.com", Version: "v1alpha1"}, meta.RESTScopeNamespace,
		&DPUDeployment{}, &DPUDeploymentList{}, &DPUServiceTemplate{}, &DPUServiceTemplateList{}, &DPUServiceConfiguration{}, &DPUServiceConfigurationList{})
}

// DPUDeployment makes DPUSets, and runs services on their DPUs.
//
// +kubebuilder:object:root=true
type DPUDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUDeploymentSpec `json:"spec"`
	Status            ServiceStatus     `json:"status,omitzero"`
}

// DPUDeploymentList is a list of DPUDeployments.
//
// +kubebuilder:object:root=true
type DPUDeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUDeployment `json:"items"`
}

// DPUDeploymentSpec is a DPUDeployment's spec.
type DPUDeploymentSpec struct {
	DPUs          DeploymentDPUs               `json:"dpus"`
	Services      map[string]DeploymentService `json:"services"`
	ServiceChains ServiceChains                `json:"serviceChains,omitzero"`
}

// DeploymentDPUs says which DPUs a deployment has, and what is flashed.
type DeploymentDPUs struct {
	BFB            string          `json:"bfb"`
	Flavor         string          `json:"flavor"`
	NodeEffect     NodeEffect      `json:"nodeEffect"`
	DPUSetStrategy Strategy        `json:"dpuSetStrategy"`
	DPUSets        []DeploymentSet `json:"dpuSets,omitempty"`
	SecureBoot     *bool           `json:"secureBoot,omitempty"`
}

// DeploymentSet describes one of a deployment's DPUSets.
type DeploymentSet struct {
	Selectors          `json:",inline"`
	NameSuffix         string               `json:"nameSuffix"`
	NodeSelector       metav1.LabelSelector `json:"nodeSelector,omitzero"`
	DPUClusterSelector map[string]string    `json:"dpuClusterSelector,omitempty"`
	DPUAnnotations     map[string]string    `json:"dpuAnnotations,omitempty"`
}

// DeploymentService names the two halves of a service.
type DeploymentService struct {
	ServiceTemplate      string                 `json:"serviceTemplate"`
	ServiceConfiguration string                 `json:"serviceConfiguration"`
	DependsOn            []runtime.RawExtension `json:"dependsOn,omitempty"`
}

// ServiceChains connect services and ports.
type ServiceChains struct {
	Switches []runtime.RawExtension `json:"switches,omitempty"`
}

// DPUServiceTemplate is a service's chart.
//
// +kubebuilder:object:root=true
type DPUServiceTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUServiceTemplateSpec `json:"spec"`
	Status            ServiceStatus          `json:"status,omitzero"`
}

// DPUServiceTemplateList is a list of DPUServiceTemplates.
//
// +kubebuilder:object:root=true
type DPUServiceTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUServiceTemplate `json:"items"`
}

// DPUServiceTemplateSpec is a DPUServiceTemplate's spec.
type DPUServiceTemplateSpec struct {
	DeploymentServiceName string           `json:"deploymentServiceName"`
	HelmChart             HelmChart        `json:"helmChart"`
	Security              *ServiceSecurity `json:"security,omitempty"`
}

// ServiceSecurity says what a service's pods may do.
type ServiceSecurity struct {
	Privileged *bool `json:"privileged,omitempty"`
}

// HelmChart is a chart with its values.
type HelmChart struct {
	Source ChartSource           `json:"source"`
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// ChartSource names one version of a chart.
type ChartSource struct {
	RepoURL string `json:"repoURL"`
	Chart   string `json:"chart"`
	Version string `json:"version"`
}

// DPUServiceConfiguration is a service's settings in one deployment.
//
// +kubebuilder:object:root=true
type DPUServiceConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUServiceConfigurationSpec `json:"spec"`
}

// DPUServiceConfigurationList is a list of DPUServiceConfigurations.
//
// +kubebuilder:object:root=true
type DPUServiceConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUServiceConfiguration `json:"items"`
}

// DPUServiceConfigurationSpec is a DPUServiceConfiguration's spec.
type DPUServiceConfigurationSpec struct {
	DeploymentServiceName string                `json:"deploymentServiceName"`
	ServiceConfiguration  *runtime.RawExtension `json:"serviceConfiguration,omitempty"`
	Interfaces            []ServiceInterface    `json:"interfaces,omitempty"`
}

// ServiceInterface is a network interface of a service.
type ServiceInterface struct {
	Name    string `json:"name"`
	Network string `json:"network"`
}
