package labtest

import (
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// OverwriteState drops the copy of a resource's applied state from status, and leaves text in the annotation. Empty text removes it.
func (f *Fixture) OverwriteState(resource v1alpha1.Resource, text string) {
	f.T.Helper()
	resource = resource.DeepCopyObject().(v1alpha1.Resource)
	// Until the second write the copy in status counts, so the product has nothing to put there. The lock fails if it has put the annotation back.
	f.Eventually(func() error {
		if err := f.Lab.Client.Get(f.Ctx, client.ObjectKeyFromObject(resource), resource); err != nil {
			return err
		}
		before := resource.DeepCopyObject().(client.Object)
		annotations := labels.Merge(resource.GetAnnotations(), labels.Set{v1alpha1.AnnotationApplied: text})
		if text == "" {
			delete(annotations, v1alpha1.AnnotationApplied)
		}
		resource.SetAnnotations(annotations)
		if err := f.Lab.Client.Patch(f.Ctx, resource, client.MergeFrom(before)); err != nil {
			return err
		}
		before = resource.DeepCopyObject().(client.Object)
		resource.GetProgress().Applied = ""
		return f.Lab.Client.Status().Patch(f.Ctx, resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}
