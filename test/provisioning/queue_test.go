package provisioning

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

func (h *host) waitQueued(fragments ...string) {
	h.T.Helper()
	now := h.waitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonQueued, fragments...)
	assert.True(h.T, meta.IsStatusConditionFalse(now.Status.Conditions, v1alpha1.ConditionStalled))
}

// waitInstalling waits until each host is queued or has a DPU that is stopped in its install, and checks how many have.
func (p *profile) waitInstalling(hosts []*host, want int) (installing, queued []*host) {
	p.T.Helper()
	p.waitFor(fmt.Sprint(want, " hosts to install"), func(*v1alpha1.DPUProfile) bool {
		installing, queued = nil, nil
		for _, h := range hosts {
			now := h.get().Status
			if ready := meta.FindStatusCondition(now.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == v1alpha1.ReasonQueued && h.dpf(0).DPU == nil {
				queued = append(queued, h)
			} else if len(now.DPUs) > 0 && now.DPUs[0].Phase == provisioner.Installing {
				installing = append(installing, h)
			}
		}
		return len(installing) >= want && len(installing)+len(queued) == len(hosts)
	})
	require.Len(p.T, installing, want)
	return installing, queued
}

func TestHostsThatAreMadeAtOnceInstallAFewAtATime(t *testing.T) {
	p := newProfile(t)
	p.object.Spec.Rollout.MaxInstalling = 2
	// Neither of these may take a place.
	unapproved, lockedOut := p.newHost(1).withoutReboots(), p.newHost(1).behave(func(b *provisioner.Behavior) { b.OtherPassword = true })
	unapproved.object.Spec.Maintenance = v1alpha1.MaintenanceManual
	unapproved.apply()
	lockedOut.apply()
	var hosts []*host
	for range 5 {
		hosts = append(hosts, p.newHost(1).withoutReboots().stopAt(provisioner.Installing).apply())
	}
	p.apply()
	unapproved.waitStalled(v1alpha1.ReasonMaintenanceApprovalNeeded)
	lockedOut.waitStalled(v1alpha1.ReasonDPUDeviceNotReady)

	installing, queued := p.waitInstalling(hosts, 2)
	for _, h := range queued {
		h.waitQueued("rollout.maxInstalling", installing[0].key().String(), installing[1].key().String())
		assert.Nil(t, h.get().Status.DisruptedSince)
		// There is nothing to reflash yet.
		h.request(v1alpha1.AnnotationReprovision)
	}

	installing[0].stopAt("").waitFlashed(1)
	hosts = slices.DeleteFunc(hosts, func(h *host) bool { return h == installing[0] })
	p.waitInstalling(hosts, 2)
	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Rollout.MaxInstalling = 3 })
	p.waitInstalling(hosts, 3)
	for _, h := range hosts {
		h.stopAt("")
	}
	for _, h := range hosts {
		h.waitFlashed(1)
	}
	unapproved.allow(func() { assert.Nil(t, unapproved.dpf(0).DPU) })
	unapproved.waitFlashed(1)
}
