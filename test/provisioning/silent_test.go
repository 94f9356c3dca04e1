package provisioning

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// remoteWorkers is how many steps of the remote queue run at once.
const remoteWorkers = 64

// queues gives the task queue of each activity in a workflow's history.
func (s site) queues(workflow string) map[string]string {
	queues := map[string]string{}
	for _, event := range s.History(workflow) {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			queues[scheduled.GetActivityType().GetName()] = scheduled.GetTaskQueue().GetName()
		}
	}
	return queues
}

// This test fills the remote queue, so it runs alone.
func TestSilentBMCsHoldUpNeitherSwitchingOnNorACSR(t *testing.T) {
	p := commonProfile(t)
	off := p.newHost(1)
	off.server.Set(func(b *redfish.Behavior) { b.IgnoreOns = math.MaxInt })
	off.apply().waitFor("the power to be cut", func(*v1alpha1.DPUHost) bool { return off.server.Stats().Power == redfish.Off })

	silent := make([]*host, remoteWorkers+2)
	for i := range silent {
		silent[i] = p.newHost(1)
		silent[i].server.Set(func(b *redfish.Behavior) { b.Silent = true })
		silent[i].apply()
	}
	t.Cleanup(func() {
		for _, h := range silent {
			h.Remove(h.object)
		}
	})
	for _, h := range silent {
		h.waitFor("a call to its BMC", func(*v1alpha1.DPUHost) bool { return h.server.Stats().Requests > 0 })
	}

	// The DPU's Node joins only once its CSRs are approved.
	off.server.Set(func(b *redfish.Behavior) { b.IgnoreOns = 0 })
	off.waitFlashed(1)
	off.requireCycles(1)

	// A call to a silent BMC ends in time too, so only the queues show that nothing waited for one.
	own := off.queues(off.workflow)
	remote := own["CheckBMC"]
	require.NotEmpty(t, remote)
	assert.Equal(t, remote, own["RecordRebootRequest"])
	approval := p.queues(p.Get().Status.Workflow.ID + "/csr")
	require.NotEmpty(t, approval)
	for activity, queue := range approval {
		assert.NotEqual(t, remote, queue, activity)
	}
	for _, activity := range []string{"ObserveHost", "PowerOff", "PowerOn", "AcknowledgeReboot"} {
		require.Contains(t, own, activity)
		assert.NotEqual(t, remote, own[activity], activity)
	}
}
