package provisioning

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

func TestDeletingAManualHostAsksFirst(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	h.object.Spec.Maintenance = v1alpha1.MaintenanceManual
	h.apply().allow(func() {})
	h.waitFlashed(1)

	h.Plugin(0, "plan", "--delete", "host/"+h.object.Name).Says("allow-maintenance")
	h.Remove(h.object)
	h.allow(func() { assert.Nil(t, h.dpf(0).DPU.GetDeletionTimestamp()) })
	h.waitGone()
}

func TestAForcedDeletionEndsThoughTheHostedClusterIsGone(t *testing.T) {
	h := newHost(t, 2).withoutReboots().up().behave(func(b *provisioner.Behavior) { b.ClusterGone = true })
	name, first, second := h.object.Name, h.dpf(0), h.dpf(1)
	copied := h.Copy(first.Node, "copy-of-"+name)
	copied.Object["spec"] = map[string]any{}
	requireUntouched := h.Keep(copied)
	h.Patch(second.DPU.DeepCopy(), `{"metadata":{"finalizers":["provisioning.dpu.nvidia.com/dpu-protection","example.com/audit"]}}`)

	// The value of an earlier host of this name forces nothing.
	h.annotate(v1alpha1.AnnotationForceDelete, "11111111-2222-3333-4444-555555555555")
	h.Remove(h.object)
	h.waitBlocked(v1alpha1.ReasonDeleting, "DeleteNodeError", v1alpha1.AnnotationForceDelete+"="+string(h.get().UID))
	h.Plugin(2, "force-delete", name).Says("add --yes")
	assert.Empty(t, dc.DPF.TakeViolations(h.server.Serials...))

	h.Plugin(3, "force-delete", name, "--yes", "--timeout=1s").Says("is not gone after 1s")
	h.WaitDeleted(first.DPU.DeepCopy())
	h.waitFor("only another's finalizer to be left", func(*v1alpha1.DPUHost) bool { return len(h.dpf(1).DPU.GetFinalizers()) == 1 })
	h.waitBlocked(v1alpha1.ReasonDeleting, "example.com/audit")
	h.Patch(second.DPU.DeepCopy(), `{"metadata":{"finalizers":null}}`)
	h.waitGone()
	requireUntouched()
	assert.Len(t, dc.DPF.TakeViolations(h.server.Serials...), 2, "DPF's finalizer was lifted from each DPU")
}
