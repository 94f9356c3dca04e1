package dpf

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUDevice tells DPF of a card and its BMC.
//
// +kubebuilder:object:root=true
type DPUDevice struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUDeviceSpec   `json:"spec"`
	Status            DPUDeviceStatus `json:"status,omitzero"`
}

// DPUDeviceSpec is a DPUDevice's spec.
type DPUDeviceSpec struct {
	// SerialNumber is immutable, and must be the BMC's, case and all.
	SerialNumber string `json:"serialNumber"`
	BMCIP        string `json:"bmcIp,omitempty"`
	// BMCFactoryResetPolicy and Cluster came with DPF 26.8, whose default for the policy is a reset.
	BMCFactoryResetPolicy string       `json:"bmcFactoryResetPolicy,omitempty"`
	Cluster               NodeMetadata `json:"cluster,omitzero"`
}

// NodeMetadata goes on a DPU's Node. It has both of DPF's fields, so that emptying one does not drop the other.
type NodeMetadata struct {
	NodeLabels      map[string]string `json:"nodeLabels,omitempty"`
	NodeAnnotations map[string]string `json:"nodeAnnotations,omitempty"`
}

// DPUDeviceStatus is a DPUDevice's status.
type DPUDeviceStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DPUDeviceList is a list of DPUDevices.
//
// +kubebuilder:object:root=true
type DPUDeviceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUDevice `json:"items"`
}

// current leaves out what DPF said of an earlier spec.
func (d *DPUDevice) current() []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(d.Status.Conditions), func(c metav1.Condition) bool {
		return c.ObservedGeneration != 0 && c.ObservedGeneration < d.Generation
	})
}

// Discovered says that DPF has, at some time, found the card behind its BMC.
func (d *DPUDevice) Discovered() bool {
	return meta.IsStatusConditionTrue(d.Status.Conditions, "Discovered")
}

// Ready says that DPF can use the card's BMC. DPF leaves its Ready condition True when a later login fails.
func (d *DPUDevice) Ready() bool {
	current := d.current()
	return meta.IsStatusConditionTrue(current, "Ready") && !meta.IsStatusConditionFalse(current, "BMCCredentialsReady")
}

// Problem is what DPF says of the first thing that it could not do to the card, or "".
func (d *DPUDevice) Problem() string {
	current := d.current()
	for _, kind := range []string{"NodeAttached", "BMCFactoryResetReady", "BMCCredentialsReady", "Initialized", "Discovered"} {
		if failed := meta.FindStatusCondition(current, kind); failed != nil && failed.Status == metav1.ConditionFalse {
			return NewestProblem([]metav1.Condition{*failed})
		}
	}
	return NewestProblem(current)
}

// MayBeReset says that DPF has a factory reset policy for the card, and has yet to act on it.
func (d *DPUDevice) MayBeReset() bool {
	return d.Spec.BMCFactoryResetPolicy != "" && !d.Discovered() && !meta.IsStatusConditionTrue(d.Status.Conditions, "BMCFactoryResetReady")
}
