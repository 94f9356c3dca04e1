// Package v1alpha1 holds the DynamicPrefix of the dynamic-prefix.io API group, and the
// names of its conditions, reasons and annotations.
//
// +kubebuilder:object:generate=true
// +groupName=dynamic-prefix.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "dynamic-prefix.io", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &DynamicPrefix{}, &DynamicPrefixList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
