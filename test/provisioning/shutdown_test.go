package provisioning

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

func TestAGracefulShutdownComesFirst(t *testing.T) {
	t.Parallel()
	t.Run("and is enough", func(t *testing.T) {
		h := newHost(t, 1)
		h.object.Spec.Timing.GracefulShutdownSeconds = 3600
		h.apply().waitFlashed(1)
		h.requireCycles(1)
		assert.Equal(t, 1, h.server.Stats().Shutdowns)
	})
	t.Run("and is ignored", func(t *testing.T) {
		h := newHost(t, 1)
		h.object.Spec.Timing.GracefulShutdownSeconds = 2
		calls := make(chan string, 100)
		h.server.Set(func(b *redfish.Behavior) { b.IgnoreShutdown = true })
		h.refuse(0, func(call string) bool {
			if call != redfish.Read {
				calls <- call
			}
			return false
		})
		h.apply().waitFlashed(1)
		h.requireCycles(1)
		assert.Equal(t, []string{redfish.GracefulShutdown, redfish.ForceOff}, []string{<-calls, <-calls})
	})
}

// needingAFullCycle is a host whose DPU needs its own BMC reset.
func needingAFullCycle(t *testing.T, policy v1alpha1.FullPowerCyclePolicy, vendor redfish.Vendor) *host {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.RebootMethod = "PowerCycle" })
	h.object.Spec.BMC.FullPowerCycle = policy
	h.server.Set(func(b *redfish.Behavior) { b.Vendor, b.Restart = vendor, 5*time.Second })
	return h
}

func TestAFullCycleIsSentOnceThoughItsReplyIsLost(t *testing.T) {
	h := needingAFullCycle(t, v1alpha1.FullPowerCycleWhenNeeded, redfish.Dell)
	// The BMC stays away until the test has seen that it is waited for.
	h.server.Set(func(b *redfish.Behavior) {
		b.After = func(_ context.Context, call string) bool {
			if call == redfish.FullPowerCycle {
				h.server.Set(func(b *redfish.Behavior) { b.Unreachable = true })
			}
			return call == redfish.FullPowerCycle
		}
	})
	h.apply().waitFor("a missed BMC", func(now *v1alpha1.DPUHost) bool {
		return strings.Contains(now.Annotations[v1alpha1.AnnotationApplied], `"away":true`)
	})
	h.waitBlocked(v1alpha1.ReasonPowerCycling, "come back from the full power cycle")

	h.server.Set(func(b *redfish.Behavior) { b.Unreachable = false })
	h.waitFlashed(1)
	h.requireCycles(1)
	assert.Equal(t, 1, h.server.Stats().FullCycles)
}

func TestAFullCycleWithSessionsAndAPinnedCertificate(t *testing.T) {
	h := needingAFullCycle(t, v1alpha1.FullPowerCycleWhenNeeded, redfish.HPE)
	h.server.Set(func(b *redfish.Behavior) { b.SessionsOnly = true })
	bmc := h.object.Spec.BMC
	bmc.Authentication, bmc.TimeoutSeconds, bmc.CertificateSHA256 = v1alpha1.BMCAuthenticationSession, 30, strings.Repeat("00", 32)
	h.apply().waitStalled(v1alpha1.ReasonBMCUntrusted, h.server.Fingerprint)

	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC.CertificateSHA256 = h.server.Fingerprint })
	h.waitFlashed(1)
	h.requireCycles(1)
	assert.Equal(t, 1, h.server.Stats().FullCycles)
}

func TestNoFullCycleUnlessItIsNeededAndAllowed(t *testing.T) {
	t.Parallel()
	t.Run("not needed", func(t *testing.T) {
		h := needingAFullCycle(t, v1alpha1.FullPowerCycleWhenNeeded, redfish.Standard)
		h.behave(func(b *provisioner.Behavior) { b.RebootMethod = "SystemLevelReset" }).apply().waitFlashed(1)
		assert.Zero(t, h.server.Stats().FullCycles)
	})
	t.Run("not allowed", func(t *testing.T) {
		h := needingAFullCycle(t, "", redfish.Standard).apply()
		h.waitFlashed(1)
		assert.Zero(t, h.server.Stats().FullCycles)
		h.waitFor("a warning", func(*v1alpha1.DPUHost) bool {
			return slices.ContainsFunc(h.events(), func(event corev1.Event) bool { return strings.Contains(event.Message, "set bmc.fullPowerCycle") })
		})
	})
}

func TestABMCThatCannotCycleFullyCallsAPerson(t *testing.T) {
	t.Parallel()
	t.Run("it offers none", func(t *testing.T) {
		h := needingAFullCycle(t, v1alpha1.FullPowerCycleWhenNeeded, "")
		now := h.apply().waitStalled(v1alpha1.ReasonManualRebootNeeded, "full power cycle", "unplug", v1alpha1.AnnotationRebooted)
		h.server.Switch(false)
		h.server.Switch(true)
		h.annotate(v1alpha1.AnnotationRebooted, now.Status.Reboot.Request)
		h.waitFlashed(1)
	})
	t.Run("it refuses", func(t *testing.T) {
		h := needingAFullCycle(t, v1alpha1.FullPowerCycleWhenNeeded, redfish.Lenovo)
		h.object.Spec.Timing.PowerRetrySeconds = 2
		h.refuse(http.StatusBadRequest, func(call string) bool { return call == redfish.FullPowerCycle })
		h.apply().waitStalled(v1alpha1.ReasonManualRebootNeeded, redfish.Excuse, "unplug")
		h.requireCycles(1)

		h.server.Set(func(b *redfish.Behavior) { b.Refuse, b.Restart = nil, 0 })
		h.retry()
		h.waitFlashed(1)
		h.requireCycles(2)
		assert.Equal(t, 1, h.server.Stats().FullCycles)
	})
}
