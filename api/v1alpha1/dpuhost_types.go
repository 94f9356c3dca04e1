package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUHost is one server whose DPUs are provisioned through DPF.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=dpfhcp
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters, because it is used as a label value"
// +kubebuilder:printcolumn:name="Profile",type=string,JSONPath=`.spec.profileRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.currentStep`
// +kubebuilder:printcolumn:name="DPUs",type=string,JSONPath=`.status.readyDPUs`,description="DPUs that are Ready"
// +kubebuilder:printcolumn:name="Up-to-date",type=string,JSONPath=`.status.conditions[?(@.type=="UpToDate")].status`
// +kubebuilder:printcolumn:name="Disrupted",type=date,JSONPath=`.status.disruptedSince`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DPUHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the server.
	Spec DPUHostSpec `json:"spec"`

	// Status is how far its DPUs have come, and what the host is waiting for.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status DPUHostStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (h *DPUHost) GetProgress() *Progress { return &h.Status.Progress }

// DPUHostList is a list of hosts.
//
// +kubebuilder:object:root=true
type DPUHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUHost `json:"items"`
}

// DPUHostSpec describes a server.
//
// +kubebuilder:validation:XValidation:rule="self.reboot == 'Manual' || has(self.bmc)",message="bmc is required unless reboot is Manual"
type DPUHostSpec struct {
	// ProfileRef names the DPUProfile, in the host's namespace, that the DPUs get. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="profileRef is immutable"
	ProfileRef LocalObjectReference `json:"profileRef"`

	// BMC is the server's own BMC, through which it is power-cycled. No two hosts may share a system.
	// +optional
	BMC *HostBMC `json:"bmc,omitempty"`

	// DPUs are the server's DPUs. No two hosts may share a serial number or a bmcAddress.
	// A new serial number in the place of an old one replaces that card, and no other is reflashed.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.serialNumber.lowerAscii() == b.serialNumber.lowerAscii()))",message="a serial number is listed twice"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.bmcAddress == b.bmcAddress))",message="two DPUs have the same bmcAddress"
	// +kubebuilder:validation:XValidation:rule="self.size() == oldSelf.size()",message="the number of DPUs is immutable; to add or remove one, delete the DPUHost and apply it again"
	DPUs []HostDPU `json:"dpus"`

	// BMCFactoryResetPolicy says whether DPF, from 26.8, resets each DPU's own BMC when it first meets it.
	// A reset erases the BMC's accounts and network settings, a static address included.
	// +optional
	// +kubebuilder:default=Never
	BMCFactoryResetPolicy BMCFactoryResetPolicy `json:"bmcFactoryResetPolicy,omitempty"`

	// NodeLabels go on the DPUs' Nodes in the hosted cluster, beside the profile's. A change reflashes nothing. They need DPF 26.8.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// DeletionProtection holds a deletion, which then touches nothing, until this is unset or the annotation dpfhcp.io/confirm-delete is the resource's UID.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`

	// Maintenance says who allows the host to be disrupted. With Manual, a person does,
	// each time and before its deletion too, with the annotation dpfhcp.io/allow-maintenance.
	// +optional
	// +kubebuilder:default=Automatic
	Maintenance MaintenancePolicy `json:"maintenance,omitempty"`

	// Reboot says who power-cycles the host when DPF asks. With Manual, a person does,
	// and confirms it with the annotation dpfhcp.io/rebooted.
	// +optional
	// +kubebuilder:default=Redfish
	Reboot RebootMethod `json:"reboot,omitempty"`

	// Paused stops all work on the host but its deletion. A power cycle that has begun is finished first.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Timing holds the pauses that depend on the hardware.
	// +optional
	// +kubebuilder:default={}
	Timing HostTiming `json:"timing,omitzero"`
}

// HostDPU is one DPU of a server.
type HostDPU struct {
	// SerialNumber is the DPU's serial number, as its BMC gives it.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$')",message="serialNumber must be letters, digits and dashes"
	SerialNumber string `json:"serialNumber"`

	// BMCAddress is the IPv4 address of the DPU's own BMC, through which DPF flashes it.
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).family() == 4",message="bmcAddress must be an IPv4 address, because DPF takes no other"
	BMCAddress string `json:"bmcAddress"`
}

// BMCFactoryResetPolicy says when DPF resets a DPU's BMC to its factory defaults.
// +kubebuilder:validation:Enum=Never;OnInitialization
type BMCFactoryResetPolicy string

// The factory reset policies.
const (
	BMCFactoryResetNever            BMCFactoryResetPolicy = "Never"
	BMCFactoryResetOnInitialization BMCFactoryResetPolicy = "OnInitialization"
)

// MaintenancePolicy says who allows a host to be disrupted.
// +kubebuilder:validation:Enum=Automatic;Manual
type MaintenancePolicy string

// The maintenance policies.
const (
	MaintenanceAutomatic MaintenancePolicy = "Automatic"
	MaintenanceManual    MaintenancePolicy = "Manual"
)

// DPUHostStatus is how far a host's DPUs have come, and what it is waiting for.
type DPUHostStatus struct {
	Progress `json:",inline"`

	// DPUNodeRef names the host's DPUNode, while it exists. The DPUDevices and DPUs are in the same namespace.
	// +optional
	DPUNodeRef *ObjectReference `json:"dpuNodeRef,omitempty"`

	// DPUs describes each DPU of the spec.
	// +optional
	// +listType=atomic
	DPUs []HostDPUStatus `json:"dpus,omitempty"`

	// ReadyDPUs counts the DPUs for people, such as 1/2.
	// +optional
	ReadyDPUs string `json:"readyDPUs,omitempty"`

	// DisruptedSince is set from when a disruption was allowed until DPF has finished with every DPU.
	// +optional
	DisruptedSince *metav1.Time `json:"disruptedSince,omitempty"`

	// MaintenanceRequest is set while a disruption waits for a person.
	// The annotation dpfhcp.io/allow-maintenance, set to it, allows that one disruption.
	// +optional
	MaintenanceRequest string `json:"maintenanceRequest,omitempty"`

	// Reboot is the reboot that DPF is asking for, or else the last one.
	// +optional
	Reboot *RebootStatus `json:"reboot,omitempty"`

	// PowerCycles counts the power cycles that have been completed for DPF.
	// +optional
	PowerCycles int32 `json:"powerCycles,omitempty"`

	// LastHandledReprovision echoes the annotation dpfhcp.io/reprovision once it has been acted on.
	// +optional
	LastHandledReprovision string `json:"lastHandledReprovision,omitempty"`

	// LastHandledRollout echoes the annotation dpfhcp.io/rollout-turn once it has been acted on.
	// +optional
	LastHandledRollout string `json:"lastHandledRollout,omitempty"`
}

// HostDPUStatus describes one DPU.
type HostDPUStatus struct {
	// SerialNumber is the one in the spec.
	SerialNumber string `json:"serialNumber"`

	// Name is the name of DPF's DPU object, and of the Node in the hosted cluster.
	Name string `json:"name"`

	// Phase is DPF's phase. It is empty while there is no DPU object, and Deleting while an old one lingers.
	// +optional
	Phase string `json:"phase,omitempty"`

	// Ready says that DPF reports the DPU, and so its Node, as ready.
	Ready bool `json:"ready"`

	// Revision is the revision of the profile that the DPU has or is getting.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Message is what DPF says of a DPU that is not ready.
	// +optional
	Message string `json:"message,omitempty"`
}

// Outdated says whether a DPU has, or is getting, another revision of the profile than the given one.
func (s *DPUHostStatus) Outdated(revision string) bool {
	for _, dpu := range s.DPUs {
		if dpu.Revision != "" && dpu.Revision != revision {
			return true
		}
	}
	return false
}
