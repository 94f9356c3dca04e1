package provisioning

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// loseState removes both copies of the applied state, and waits until the host has come to rest without them.
func (h *host) loseState() {
	h.T.Helper()
	h.OverwriteState(h.object, "")
	h.waitAtRest()
	h.waitStateBack()
	h.waitAtRest()
}

func TestGitPuttingItsRequestBackCutsNoPower(t *testing.T) {
	h := newHost(t, 1).withoutReboots().up()
	git := h.Plain(h.get()).Annotate(v1alpha1.AnnotationReprovision, "CHG-1")
	git.Apply()
	h.waitFlashed(2)
	h.Plugin(0, "reprovision", h.object.Name, "--yes", pluginTimeout)
	h.waitFlashed(3)

	putBack := func() {
		h.annotate(v1alpha1.AnnotationReprovision, "CHG-1")
		h.requireLeftAlone(3)
		require.Len(t, h.get().Status.Warnings, 1)
	}
	putBack()
	h.loseState()
	putBack()
}

func TestNoApprovalComesBackWithTheLossOfTheState(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	h.object.Spec.Maintenance = v1alpha1.MaintenanceManual
	h.apply().allow(func() {})
	h.waitFlashed(1)

	for flashes, checkpointToo := range []bool{false, true} {
		if checkpointToo {
			h.Patch(h.dpf(0).Node.DeepCopy(), `{"metadata":{"annotations":{"dpfhcp.io/checkpoint":null}}}`)
		}
		h.loseState()
		h.request(v1alpha1.AnnotationReprovision)
		h.waitAtRest()
		require.Equal(t, []int{flashes + 1}, h.flashes())
		h.allow(func() { assert.Nil(t, h.get().Status.DisruptedSince) })
		h.waitFlashed(flashes + 2)
	}
}
