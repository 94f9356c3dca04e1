package dpf

import (
	"cmp"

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
	// DeploymentMode is zero-trust or host-trusted. It came with DPF 26.8.
	DeploymentMode         string                 `json:"deploymentMode,omitempty"`
	ProvisioningController ProvisioningController `json:"provisioningController,omitzero"`
	Networking             Networking             `json:"networking,omitzero"`
	Overrides              Overrides              `json:"overrides,omitzero"`
}

// ProvisioningController configures how DPF provisions DPUs.
type ProvisioningController struct {
	EnableDynamicBFCFGTemplates bool             `json:"enableDynamicBFCFGTemplates,omitempty"`
	InstallInterface            InstallInterface `json:"installInterface,omitzero"`
}

// InstallInterface says how an image gets to a DPU. Unless it is by Redfish, the host's agent takes it there.
type InstallInterface struct {
	InstallViaRedfish *InstallViaRedfish `json:"installViaRedfish,omitempty"`
}

// InstallViaRedfish has the DPU's own BMC fetch the image.
type InstallViaRedfish struct{}

// Networking holds the MTUs of the management network and of the DPUs' ports.
type Networking struct {
	ControlPlaneMTU int `json:"controlPlaneMTU,omitempty"`
	HighSpeedMTU    int `json:"highSpeedMTU,omitempty"`
}

// Overrides say where a DPU's agent finds the management cluster in zero-trust mode.
type Overrides struct {
	KubernetesAPIServerVIP  string `json:"kubernetesAPIServerVIP,omitempty"`
	KubernetesAPIServerPort int    `json:"kubernetesAPIServerPort,omitempty"`
}

// DefaultMTU is DPF's default for every MTU.
const DefaultMTU = 1500

// Settings are what a DPFOperatorConfig means for a DPU's boot.
type Settings struct {
	// ZeroTrust is false in trusted-host mode.
	ZeroTrust                     bool
	ControlPlaneMTU, HighSpeedMTU int
}

// Settings gives the mode and the MTUs, with DPF's defaults. Before 26.8, only the install interface tells the mode.
func (c *DPFOperatorConfig) Settings() Settings {
	spec := c.Spec
	zeroTrust := spec.ProvisioningController.InstallInterface.InstallViaRedfish != nil
	if spec.DeploymentMode != "" {
		zeroTrust = spec.DeploymentMode == "zero-trust"
	}
	return Settings{
		ZeroTrust: zeroTrust, ControlPlaneMTU: cmp.Or(spec.Networking.ControlPlaneMTU, DefaultMTU), HighSpeedMTU: cmp.Or(spec.Networking.HighSpeedMTU, DefaultMTU),
	}
}

// Faults lists the settings without which no DPU boots a template of ours, each as what is to be done.
func (c *DPFOperatorConfig) Faults() (faults []string) {
	if !c.Spec.ProvisioningController.EnableDynamicBFCFGTemplates {
		faults = append(faults, "set spec.provisioningController.enableDynamicBFCFGTemplates to true, or DPF ignores the boot template and flashes DPUs that never join")
	}
	if api := c.Spec.Overrides; c.Settings().ZeroTrust && (api.KubernetesAPIServerVIP == "" || api.KubernetesAPIServerPort == 0) {
		faults = append(faults, "set spec.overrides.kubernetesAPIServerVIP and kubernetesAPIServerPort, or in zero-trust mode no DPU's agent finds this cluster")
	}
	return faults
}
