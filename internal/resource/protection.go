package resource

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// DeletionProtection gives the field of that name, and says whether the resource's kind has one.
func DeletionProtection(resource metav1.Object) (on, known bool) {
	switch typed := resource.(type) {
	case *v1alpha1.DPFHCPBridge:
		return typed.Spec.DeletionProtection, true
	case *v1alpha1.DPUProfile:
		return typed.Spec.DeletionProtection, true
	case *v1alpha1.DPUHost:
		return typed.Spec.DeletionProtection, true
	}
	return false, false
}

// Protected says that a resource's deletion is held, or would be. The chart's admission policy has the same rule.
// A confirmation names the UID, so one that comes back with a manifest or a backup lifts nothing.
func Protected(resource metav1.Object) bool {
	on, _ := DeletionProtection(resource)
	confirmed := resource.GetAnnotations()[v1alpha1.AnnotationConfirmDelete]
	return on && (confirmed == "" || confirmed != string(resource.GetUID()))
}

// Leaving says that a resource is being deleted, and that no protection holds that.
func Leaving(resource metav1.Object) bool { return Terminating(resource) && !Protected(resource) }
