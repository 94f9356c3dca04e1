// Package dpf has DPF's objects, with only the fields that we use: its Go module is not published.
// They are only ever patched, so the other fields survive.
//
// +kubebuilder:object:generate=true
package dpf

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var provisioningAPI = schema.GroupVersion{Group: "provisioning.dpu.nvidia.com", Version: "v1alpha1"}

func init() {
	resource.Register(provisioningAPI, meta.RESTScopeNamespace, &DPUCluster{}, &DPUClusterList{}, &DPU{}, &DPUList{})
}

// DPU phases that matter to a bridge. DPF has many more, and adds to them.
const (
	PhaseClusterConfig = "DPU Cluster Config"
	PhaseReady         = "Ready"
)

// KubeconfigKeys are the Secret keys under which the releases of DPF look for a kubeconfig.
var KubeconfigKeys = []string{"super-admin.conf", "admin.conf"}

// HoldsDPUs says whether DPF has found a DPU in a management Node.
func HoldsDPUs(node metav1.Object) bool {
	value, labelled := node.GetLabels()["feature.node.kubernetes.io/dpu-enabled"]
	return labelled && value != "false"
}

// DPUCluster is a cluster that DPUs join.
//
// +kubebuilder:object:root=true
type DPUCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUClusterSpec   `json:"spec"`
	Status            DPUClusterStatus `json:"status,omitzero"`
}

// DPUClusterSpec is a DPUCluster's spec.
type DPUClusterSpec struct {
	Type string `json:"type,omitempty"`
	// Kubeconfig names a Secret in the DPUCluster's namespace.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	MaxNodes   *int32 `json:"maxNodes,omitempty"`
}

// DPUClusterStatus is a DPUCluster's status.
type DPUClusterStatus struct {
	Phase string `json:"phase,omitempty"`
}

// DPUClusterList is a list of DPUClusters.
//
// +kubebuilder:object:root=true
type DPUClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUCluster `json:"items"`
}

// DPU is one card. Its Node in the hosted cluster has the same name.
//
// +kubebuilder:object:root=true
type DPU struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DPUSpec   `json:"spec"`
	Status            DPUStatus `json:"status,omitzero"`
}

// Capacity is how many DPUs the cluster takes.
func (c *DPUCluster) Capacity() int32 {
	if c.Spec.MaxNodes == nil {
		return 1000 // DPF's default, and its limit.
	}
	return *c.Spec.MaxNodes
}

// DPUSpec is a DPU's spec.
type DPUSpec struct {
	// Cluster is the DPUCluster that DPF has chosen, empty until then.
	Cluster      ClusterRef `json:"cluster,omitzero"`
	DPUNodeName  string     `json:"dpuNodeName,omitempty"`
	SerialNumber string     `json:"serialNumber,omitempty"`
	BFB          string     `json:"bfb,omitempty"`
	DPUFlavor    string     `json:"dpuFlavor,omitempty"`
}

// ClusterRef names a DPUCluster.
type ClusterRef struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// DPUStatus is a DPU's status.
type DPUStatus struct {
	Phase      string             `json:"phase,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// PostProvisioningNodeEffect says that the DPU is past provisioning, whatever its phase: DPF is applying a later change.
	PostProvisioningNodeEffect bool `json:"postProvisioningNodeEffect,omitempty"`
}

// DPUList is a list of DPUs.
//
// +kubebuilder:object:root=true
type DPUList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPU `json:"items"`
}

// DPUView is what the CSR policy knows of a DPU.
//
// +kubebuilder:object:generate=false
type DPUView struct {
	Namespace, Name string
	UID             types.UID
	Created         time.Time
	Deleting        bool
	Cluster         types.NamespacedName
	Phase           string
}

// View gives what the CSR policy knows of the DPU.
func (d *DPU) View() DPUView {
	return DPUView{
		Namespace: d.Namespace, Name: d.Name, UID: d.UID, Created: d.CreationTimestamp.Time,
		Deleting: d.DeletionTimestamp != nil, Cluster: types.NamespacedName(d.Spec.Cluster), Phase: d.Status.Phase,
	}
}
