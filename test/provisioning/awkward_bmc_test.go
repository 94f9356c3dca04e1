package provisioning

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// refuse has the BMC turn down the calls for which when holds.
func (h *host) refuse(code int, when func(call string) bool) *host {
	h.server.Set(func(b *redfish.Behavior) {
		b.Refuse = func(call string) int {
			if when(call) {
				return code
			}
			return 0
		}
	})
	return h
}

func TestAStrayRefusalLeavesNoHostOff(t *testing.T) {
	t.Parallel()
	for stray, code := range map[string]int{redfish.Read: http.StatusUnauthorized, redfish.On: http.StatusForbidden} {
		t.Run(fmt.Sprint(code, " for ", stray), func(t *testing.T) {
			h := newHost(t, 1)
			var refused atomic.Bool
			h.refuse(code, func(call string) bool {
				return call == stray && !h.server.Stats().Powered && refused.CompareAndSwap(false, true)
			})
			h.apply().waitFlashed(1)
			h.requireCycles(1)
			assert.True(t, refused.Load())
		})
	}
}

func TestOnWaitsForNoCleanRead(t *testing.T) {
	h := newHost(t, 1)
	var seenOff atomic.Bool
	h.refuse(http.StatusInternalServerError, func(call string) bool {
		stats := h.server.Stats()
		return call == redfish.Read && !stats.Powered && stats.Power == redfish.Off && seenOff.Swap(true)
	})
	h.server.Set(func(b *redfish.Behavior) { b.Lag = 0 })
	h.apply().waitFlashed(1)
	h.requireCycles(1)
}

func TestAHostThatWasNeverSeenOffIsSwitchedOnAndDPFIsNotTold(t *testing.T) {
	h := newHost(t, 1)
	// With a lag, a read just after the On would still show the host off.
	h.server.Set(func(b *redfish.Behavior) { b.Lag = 0 })
	h.refuse(http.StatusInternalServerError, func(call string) bool { return call == redfish.Read && !h.server.Stats().Powered })
	now := h.apply().waitStalled(v1alpha1.ReasonManualRebootNeeded, "not known to have been off", v1alpha1.AnnotationRebooted)
	h.requireCycles(1)

	h.annotate(v1alpha1.AnnotationRebooted, now.Status.Reboot.Request)
	h.waitFlashed(1)
	h.requireCycles(1)
}

// The BMC is slow only while the host is off, to keep the test short.
func TestASlowBMCSwitchesOn(t *testing.T) {
	h := newHost(t, 1)
	var slow sync.Once
	h.refuse(0, func(call string) bool {
		if call == redfish.ForceOff {
			slow.Do(func() { h.server.Set(func(b *redfish.Behavior) { b.Delay = 7 * time.Second }) })
		}
		if call == redfish.On {
			h.server.Set(func(b *redfish.Behavior) { b.Delay = 0 })
		}
		return false
	})
	h.apply().waitFlashed(1)
	h.requireCycles(1)
}

// The three requests of one attempt outlast both the usual timeout and the heartbeat's.
func TestASlowerBMCIsGivenTheTimeThatIsSet(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	h.object.Spec.BMC.TimeoutSeconds = 60
	h.server.Set(func(b *redfish.Behavior) { b.Delay = 11 * time.Second })
	h.apply().waitFlashed(1)
}

func TestABMCWithRecentPropertiesAndRedirects(t *testing.T) {
	h := newHost(t, 1)
	h.server.Set(func(b *redfish.Behavior) { b.Recent, b.Slashes = true, true })
	h.apply().waitFlashed(1)
	h.requireCycles(1)
}

func TestARefusedCommandIsToldInTheBMCsWords(t *testing.T) {
	h := newHost(t, 1)
	h.object.Spec.Timing.PowerRetrySeconds = 1
	h.refuse(http.StatusBadRequest, func(call string) bool { return call == redfish.ForceOff })
	h.apply().waitStalled(v1alpha1.ReasonPowerCommandIgnored, redfish.Excuse)

	h.refuse(0, func(string) bool { return false }).retry()
	h.waitFlashed(1)
	h.requireCycles(1)
}

func TestRetriesCannotLockTheAccount(t *testing.T) {
	h := newHost(t, 1)
	h.useOwnSecret(wrongPassword)
	h.apply().waitStalled(v1alpha1.ReasonBMCLoginRejected)
	for range redfish.LockAfter {
		h.retry()
		h.waitStalled(v1alpha1.ReasonBMCLoginRejected)
	}
	h.waitStalled(v1alpha1.ReasonBMCLoginRejected, "is tried again at")
	assert.Equal(t, 1, h.server.Stats().FailedLogins)
}
