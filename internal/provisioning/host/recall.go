package host

import (
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// recall fills a record that kubectl replace has dropped from the status, which it leaves, so that a cycle goes on and is not repeated.
func (w *World) recall() {
	last := &w.Host.Status
	w.Record.PowerCycles, w.Record.Turn = last.PowerCycles, last.LastHandledRollout
	if last.DisruptedSince != nil {
		w.Record.Disruption.Since = last.DisruptedSince.Time
	}
	if last.Reboot == nil {
		return
	}
	reboot := Reboot{Stage: last.Reboot.Stage}
	if request, asked := w.Asked(); asked && request.ID() == last.Reboot.Request {
		reboot.Request = request
	}
	switch {
	case reboot.Stage == v1alpha1.RebootRequested:
		return
	case reboot.Stage == v1alpha1.RebootOn || reboot.Stage == v1alpha1.RebootDone:
	case w.Host.Spec.BMC == nil:
		return
	default:
		reboot.BMC = *w.Host.Spec.BMC
		reboot.BMC.CABundle = ""
		// The step's start is the last time that is known, and a command may have followed it.
		if step := status.CurrentStep(&last.Progress); step != nil && step.StartedAt != nil {
			if reboot.Stage == v1alpha1.RebootOff {
				reboot.OnAt = step.StartedAt.Add(Seconds(w.Host.Spec.Timing.PowerOffSeconds))
			} else {
				reboot.Commands, reboot.CommandAt = 1, step.StartedAt.Time
			}
		}
	}
	w.Record.Reboot = reboot
}
