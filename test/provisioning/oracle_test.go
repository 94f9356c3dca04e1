package provisioning

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

// Every other test relies on the stand-in to notice these, so here they are done on purpose.
func TestStandInNoticesWhatWouldHarmAHost(t *testing.T) {
	h := newHost(t, 1)
	h.object.Spec.Reboot = v1alpha1.RebootManual
	h.apply().waitStalled(v1alpha1.ReasonManualRebootNeeded)
	noticed := func(fragment string) {
		t.Helper()
		var violations []provisioner.Violation
		h.waitFor("a violation", func(*v1alpha1.DPUHost) bool {
			violations = dc.DPF.TakeViolations(h.server.Serials...)
			return len(violations) > 0
		})
		assert.Contains(t, fmt.Sprint(violations), fragment)
	}

	h.annotate(v1alpha1.AnnotationRebooted, h.get().Status.Reboot.Request)
	noticed("has not been off")
	h.waitPhases(provisioner.ClusterConfig)
	h.server.Switch(false)
	h.server.Switch(true)
	h.waitFlashed(1)

	h.Patch(h.dpf(0).Device.DeepCopy(), `{"metadata":{"finalizers":null}}`)
	noticed("was stripped")

	status := client.RawPatch(types.MergePatchType, []byte(`{"status":{"bfbVersion":"forged"}}`))
	require.NoError(t, theLab.Client.Status().Patch(h.Ctx, h.dpf(0).DPU.DeepCopy(), status))
	noticed("wrote the status")
	h.Remove(h.object)
	h.waitGone()
	dc.DPF.TakeViolations(h.server.Serials...)
}
