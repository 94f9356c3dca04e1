package provisioning

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// labelledCopies are a person's copies of the profile's objects. Some end like the originals, and some begin like them.
func (p *profile) labelledCopies() (copies []*unstructured.Unstructured) {
	p.T.Helper()
	for _, kind := range []schema.GroupVersionKind{flavorKind, configMapKind, bfbKind} {
		original := &p.made(kind)[0]
		copies = append(copies, p.Copy(original, "a-copy-of-"+original.GetName()), p.Copy(original, original.GetName()+"-backup"))
	}
	return copies
}

func TestPruningLeavesAPersonsLabelledCopiesAlone(t *testing.T) {
	p := newProfile(t).up()
	first := p.get().Status.Published
	old := []*unstructured.Unstructured{p.dpfObject(bfbKind, first.BFB), p.dpfObject(flavorKind, first.Flavor), p.dpfObject(configMapKind, first.BootTemplate)}
	requireUntouched := p.Keep(p.labelledCopies()...)

	p.newImage()
	for _, object := range old {
		p.WaitDeleted(object)
	}
	p.retry()
	p.waitReady()
	requireUntouched()
}

func TestDeletingAProfileLeavesAPersonsLabelledCopiesAlone(t *testing.T) {
	p := newProfile(t).up()
	requireUntouched := p.Keep(p.labelledCopies()...)
	p.Remove(p.object)
	p.waitGone()
	requireUntouched()
}

func TestDeletingAHostLeavesAPersonsLabelledCopyAlone(t *testing.T) {
	t.Parallel()
	for name, finalizers := range map[string][]string{"that is free to go": nil, "that would hold it up": {"example.com/keep"}} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1).withoutReboots().up()
			// DPF allows no second device with one serial number, so this copy is made for another DPU.
			serial := strings.ToUpper(uniqueName("spare"))
			spare := h.Copy(h.dpf(0).Device, strings.ToLower(serial))
			spare.Object["spec"].(map[string]any)["serialNumber"] = serial
			spare.SetFinalizers(finalizers)
			requireUntouched := h.Keep(spare)

			h.request(v1alpha1.AnnotationReprovision)
			h.waitFlashed(2)
			h.Remove(h.object)
			h.waitGone()
			requireUntouched()
		})
	}
}
