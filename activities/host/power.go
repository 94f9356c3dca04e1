package host

import (
	"context"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// recordRebootRequest is the last point at which an abort, a pause or a deletion stops a power cycle for certain.
func (s *scope) recordRebootRequest(ctx context.Context) (step.Result, error) {
	request, _ := s.RebootReady()
	if !s.Permitted() {
		return s.askPermission("for the power cycle that DPF asks for"), nil
	}
	if last := s.State.Reboot; last.Unserved != "" && last.ID() == request.ID() {
		return s.askForReboot(request, last.Unserved+" Retry this host for another cycle, or do it yourself. "), nil
	}
	if cycles := s.State.Disruption.Cycles; cycles >= host.MaxCycles {
		return step.Blocked(v1alpha1.ReasonRebootLimitReached,
			"DPF asks for another power cycle after %d that did not help, as it does when a DPU fails to change its mode. Check %s and its DPUs, then retry this host.%s",
			cycles, s.NodeItem().Want, s.lacksFullCycle()), nil
	}
	t, err := s.openOwnSystem(ctx)
	defer t.close(ctx)
	if err == nil && s.AllowsFullCycle() {
		err = s.findFullCycle(ctx, t)
	}
	if err != nil {
		return s.heldAtBMC(err)
	}
	if s.AllowsFullCycle() && s.NeedsFullCycle() && t.client.Controls.FullCycle.Target == "" {
		return s.askForReboot(request, "BMC "+t.try.Address+" offers no full power cycle of this server alone. "+
			"If switching the host off resets its DPUs' BMCs, set bmc.fullPowerCycle to Never; if not, do it yourself. "), nil
	}
	if _, err := s.writer().Ensure(ctx, s.SpareLogin(t.try.Login)); err != nil {
		return step.Result{}, err
	}
	bmc := *s.Host.Spec.BMC
	bmc.CABundle, bmc.SystemID = "", t.system.ID
	return step.Done("Request %s is for %d of the host's DPUs.", request.ID(), len(request.Marks)), s.disrupt(ctx, func(state *host.State) {
		state.Disruption.Cycles++
		state.Reboot = host.Reboot{Request: request, Stage: v1alpha1.RebootPoweringOff, BMC: bmc, Controls: t.client.Controls, Spare: t.try.Version}
	})
}

// findFullCycle looks even if DPF needs none yet, because it may say so only after the request.
func (s *scope) findFullCycle(ctx context.Context, t talk) error {
	remote, cancel := bmcTime(ctx)
	defer cancel()
	if fault := t.client.FindFullCycle(remote, t.system); fault != nil && s.NeedsFullCycle() {
		return s.noteFault(ctx, t.try, fault)
	}
	return nil
}

// lacksFullCycle gives a sentence if DPF asks for more than the host is allowed, or "".
func (s *scope) lacksFullCycle() string {
	if !s.NeedsFullCycle() || !s.UsesBMC() || s.AllowsFullCycle() {
		return ""
	}
	return " DPF needs the DPUs' own BMCs reset, which switching the host off does not do on every server." +
		" If it asks again, set bmc.fullPowerCycle to WhenNeeded, or set reboot to Manual and unplug the server."
}

func (s *scope) powerOff(ctx context.Context) (step.Result, error) {
	var result step.Result
	var err error
	if s.State.Reboot.Stage == v1alpha1.RebootPoweringOff {
		s.allowFor(host.Seconds(s.Host.Spec.Timing.GracefulShutdownSeconds))
		result, err = s.advance(ctx)
	}
	switch s.State.Reboot.Stage {
	case "":
		return step.Superseded(), err
	case v1alpha1.RebootPoweringOff:
		return result, err
	default:
		return step.Done("The host has been off."), err
	}
}

func (s *scope) powerOn(ctx context.Context) (step.Result, error) {
	var result step.Result
	var err error
	if stage := s.State.Reboot.Stage; stage == v1alpha1.RebootOff || stage == v1alpha1.RebootPoweringOn {
		if s.State.Reboot.Full.Tries > 0 {
			s.allowFor(bmcRestart)
		}
		result, err = s.advance(ctx)
	}
	switch s.State.Reboot.Stage {
	case "", v1alpha1.RebootPoweringOff:
		// A workflow restored from a backup is ahead of the state.
		return step.Superseded(), err
	case v1alpha1.RebootOff, v1alpha1.RebootPoweringOn:
		return result, err
	default:
		return step.Done("The host is on."), err
	}
}

// allowFor puts the step's deadline off by a wait that is no fault.
func (s *scope) allowFor(wait time.Duration) {
	if s.Call.Deadline > 0 {
		s.Call.Deadline += wait
	}
}

func (s *scope) byHand() string {
	return "If you power-cycle it yourself, run this once it is on: " + s.annotateCommand(v1alpha1.AnnotationRebooted, s.State.Reboot.ID())
}

// askForReboot names the manual way, after why it has come to that.
func (s *scope) askForReboot(request host.Request, why string) step.Result {
	how := "DPF needs the host power-cycled. Switch it off and on again"
	if s.NeedsFullCycle() {
		how = "DPF needs the host power-cycled, and its DPUs' own BMCs with it. Switch it off, unplug it until their lights are out " +
			"(or use its BMC's AC power cycle), switch it on again"
	}
	return step.Blocked(v1alpha1.ReasonManualRebootNeeded, "%s%s, then run: %s", why, how, s.annotateCommand(v1alpha1.AnnotationRebooted, request.ID()))
}

func (s *scope) waitForManualReboot(ctx context.Context) (step.Result, error) {
	request, _ := s.RebootReady()
	if !s.RebootedByHand(request) {
		return s.askForReboot(request, ""), nil
	}
	return step.Done("A person has served request %s.", request.ID()), s.store(ctx, host.Reboot{Request: request, Stage: v1alpha1.RebootOn})
}

// acknowledgeReboot tells DPF, which then takes every waiting DPU for rebooted. So it says nothing
// if one of them began to wait after the power was cut: that one gets a cycle of its own first.
func (s *scope) acknowledgeReboot(ctx context.Context) (step.Result, error) {
	reboot := s.State.Reboot
	if reboot.Stage != v1alpha1.RebootOn && reboot.Stage != v1alpha1.RebootDone {
		return step.Superseded(), nil
	}
	result := step.Done("DPF no longer waits for request %s alone, and was not told.", reboot.ID())
	if request, asked := s.Asked(); asked && reboot.Served(request) && s.Owner.Owns(s.Node) {
		if _, err := resource.Patch(ctx, s.Client, s.Node, func(node *dpf.DPUNode) { delete(node.Annotations, dpf.AnnotationReboot) }); err != nil {
			return step.Result{}, err
		}
		result = step.Done("Told DPF that request %s is served.", reboot.ID())
	}
	if err := s.dropSpareLogin(ctx); err != nil {
		return step.Result{}, err
	}
	return result, s.save(ctx, func(state *host.State) { state.Reboot.Stage = v1alpha1.RebootDone })
}
