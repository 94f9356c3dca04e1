// Package v1alpha1 holds the resources of the dpfhcp.io API group, and the
// names of their conditions, reasons, labels and annotations.
//
// +kubebuilder:object:generate=true
// +groupName=dpfhcp.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "dpfhcp.io", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&DPFHCPBridge{}, &DPFHCPBridgeList{},
		&DPUProfile{}, &DPUProfileList{},
		&DPUHost{}, &DPUHostList{},
		&ClusterDNS{}, &ClusterDNSList{}, &DNSParent{}, &DNSParentList{},
		&UpgradePolicy{}, &UpgradePolicyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
