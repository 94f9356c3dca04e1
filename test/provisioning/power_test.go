package provisioning

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

func TestOneCycleServesAllOfAHostsDPUs(t *testing.T) {
	h := newHost(t, 3).stopAt(provisioner.Installing, 2).apply()
	waiting := h.waitPhases(provisioner.Rebooting, provisioner.Rebooting, provisioner.Installing)
	assert.NotNil(t, waiting.Status.DisruptedSince)
	h.requireCycles(0)

	ready := h.stopAt("").waitFlashed(1, 1, 1)
	h.requireCycles(1)
	assert.Nil(t, ready.Status.DisruptedSince)
	assert.Equal(t, "3/3", ready.Status.ReadyDPUs)
	assert.EqualValues(t, 1, ready.Status.PowerCycles)
}

func TestEachRequestGetsItsOwnCycle(t *testing.T) {
	t.Parallel()
	for _, requests := range []int{0, 2} {
		t.Run(strconv.Itoa(requests), func(t *testing.T) {
			h := newHost(t, 2).behave(func(b *provisioner.Behavior) { b.NoReboot, b.ExtraReboots = requests == 0, requests-1 })
			h.apply().waitFlashed(1, 1)
			require.Equal(t, requests, dc.DPF.RebootRequests(h.server.Serials[0]))
			h.requireCycles(requests)
		})
	}
}

// DPF would count the acknowledgement for the latecomer too.
func TestDPUThatAsksAfterThePowerCameBackGetsAnotherCycle(t *testing.T) {
	h := newHost(t, 2).stopAt(provisioner.NodeEffect, 1)
	h.duringFirst(redfish.On, func() {
		h.waitPowerOn()
		h.stopAt("")
		h.waitFor("the second DPU's request", func(*v1alpha1.DPUHost) bool { return dc.DPF.RebootRequests(h.server.Serials[1]) == 1 })
	})
	h.waitFlashed(1, 1)
	h.requireCycles(2)
}

func TestNoCycleUntilEveryWaitingDPUIsMarked(t *testing.T) {
	h := newHost(t, 2).behave(func(b *provisioner.Behavior) { b.Unmarked = true }, 1).apply()
	h.waitFor("DPF's request", func(*v1alpha1.DPUHost) bool { return dc.DPF.RebootRequests(h.server.Serials[0]) == 1 })
	h.retry()
	h.waitPhases(provisioner.Rebooting, provisioner.Rebooting)
	h.requireCycles(0)

	h.behave(func(b *provisioner.Behavior) { b.Unmarked = false }).waitFlashed(1, 1)
	h.requireCycles(1)
}

func TestAwkwardBMCStillGetsOneCycle(t *testing.T) {
	t.Parallel()
	// once loses the first of each command.
	once := func() redfish.Hook {
		var seen sync.Map
		return func(_ context.Context, call string) bool {
			_, again := seen.LoadOrStore(call, true)
			return call != redfish.Read && !again
		}
	}
	for name, spoil := range map[string]func(*redfish.Behavior){
		"state lags behind the pause": func(b *redfish.Behavior) { b.Lag, b.Settle = 2*time.Second, 900*time.Millisecond },
		"state lags behind the retry": func(b *redfish.Behavior) { b.Lag = 4 * time.Second },
		"first On is ignored":         func(b *redfish.Behavior) { b.IgnoreOns = 1 },
		"commands are lost":           func(b *redfish.Behavior) { b.Before = once() },
		"replies are lost":            func(b *redfish.Behavior) { b.After = once() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 2)
			h.server.Set(spoil)
			h.apply().waitFlashed(1, 1)
			h.requireCycles(1)
		})
	}
}

func TestStageIsSavedBeforeEachPowerCommand(t *testing.T) {
	t.Parallel()
	for command, stage := range map[string]v1alpha1.RebootStage{redfish.ForceOff: v1alpha1.RebootPoweringOff, redfish.On: v1alpha1.RebootPoweringOn} {
		t.Run(command, func(t *testing.T) {
			h := newHost(t, 1)
			h.duringFirst(command, func() { assert.Contains(t, h.get().Annotations[v1alpha1.AnnotationApplied], stage) })
			h.waitFlashed(1)
		})
	}
}

func TestThePauseWhileOffIsKeptByATimer(t *testing.T) {
	const pause = 15 * time.Second
	h := newHost(t, 1)
	h.object.Spec.Timing.PowerOffSeconds = int32(pause.Seconds())
	var first sync.Map
	h.server.Set(func(b *redfish.Behavior) {
		b.Before = func(_ context.Context, call string) bool {
			first.LoadOrStore(call, time.Now())
			return false
		}
	})
	ready := h.apply().waitFlashed(1)
	h.requireCycles(1)
	off, _ := first.Load(redfish.ForceOff)
	on, _ := first.Load(redfish.On)
	assert.GreaterOrEqual(t, on.(time.Time).Sub(off.(time.Time)), pause)

	var timers []time.Duration
	for _, event := range h.History(ready.Status.Workflow.ID) {
		if timer := event.GetTimerStartedEventAttributes(); timer != nil && strings.Contains(string(event.GetUserMetadata().GetSummary().GetData()), "is switched on at") {
			timers = append(timers, timer.GetStartToFireTimeout().AsDuration())
		}
	}
	require.NotEmpty(t, timers, "the workflow waits, and no activity")
	assert.LessOrEqual(t, slices.Max(timers), pause, "a timer ends with the pause")
}

func TestHostThatIsOffAlreadyIsOnlySwitchedOn(t *testing.T) {
	h := newHost(t, 1)
	h.server.Switch(false)
	h.apply().waitFlashed(1)
	h.requireCycles(1)
}

func TestEndlessRequestsAreCapped(t *testing.T) {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 5 })
	h.apply()
	for done := range int32(5) {
		h.waitFor("the next cycle", func(now *v1alpha1.DPUHost) bool { return now.Status.PowerCycles > done })
	}
	h.waitStalled(v1alpha1.ReasonRebootLimitReached)
	h.requireCycles(5)

	h.retry()
	h.waitFlashed(1)
	h.requireCycles(6)
}

func TestNoHostIsLeftOff(t *testing.T) {
	t.Parallel()
	t.Run("abort", func(t *testing.T) {
		h := newHost(t, 1)
		h.duringFirst(redfish.ForceOff, func() { h.request(v1alpha1.AnnotationAbort) })
		h.waitFor("the abort's echo", func(now *v1alpha1.DPUHost) bool { return now.Status.LastHandledAbort != "" })
		h.waitPowerOn()
		h.retry()
		h.waitFlashed(1)
		h.requireCycles(1)
	})
	t.Run("pause", func(t *testing.T) {
		h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 1 })
		h.duringFirst(redfish.ForceOff, func() { h.pause(true) })
		h.waitPowerOn()
		h.waitPaused()
		h.requireCycles(1)
		h.pause(false)
		h.waitFlashed(1)
		h.requireCycles(2)
	})
	t.Run("deletion, of the credentials too", func(t *testing.T) {
		h := newHost(t, 1)
		secret := h.useOwnSecret(datacenter.HostPassword)
		h.duringFirst(redfish.ForceOff, func() { h.Remove(secret, h.object) })
		h.waitGone()
		h.requireCycles(1)
	})
	t.Run("deletion while the state lags behind the retry", func(t *testing.T) {
		h := newHost(t, 1)
		h.server.Set(func(b *redfish.Behavior) { b.Lag = 5 * time.Second })
		h.duringFirst(redfish.ForceOff, func() { h.Remove(h.object) })
		h.waitGone()
		h.requireCycles(1)
	})
	t.Run("a spoilt CA", func(t *testing.T) {
		h := newHost(t, 1)
		other, err := lab.NewAuthority("other")
		require.NoError(t, err)
		h.duringFirst(redfish.ForceOff, func() { h.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC.CABundle = string(other.PEM()) }) })
		h.waitStalled(v1alpha1.ReasonBMCUntrusted)
		h.waitPowerOn()
		h.requireCycles(1)
	})
	t.Run("deletion while the BMC is away", func(t *testing.T) {
		h := newHost(t, 1)
		h.duringFirst(redfish.ForceOff, func() {
			h.server.Set(func(b *redfish.Behavior) { b.Unreachable = true })
			h.Remove(h.object)
		})
		h.waitBlocked(v1alpha1.ReasonBMCUnreachable, h.server.Address)
		h.server.Set(func(b *redfish.Behavior) { b.Unreachable = false })
		h.waitGone()
		h.requireCycles(1)
	})
	t.Run("reprovision", func(t *testing.T) {
		h := newHost(t, 1)
		h.duringFirst(redfish.ForceOff, func() { h.request(v1alpha1.AnnotationReprovision) })
		h.waitFlashed(2)
		h.requireCycles(2)
	})
}

func TestAHostThatIsReplacedInACycleGetsNoSecondOne(t *testing.T) {
	t.Parallel()
	for _, stage := range []v1alpha1.RebootStage{v1alpha1.RebootOff, v1alpha1.RebootPoweringOn} {
		t.Run(string(stage), func(t *testing.T) {
			h := newHost(t, 1)
			h.object.Spec.Timing.PowerOffSeconds = 3
			h.server.Set(func(b *redfish.Behavior) { b.Lag = 2 * time.Second })
			h.apply().waitFor("the stage", func(now *v1alpha1.DPUHost) bool {
				return now.Status.PowerCycles > 0 || now.Status.Reboot != nil && now.Status.Reboot.Stage == stage
			})
			// This is what kubectl replace leaves.
			h.Patch(h.get(), `{"metadata":{"annotations":null,"finalizers":null}}`)
			h.waitFlashed(1)
			h.requireCycles(1)
		})
	}
}

func (h *host) pause(paused bool) {
	h.T.Helper()
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.Paused = paused })
}

func (h *host) waitPaused() {
	h.T.Helper()
	h.waitFor("the pause", func(now *v1alpha1.DPUHost) bool { return now.Status.Phase == v1alpha1.PhasePaused })
}

func TestManualRebootIsConfirmedForOneRequestOnly(t *testing.T) {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 1 })
	h.object.Spec.Reboot, h.object.Spec.BMC = v1alpha1.RebootManual, nil
	h.apply()
	served := ""
	for range 2 {
		h.waitFor("a new request", func(now *v1alpha1.DPUHost) bool {
			return now.Status.Reboot != nil && now.Status.Reboot.Request != served
		})
		served = h.get().Status.Reboot.Request
		h.waitStalled(v1alpha1.ReasonManualRebootNeeded, v1alpha1.AnnotationRebooted, served)
		h.server.Switch(false)
		h.server.Switch(true)
		h.annotate(v1alpha1.AnnotationRebooted, served)
	}
	h.waitFlashed(1)
	assert.Zero(t, h.server.Stats().Requests)
}
