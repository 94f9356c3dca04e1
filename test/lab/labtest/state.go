package labtest

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// OverwriteState drops the copy of a resource's applied state from status, and leaves text in the annotation. Empty text removes it.
func (f *Fixture) OverwriteState(resource v1alpha1.Resource, text string) {
	f.T.Helper()
	resource = resource.DeepCopyObject().(v1alpha1.Resource)
	// The lock fails if the product has put the copy back in between.
	f.Eventually(func() error {
		if err := f.Lab.Client.Status().Patch(f.Ctx, resource, client.RawPatch(types.MergePatchType, []byte(`{"status":{"applied":null}}`))); err != nil {
			return err
		}
		before := resource.DeepCopyObject().(client.Object)
		if resource.GetAnnotations()[v1alpha1.AnnotationApplied] = text; text == "" {
			delete(resource.GetAnnotations(), v1alpha1.AnnotationApplied)
		}
		return f.Lab.Client.Patch(f.Ctx, resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}
