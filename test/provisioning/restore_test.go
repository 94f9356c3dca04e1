package provisioning

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// The tests that restore a host restart the product, and so run alone.

func TestAHostThatIsOffIsSwitchedOnThoughItsBackupKnowsOfNoCycle(t *testing.T) {
	h := commonProfile(t).newHost(1).up()
	backup := h.get()
	h.server.Set(func(b *redfish.Behavior) { b.IgnoreOns = math.MaxInt })
	h.request(v1alpha1.AnnotationReprovision)
	h.waitFor("the host to be off", func(now *v1alpha1.DPUHost) bool { return now.Status.Reboot.Stage == v1alpha1.RebootPoweringOn })

	h.restore(backup)
	h.server.Set(func(b *redfish.Behavior) { b.IgnoreOns = 0 })
	h.waitFlashed(2)
	h.requireCycles(2)
}

func TestARestoredHostServesARequestThatWasStillOpen(t *testing.T) {
	h := commonProfile(t).newHost(1).withoutReboots().up()
	backup := h.get()
	backup.Annotations[v1alpha1.AnnotationReprovision] = "open"
	h.restore(backup)
	h.waitFlashed(2)
}

func TestAHostRestoredBeforeItsDPUNodeWaitsForIt(t *testing.T) {
	h := commonProfile(t).newHost(1).withoutReboots().up()
	backup, node := h.get(), h.Backup(h.dpf(0).Node)
	backup.Labels = map[string]string{"velero.io/restore-name": "monday"}
	h.Remove(h.object)
	h.waitGone()

	h.Create(h.Backup(backup))
	h.waitBlocked(v1alpha1.ReasonRestoring, "DPUNode "+node.GetNamespace()+"/"+node.GetName())
	h.retry()
	assert.Nil(t, h.waitStalled(v1alpha1.ReasonDriftDetected).Status.DPUNodeRef, "a retry ends the wait, and registers nothing")
	assert.Equal(t, []int{1}, h.flashes())
}
