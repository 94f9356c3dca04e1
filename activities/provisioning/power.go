package provisioning

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// recordRebootRequest is the last point at which an abort, a pause or a deletion stops a power cycle for certain.
func (r *hostRun) recordRebootRequest(ctx context.Context) (step.Result, error) {
	request, _ := r.Ripe()
	if !r.Permitted() {
		return r.askPermission("for the power cycle that DPF asks for"), nil
	}
	if cycles := r.Record.Disruption.Cycles; cycles >= host.MaxCycles {
		return step.Blocked(v1alpha1.ReasonRebootLimitReached,
			"DPF asks for another power cycle after %d that did not help, as it does when a DPU fails to change its mode. Check %s and its DPUs, then retry this host.",
			cycles, r.Node.Want), nil
	}
	system, login, fault, err := r.reachOwnSystem(ctx)
	if fault == nil && err == nil {
		fault, err = r.keepSpareLogin(ctx, login)
	}
	if fault != nil || err != nil {
		return r.haltAtBMC(fault, err)
	}
	bmc := *r.Host.Spec.BMC
	bmc.CABundle, bmc.SystemID = "", system.ID
	return step.Done("Request %s is for %d of the host's DPUs.", request.ID(), len(request.Marks)), r.disrupt(ctx, func(record *host.Record) {
		record.Disruption.Cycles++
		record.Reboot = host.Reboot{Request: request, Stage: v1alpha1.RebootPoweringOff, BMC: bmc, Spare: login.Version}
	})
}

func (r *hostRun) powerOff(ctx context.Context) (step.Result, error) {
	var result step.Result
	var err error
	if r.Record.Reboot.Stage == v1alpha1.RebootPoweringOff {
		result, err = r.advance(ctx)
	}
	switch r.Record.Reboot.Stage {
	case "":
		return step.Superseded(), err
	case v1alpha1.RebootPoweringOff:
		return result, err
	default:
		return step.Done("The host has been off."), err
	}
}

func (r *hostRun) powerOn(ctx context.Context) (step.Result, error) {
	var result step.Result
	var err error
	if stage := r.Record.Reboot.Stage; stage == v1alpha1.RebootOff || stage == v1alpha1.RebootPoweringOn {
		result, err = r.advance(ctx)
	}
	switch r.Record.Reboot.Stage {
	case "", v1alpha1.RebootPoweringOff:
		// A workflow restored from a backup is ahead of the record.
		return step.Superseded(), err
	case v1alpha1.RebootOff, v1alpha1.RebootPoweringOn:
		return result, err
	default:
		return step.Done("The host is on."), err
	}
}

// advance makes the next move of the cycle in flight. Its result says what the cycle then waits for.
func (r *hostRun) advance(ctx context.Context) (step.Result, error) {
	reboot := r.Record.Reboot
	request, ripe := r.Ripe()
	wanted := ripe && request.ID() == reboot.ID() && r.UsesBMC() && r.Host.DeletionTimestamp == nil && !r.Host.Spec.Paused && !r.Aborted()
	switch {
	case r.RebootedByHand(reboot.Request):
		return step.Result{}, r.store(ctx, host.Reboot{Request: reboot.Request, Stage: v1alpha1.RebootOn})
	case reboot.Stage == v1alpha1.RebootPoweringOff && reboot.Commands == 0 && !wanted:
		return step.Result{}, r.store(ctx, host.Reboot{})
	case time.Now().Before(reboot.OnAt):
		return step.Waiting(v1alpha1.ReasonPowerCycling, "The host is off, and is switched on at %s.",
			reboot.OnAt.UTC().Format(time.RFC3339)).After(max(time.Until(reboot.OnAt), time.Millisecond)), nil
	}

	remote, cancel := context.WithTimeout(ctx, remoteTime)
	defer cancel()
	system, login, fault, err := r.reachInCycle(ctx, remote)
	if fault != nil || err != nil {
		return r.stranded(fault, err)
	}
	move := reboot.Advance(host.Reading{Power: system.Power, Now: time.Now(), Timing: r.Host.Spec.Timing, Wanted: wanted})
	if err := r.store(ctx, move.Next); err != nil {
		return step.Result{}, err
	}
	if move.Command != "" {
		metrics.PowerCommandSent(string(move.Command))
		r.Event(corev1.EventTypeNormal, "Powering"+string(move.Command), "Switching the host %s for request %s.", move.Command, reboot.ID())
		if fault, err = r.noteAnswer(ctx, login, system.Switch(move.Command)); fault != nil || err != nil {
			if err == nil && fault.Reason == v1alpha1.ReasonBMCLoginRejected {
				// This one command is known to have had no effect.
				reboot.Spare = r.Record.Reboot.Spare
				err = r.store(ctx, reboot)
			}
			return r.stranded(fault, err)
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
			goal, login.Address, r.byHand())
	}
	return result.After(pollAfter(move.Next.CommandAt)), nil
}

// store saves how far the cycle has come. An empty reboot calls it off.
func (r *hostRun) store(ctx context.Context, next host.Reboot) error {
	cameOn := next.Stage == v1alpha1.RebootOn
	err := r.save(ctx, func(record *host.Record) {
		if record.Reboot = next; cameOn {
			record.PowerCycles++
		} else if next.Stage == "" {
			record.Disruption.Cycles = max(0, record.Disruption.Cycles-1)
		}
	})
	switch {
	case err != nil:
	case cameOn:
		metrics.PowerCycled()
		r.Event(corev1.EventTypeNormal, "PowerCycled", "The host has been off and is on again, for request %s.", next.ID())
	case next.Stage == "":
		r.Event(corev1.EventTypeNormal, "PowerCycleCalledOff", "The power cycle was called off before the host went off.")
		return r.dropSpareLogin(ctx)
	}
	return err
}

// stranded ends a step that has lost touch with the BMC in the middle of a cycle.
func (r *hostRun) stranded(fault *provisioning.Fault, err error) (step.Result, error) {
	result, err := r.haltAtBMC(fault, err)
	if result.Reason == v1alpha1.ReasonBMCLoginRejected && r.Record.Reboot.Spare != "" {
		// The spare is tried next.
		result = result.After(pollAfter(stepBegan(&r.Host.Status.Progress, r.Call)))
	}
	result.Message += " The host may be off. " + r.byHand()
	return result, err
}

func (r *hostRun) byHand() string {
	return "If you power-cycle it yourself, run this once it is on: " + r.annotateCommand(v1alpha1.AnnotationRebooted, r.Record.Reboot.ID())
}

func (r *hostRun) waitForManualReboot(ctx context.Context) (step.Result, error) {
	request, _ := r.Ripe()
	if !r.RebootedByHand(request) {
		return step.Blocked(v1alpha1.ReasonManualRebootNeeded,
			"DPF needs the host power-cycled. Switch it off and on again, then run: %s", r.annotateCommand(v1alpha1.AnnotationRebooted, request.ID())), nil
	}
	return step.Done("A person has served request %s.", request.ID()), r.store(ctx, host.Reboot{Request: request, Stage: v1alpha1.RebootOn})
}

// acknowledgeReboot tells DPF, which then takes every waiting DPU for rebooted. So it says nothing
// if one of them began to wait after the power was cut: that one gets a cycle of its own first.
func (r *hostRun) acknowledgeReboot(ctx context.Context) (step.Result, error) {
	reboot := r.Record.Reboot
	if reboot.Stage != v1alpha1.RebootOn && reboot.Stage != v1alpha1.RebootDone {
		return step.Superseded(), nil
	}
	result := step.Done("DPF no longer waits for request %s alone, and was not told.", reboot.ID())
	if request, asked := r.Asked(); asked && reboot.Served(request) && r.Owner.Owns(r.Node.Live) {
		if err := r.mark(ctx, objects.Node, r.Node.Live, "annotations", objects.AnnotationReboot, nil); err != nil {
			return step.Result{}, err
		}
		result = step.Done("Told DPF that request %s is served.", reboot.ID())
	}
	if err := r.dropSpareLogin(ctx); err != nil {
		return step.Result{}, err
	}
	return result, r.save(ctx, func(record *host.Record) { record.Reboot.Stage = v1alpha1.RebootDone })
}
