package host

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// recordRebootRequest is the last point at which an abort, a pause or a deletion stops a power cycle for certain.
func (s *scope) recordRebootRequest(ctx context.Context) (step.Result, error) {
	request, _ := s.RebootReady()
	if !s.Permitted() {
		return s.askPermission("for the power cycle that DPF asks for"), nil
	}
	if cycles := s.State.Disruption.Cycles; cycles >= host.MaxCycles {
		return step.Blocked(v1alpha1.ReasonRebootLimitReached,
			"DPF asks for another power cycle after %d that did not help, as it does when a DPU fails to change its mode. Check %s and its DPUs, then retry this host.",
			cycles, s.NodeItem().Want), nil
	}
	system, login, err := s.reachOwnSystem(ctx)
	if err == nil {
		_, err = s.writer().Ensure(ctx, s.SpareLogin(login))
	}
	if err != nil {
		return s.heldAtBMC(err)
	}
	bmc := *s.Host.Spec.BMC
	bmc.CABundle, bmc.SystemID = "", system.ID
	return step.Done("Request %s is for %d of the host's DPUs.", request.ID(), len(request.Marks)), s.disrupt(ctx, func(state *host.State) {
		state.Disruption.Cycles++
		state.Reboot = host.Reboot{Request: request, Stage: v1alpha1.RebootPoweringOff, BMC: bmc, Spare: login.Version}
	})
}

func (s *scope) powerOff(ctx context.Context) (step.Result, error) {
	var result step.Result
	var err error
	if s.State.Reboot.Stage == v1alpha1.RebootPoweringOff {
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

// advance makes the next move of the cycle in flight. Its result says what the cycle then waits for.
func (s *scope) advance(ctx context.Context) (step.Result, error) {
	reboot := s.State.Reboot
	request, ready := s.RebootReady()
	wanted := ready && request.ID() == reboot.ID() && s.UsesBMC() && s.Host.DeletionTimestamp == nil && !s.Host.Spec.Paused && !s.Aborted()
	switch {
	case s.RebootedByHand(reboot.Request):
		return step.Result{}, s.store(ctx, host.Reboot{Request: reboot.Request, Stage: v1alpha1.RebootOn})
	case reboot.Stage == v1alpha1.RebootPoweringOff && reboot.Commands == 0 && !wanted:
		return step.Result{}, s.store(ctx, host.Reboot{})
	case time.Now().Before(reboot.OnAt):
		return step.Waiting(v1alpha1.ReasonPowerCycling, "The host is off, and is switched on at %s.",
			reboot.OnAt.UTC().Format(time.RFC3339)).After(max(time.Until(reboot.OnAt), time.Millisecond)), nil
	}

	remote, cancel := context.WithTimeout(ctx, remoteTime)
	defer cancel()
	system, login, err := s.reachInCycle(ctx, remote)
	if err != nil {
		return s.lostBMC(err)
	}
	move := reboot.Advance(host.Reading{Power: system.Power, Now: time.Now(), Timing: s.Host.Spec.Timing, Wanted: wanted})
	if err := s.store(ctx, move.Next); err != nil {
		return step.Result{}, err
	}
	if move.Command != "" {
		// A host is switched on even if its status cannot be written: an On that is sent twice does no harm.
		if err := s.secure(ctx); err != nil && (move.Command == redfish.Off || resource.IsRace(err)) {
			return step.Result{}, err
		}
		metrics.PowerCommandSent(string(move.Command))
		s.Event(corev1.EventTypeNormal, "Powering"+string(move.Command), "Switching the host %s for request %s.", move.Command, reboot.ID())
		if err := s.noteAnswer(ctx, login, system.Switch(move.Command)); err != nil {
			if reasonOf(err) == v1alpha1.ReasonBMCLoginRejected {
				// This one command is known to have had no effect.
				reboot.Spare = s.State.Reboot.Spare
				err = cmp.Or(s.store(ctx, reboot), err)
			}
			return s.lostBMC(err)
		}
	}

	goal := "off"
	if move.Next.Stage != v1alpha1.RebootPoweringOff {
		goal = "on"
	}
	result := step.Waiting(v1alpha1.ReasonPowerCycling, "Waiting for BMC %s to report the host %s.", login.Address, goal)
	if move.Ignored {
		result = step.Blocked(v1alpha1.ReasonPowerCommandIgnored,
			"The host does not go %s, though BMC %s was told several times. Check that nothing else controls its power, then retry this host. %s",
			goal, login.Address, s.byHand())
	}
	return result.After(step.PollAfter(move.Next.CommandAt)), nil
}

// store saves how far the cycle has come. An empty reboot calls it off.
func (s *scope) store(ctx context.Context, next host.Reboot) error {
	cameOn := next.Stage == v1alpha1.RebootOn
	err := s.save(ctx, func(state *host.State) {
		if state.Reboot = next; cameOn {
			state.PowerCycles++
		} else if next.Stage == "" {
			state.Disruption.Cycles = max(0, state.Disruption.Cycles-1)
		}
	})
	switch {
	case err != nil:
	case cameOn:
		metrics.PowerCycled()
		s.Event(corev1.EventTypeNormal, "PowerCycled", "The host has been off and is on again, for request %s.", next.ID())
	case next.Stage == "":
		s.Event(corev1.EventTypeNormal, "PowerCycleCalledOff", "The power cycle was called off before the host went off.")
		return s.dropSpareLogin(ctx)
	}
	return err
}

// lostBMC ends a step that has lost touch with the BMC in the middle of a cycle.
func (s *scope) lostBMC(err error) (step.Result, error) {
	result, err := s.heldAtBMC(err)
	if result.Reason == v1alpha1.ReasonBMCLoginRejected && s.State.Reboot.Spare != "" {
		// The spare is tried next.
		result = result.After(step.PollAfter(s.Began()))
	}
	result.Message += " The host may be off. " + s.byHand()
	return result, err
}

func (s *scope) byHand() string {
	return "If you power-cycle it yourself, run this once it is on: " + s.annotateCommand(v1alpha1.AnnotationRebooted, s.State.Reboot.ID())
}

func (s *scope) waitForManualReboot(ctx context.Context) (step.Result, error) {
	request, _ := s.RebootReady()
	if !s.RebootedByHand(request) {
		return step.Blocked(v1alpha1.ReasonManualRebootNeeded,
			"DPF needs the host power-cycled. Switch it off and on again, then run: %s", s.annotateCommand(v1alpha1.AnnotationRebooted, request.ID())), nil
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
