package dpf

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(provisioningAPI, meta.RESTScopeNamespace,
		&DPUDevice{}, &DPUDeviceList{}, &DPUNode{}, &DPUNodeList{}, &DPUNodeMaintenance{}, &DPUNodeMaintenanceList{})
}

const (
	// FinalizerPrefix begins the finalizers of DPF's provisioning controllers.
	FinalizerPrefix = "provisioning.dpu.nvidia.com/"
	// AnnotationHold, on a DPUNodeMaintenance, holds the host's DPUs until it is "false".
	AnnotationHold = "provisioning.dpu.nvidia.com/wait-for-external-nodeeffect"
	// AnnotationReboot, on a DPUNode, asks for a power cycle by being there.
	AnnotationReboot = "provisioning.dpu.nvidia.com/dpunode-external-reboot-required"
)

// DPUNode is a server with DPUs.
//
// +kubebuilder:object:root=true
type DPUNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUNodeSpec   `json:"spec"`
	Status            DPUNodeStatus `json:"status,omitzero"`
}

// RebootPowerCycle is the reboot method in which the DPUs' BMCs must lose power too.
const RebootPowerCycle = "PowerCycle"

// DPUNodeStatus is a DPUNode's status.
type DPUNodeStatus struct {
	// RebootMethod is the strongest that the rebooting DPUs ask for. It lingers afterwards, and DPF 26.4 has none.
	RebootMethod string `json:"rebootMethod,omitempty"`
}

// DPUNodeSpec is a DPUNode's spec.
type DPUNodeSpec struct {
	// DPUs names DPUDevices.
	DPUs             []corev1.LocalObjectReference `json:"dpus,omitempty"`
	NodeRebootMethod NodeRebootMethod              `json:"nodeRebootMethod,omitzero"`
}

// NodeRebootMethod has all of DPF's methods, so that a patch to one drops the others.
type NodeRebootMethod struct {
	External  *RebootMethod `json:"external,omitempty"`
	GNOI      *RebootMethod `json:"gNOI,omitempty"`
	HostAgent *RebootMethod `json:"hostAgent,omitempty"`
	Script    *RebootMethod `json:"script,omitempty"`
}

// RebootMethod is chosen by being there.
type RebootMethod struct{}

// AsksForReboot says that DPF wants the server power-cycled. The DPUNode may be nil.
func (n *DPUNode) AsksForReboot() bool {
	return n != nil && metav1.HasAnnotation(n.ObjectMeta, AnnotationReboot)
}

// DPUNodeList is a list of DPUNodes.
//
// +kubebuilder:object:root=true
type DPUNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUNode `json:"items"`
}

// DPUNodeMaintenance exists while DPF wants to disrupt a server.
//
// +kubebuilder:object:root=true
type DPUNodeMaintenance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUNodeMaintenanceSpec   `json:"spec"`
	Status            DPUNodeMaintenanceStatus `json:"status,omitzero"`
}

// DPUNodeMaintenanceStatus is a DPUNodeMaintenance's status.
type DPUNodeMaintenanceStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Queued says that too many hosts are unavailable for DPF to begin with this one. The DPUNodeMaintenance may be nil.
func (m *DPUNodeMaintenance) Queued() bool {
	return m != nil && failsFor(m.Status.Conditions, "NodeEffectApplied", "Pending")
}

// DPUNodeMaintenanceSpec is a DPUNodeMaintenance's spec.
type DPUNodeMaintenanceSpec struct {
	DPUNodeName string `json:"dpuNodeName,omitempty"`
}

// Holds says that DPF waits for the hold to be released. The DPUNodeMaintenance may be nil.
func (m *DPUNodeMaintenance) Holds() bool {
	return m != nil && m.DeletionTimestamp == nil && m.Annotations[AnnotationHold] != "false"
}

// DPUNodeMaintenanceList is a list of DPUNodeMaintenances.
//
// +kubebuilder:object:root=true
type DPUNodeMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUNodeMaintenance `json:"items"`
}
