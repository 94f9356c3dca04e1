package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (hosts) plan(ctx context.Context, p *planner, r *instance) (lines []view.Line, err error) {
	spec := r.host().Spec
	snapshot, err := host.Load(ctx, p.planned, p.namespaces, r.host())
	if err == nil {
		err = snapshot.LoadBounds(ctx, p.planned, p.operator(ctx).strictTenancy)
	}
	if err != nil {
		return nil, err
	}
	if snapshot.State.Registered == host.Hardware(r.host()) {
		if drift := snapshot.Drift(); drift != nil && r.retried() {
			return []view.Line{disruption("Repair", "The retry confirms a repair, which reflashes any DPU that DPF has dropped.")}, nil
		} else if drift != nil {
			return []view.Line{problemLine(drift)}, nil
		}
		if r.retried() {
			snapshot.State = snapshot.Retried()
		}
		if problem := snapshot.OutOfBounds(); problem != nil {
			lines = append(lines, problemLine(problem))
		}
		return slices.Concat(lines, settingLines(snapshot), dueLines(snapshot)), nil
	}
	inputs, err := snapshot.LoadInputs(ctx, p.planned)
	if err != nil {
		return nil, err
	}
	problem := snapshot.Validate(inputs)
	if problem != nil && problem.Reason == v1alpha1.ReasonProfileNotReady && problem.Transient {
		lines = append(lines, view.Say(view.Pending, "Wait", "Until %s is published.", resource.Name[v1alpha1.DPUProfile](host.ProfileKey(r.host()))))
	} else if problem != nil {
		lines = append(lines, problemLine(problem))
	}
	claims, err := snapshot.Claims().Check(ctx, p.planned, snapshot.WantedClaims()...)
	for _, claim := range claims {
		told := problem != nil && strings.Contains(strings.ToUpper(problem.Message), " "+claim.Key+" ")
		if claim.Holder != "" && !told {
			lines = append(lines, problemLine(host.InUse(claim.Claim, claim.Holder)))
		}
	}
	if err == nil && view.Count(view.Failed, lines...) == 0 {
		err = snapshot.CheckAddresses(ctx, p.planned, p.planned)
		if taken, ok := errors.AsType[*resource.Problem](err); ok {
			lines, err = append(lines, problemLine(taken)), nil
		}
	}
	if err != nil || view.Count(view.Failed, lines...) > 0 {
		return lines, err
	}
	p.reserve(snapshot.Claims(), claims)

	lines = append(lines, view.Line{State: view.Working, Subject: string(v1alpha1.OperationRegister), Items: changeLines(snapshot.Items()...),
		Message: "The BMC's answer is checked only then."})
	if snapshot.Node == nil {
		lines = append(lines, disruption("", "DPF flashes %s, and the host is rebooted, %s.", view.Plural(len(spec.DPUs), "DPU"), whenDisrupted(snapshot)))
	} else {
		lines = append(lines, dueLines(snapshot)...)
	}
	for _, card := range snapshot.Former {
		lines = append(lines, disruption("Replacement",
			"The card %s leaves DPF and the hosted cluster once DPF has found the new one, which it flashes. The host is rebooted.", strings.ToUpper(card.Name)))
	}
	if spec.BMCFactoryResetPolicy == v1alpha1.BMCFactoryResetOnInitialization && slices.Contains(snapshot.Devices, nil) {
		lines = append(lines, disruption("FactoryReset", "DPF 26.8 and later erases the settings of each new DPU's BMC, a static address included."))
	}
	return lines, nil
}

func whenDisrupted(snapshot *host.Snapshot) string {
	switch {
	case snapshot.Host.Spec.Paused:
		return "after it is resumed"
	case !snapshot.Permitted():
		return "once a person allows it"
	case snapshot.NeedsPlace():
		return fmt.Sprintf("in its turn: the profile installs %s at a time", view.Plural(snapshot.MaxInstalling(), "host"))
	}
	return "as soon as DPF is ready"
}

// dueLines tell of a reflash that is asked for, and of one that has waited for what the file now gives.
func dueLines(snapshot *host.Snapshot) (lines []view.Line) {
	reflash, invalid := snapshot.Reflash()
	if invalid != nil {
		lines = append(lines, problemLine(invalid))
	}
	seen := snapshot.Host.Status
	switch waited := seen.MaintenanceRequest != "" || seen.Phase == v1alpha1.PhasePaused; {
	case reflash != nil && len(reflash.DPUs) > 0:
		lines = append(lines, disruption("Reprovision", "DPF erases and reflashes %s, and the host is rebooted, %s: %s.", view.Plural(len(reflash.DPUs), "DPU"), whenDisrupted(snapshot), reflash.Why))
	case waited && snapshot.Permitted() && !snapshot.Host.Spec.Paused && !snapshot.Finished():
		lines = append(lines, disruption("Maintenance", "The work that has been waiting goes on, and the host may be rebooted."))
	}
	return lines
}

// settingLines tell what changes in the DPUDevices of a host that stays registered.
func settingLines(snapshot *host.Snapshot) []view.Line {
	labels := len(snapshot.NodeLabelChanges()) > 0
	if problem := snapshot.CheckNodeLabels(); labels && problem != nil {
		return []view.Line{problemLine(problem)}
	}
	if !labels && len(snapshot.ResetPolicyChanges()) == 0 {
		return nil
	}
	return []view.Line{{State: view.Working, Subject: string(v1alpha1.OperationUpdate), Items: changeLines(snapshot.Items()...), Message: "Nothing is reflashed."}}
}

func (hosts) removals(ctx context.Context, p *planner, r *instance) (lines []view.Line) {
	snapshot, err := host.Load(ctx, p.planned, p.namespaces, r.host())
	if err != nil {
		return []view.Line{unreadable("DPF", err)}
	}
	if snapshot.DeletionAsks() {
		lines = append(lines, view.Say(view.Warning, "Approval", "Its maintenance is Manual, so the deletion waits for allow-maintenance."))
	}
	for _, dpu := range snapshot.LiveDPUs() {
		lines = append(lines, removal(dpu, "and its Node in the hosted cluster"))
	}
	if live := snapshot.LiveDPUs(); len(live) > 0 {
		lines = append(lines, disruption("", "%s would leave the hosted cluster, with all that runs there.", view.Plural(len(live), "DPU")))
	}
	if snapshot.Owner.Owns(snapshot.Node) {
		lines = append(lines, removal(snapshot.Node, ""))
	}
	for _, device := range snapshot.Devices {
		if snapshot.Owner.Owns(device) {
			lines = append(lines, removal(device, ""))
		}
	}
	return lines
}
