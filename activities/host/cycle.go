package host

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// bmcRestart is how long a BMC may be away after a full power cycle before that is a fault.
const bmcRestart = 10 * time.Minute

// commandEvents are the reason and the words of the event that goes before each command.
var commandEvents = map[redfish.Power][2]string{
	redfish.Shutdown:  {"ShuttingDown", "Asking the host to shut down"},
	redfish.Off:       {"PoweringOff", "Switching the host Off"},
	redfish.FullCycle: {"FullPowerCycle", "Cycling the host's standby power"},
	redfish.On:        {"PoweringOn", "Switching the host On"},
}

// advance makes the next move of the cycle in flight. Its result says what the cycle then waits for.
func (s *scope) advance(ctx context.Context) (step.Result, error) {
	reboot := s.State.Reboot
	request, ready := s.RebootReady()
	wanted := ready && request.ID() == reboot.ID() && s.UsesBMC() && s.Host.DeletionTimestamp == nil && !s.Host.Spec.Paused && !s.Aborted()
	switch {
	case s.RebootedByHand(reboot.Request):
		return step.Result{}, s.store(ctx, host.Reboot{Request: reboot.Request, Stage: v1alpha1.RebootOn})
	case !reboot.Told() && !wanted:
		return step.Result{}, s.store(ctx, host.Reboot{})
	case time.Now().Before(reboot.OnAt):
		return step.Waiting(v1alpha1.ReasonPowerCycling, "The host is off, and is switched on at %s.",
			reboot.OnAt.UTC().Format(time.RFC3339)).After(max(time.Until(reboot.OnAt), time.Millisecond)), nil
	}

	t, trouble := s.reachInCycle(ctx)
	defer t.close(ctx)
	reading := host.Reading{Now: time.Now(), Timing: s.Host.Spec.Timing, Wanted: wanted, Full: s.NeedsFullCycle() && s.AllowsFullCycle()}
	switch {
	case trouble == nil:
		if reading.Power = t.system.Power; reading.Power == "" {
			trouble = s.show(t.try, resource.Transient(v1alpha1.ReasonBMCUnreachable, "BMC %s does not say whether the host has power.", t.try.Address))
		}
	case t.fault == nil || t.fault.Is(v1alpha1.ReasonBMCLoginRejected):
		// Without a login there is no command to be sent either.
		return s.lostBMC(trouble)
	default:
		reading.Reach = t.fault.Reach
	}

	move := reboot.Advance(reading)
	if err := s.store(ctx, move.Next); err != nil {
		return step.Result{}, err
	}
	if move.Command != "" {
		if err := s.command(ctx, t, reboot, move); err != nil {
			trouble = err
		}
	}
	if trouble != nil && !s.awaitsRestart(trouble) {
		return s.lostBMC(trouble)
	}
	return s.watching(move.Ignored, trouble != nil), nil
}

// command sends the command of a move that has been stored, and stores the answer.
func (s *scope) command(ctx context.Context, t talk, before host.Reboot, move host.Move) error {
	// A host is switched on even if its status cannot be written: an On that is sent twice does no harm.
	if err := s.secure(ctx); err != nil && (move.Command != redfish.On || resource.IsRace(err)) {
		return err
	}
	metrics.PowerCommandSent(string(move.Command))
	event := commandEvents[move.Command]
	s.Event(corev1.EventTypeNormal, event[0], "%s for request %s.", event[1], before.ID())
	remote, cancel := bmcTime(ctx)
	defer cancel()
	fault := t.client.Send(remote, move.Command)
	err := s.store(ctx, move.Answered(before, fault))
	if fault == nil {
		return err
	}
	return cmp.Or(err, s.noteFault(ctx, t.try, fault))
}

// awaitsRestart says that a BMC that cannot be reached is expected to be away.
func (s *scope) awaitsRestart(trouble error) bool {
	full := s.State.Reboot.Full
	return full.Sent && time.Since(full.At) < bmcRestart && reasonOf(trouble) == v1alpha1.ReasonBMCUnreachable
}

// watching says what a cycle that is going its way waits for.
func (s *scope) watching(ignored, away bool) step.Result {
	reboot, goal := s.State.Reboot, "on"
	if reboot.Stage == v1alpha1.RebootPoweringOff {
		goal = "off"
	}
	address, poll := reboot.BMC.Address, step.PollAfter(reboot.CommandAt)
	result := step.Waiting(v1alpha1.ReasonPowerCycling, "Waiting for BMC %s to report the host %s.", address, goal)
	switch {
	case ignored:
		result = step.Blocked(v1alpha1.ReasonPowerCommandIgnored,
			"The host does not go %s, though BMC %s was told several times. Check that nothing else controls its power, then retry this host. %s",
			goal, address, s.byHand())
	case time.Now().Before(reboot.ForceAt):
		result.Message = "Waiting for the host to shut down, until " + reboot.ForceAt.UTC().Format(time.RFC3339) + " at the latest."
		poll = min(poll, max(time.Until(reboot.ForceAt), time.Millisecond))
	case reboot.Full.Sent && (away || reboot.Stage == v1alpha1.RebootOff):
		result.Message = "Waiting for BMC " + address + " to come back from the full power cycle. The host is then switched on."
		// A restart that is missed costs time, or the proof that it happened.
		poll = min(step.PollAfter(reboot.Full.At), 10*time.Second)
	case reboot.Stage == v1alpha1.RebootOff:
		result.Message = "Waiting to try the full power cycle again. " + reboot.Full.Refused
		poll = step.PollAfter(reboot.Full.At)
	}
	if reboot.Refused != "" && !away {
		result.Message = reboot.Refused + " " + result.Message
	}
	return result.After(poll)
}

// store saves how far the cycle has come. A reboot without a stage ends it, with DPF's request still open.
func (s *scope) store(ctx context.Context, next host.Reboot) error {
	cameOn := next.Stage == v1alpha1.RebootOn
	err := s.save(ctx, func(state *host.State) {
		if state.Reboot = next; cameOn {
			state.PowerCycles++
		} else if next.Stage == "" && next.Unserved == "" {
			state.Disruption.Cycles = max(0, state.Disruption.Cycles-1)
		}
	})
	switch {
	case err != nil:
	case cameOn:
		metrics.PowerCycled()
		s.Event(corev1.EventTypeNormal, "PowerCycled", "The host has been off and is on again, for request %s.", next.ID())
		if lack := s.lacksFullCycle(); lack != "" && !s.RebootedByHand(next.Request) {
			s.Event(corev1.EventTypeWarning, "FullPowerCycleNotAllowed", "The host was only switched off and on.%s", lack)
		}
	case next.Unserved != "":
		s.Event(corev1.EventTypeWarning, "PowerCycleFellShort", "The host is on, and DPF is not told. %s", next.Unserved)
		return s.dropSpareLogin(ctx)
	case next.Stage == "":
		s.Event(corev1.EventTypeNormal, "PowerCycleCalledOff", "The power cycle was called off before the host went off.")
		return s.dropSpareLogin(ctx)
	}
	return err
}

// lostBMC ends a step that has lost touch with the BMC in the middle of a cycle.
func (s *scope) lostBMC(err error) (step.Result, error) {
	result, err := s.heldAtBMC(err)
	result.Message += " The host may be off. " + s.byHand()
	return result, err
}
