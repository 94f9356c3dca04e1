package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

func faultLine(fault *provisioning.Fault) view.Line {
	return problemLine(fault.Reason, fault.Message, fault.Passing)
}

func itemChanges(items ...objects.Item) (lines []view.Line) {
	for _, item := range items {
		if !item.InPlace() {
			lines = append(lines, changeLine(item.Want, item.Live, "")...)
		}
	}
	return lines
}

func (p *planner) planProfile(ctx context.Context, wanted *v1alpha1.DPUProfile) ([]view.Line, error) {
	world, err := profile.Look(ctx, p.planned, p.namespaces.DPF, wanted)
	if err != nil {
		return nil, err
	}
	if world.Inputs != nil {
		return []view.Line{faultLine(world.Inputs)}, nil
	}
	if world.Stage() == profile.StagePublished {
		return nil, nil
	}
	publish := view.Say(view.Working, string(v1alpha1.OperationPublish), "Revision %s", world.Build.Revision)
	publish.Add(itemChanges(append(slices.Clone(world.Access), world.BFB)...)...)
	if world.BootTemplate.Live == nil {
		publish.Add(changeLine(world.BootTemplate.Want, nil, "the boot template, with the cluster's ignition")...)
	}
	publish.Add(itemChanges(world.Items...)...)
	if world.NoIgnition != nil {
		publish.Message = "The revision, and so the end of some names, is known once there is an ignition."
		return []view.Line{faultLine(world.NoIgnition), publish}, nil
	}
	lines := []view.Line{publish}
	if outdated := slices.DeleteFunc(world.Hosts, func(one *v1alpha1.DPUHost) bool { return !one.Status.Outdated(world.Build.Revision) }); len(outdated) > 0 {
		lines = append(lines, view.Say(view.Warning, "Outdated", "%s. No host is reflashed until a rollout is asked for.", profile.Names(outdated)))
	}
	return lines, nil
}

func (p *planner) planHost(ctx context.Context, wanted *v1alpha1.DPUHost) ([]view.Line, error) {
	world, err := host.Look(ctx, p.planned, p.namespaces.DPF, wanted)
	if err != nil {
		return nil, err
	}
	if world.Record.Registered == host.Hardware(wanted) {
		if drift := world.Drift(); drift != nil {
			return []view.Line{faultLine(drift)}, nil
		}
		return nil, nil
	}
	fault, err := world.Validate(ctx, p.planned)
	if err != nil {
		return nil, err
	}
	var lines []view.Line
	if fault != nil && fault.Reason == v1alpha1.ReasonProfileNotReady && fault.Passing {
		lines = append(lines, view.Say(view.Pending, "Wait", "Until %s is published.", objects.ProfileKind.Describe(world.ProfileKey())))
	} else if fault != nil {
		lines = append(lines, faultLine(fault))
	}
	holder, states := world.Holder(p.planned), map[claim.Claim]claim.State{}
	for _, wanted := range world.Claims() {
		if states[wanted], err = p.ledger().Check(ctx, holder, wanted); err != nil {
			return lines, err
		}
		told := fault != nil && strings.Contains(strings.ToUpper(fault.Message), " "+wanted.Thing+" ")
		if rival := states[wanted].Rival; rival != "" && !told {
			lines = append(lines, faultLine(host.InUse(wanted, rival)))
		}
	}
	if view.Count(view.Failed, lines...) > 0 {
		return lines, nil
	}
	for wanted, state := range states {
		if err := p.reserve(ctx, holder, wanted, state); err != nil {
			return lines, err
		}
	}

	lines = append(lines, view.Line{State: view.Working, Subject: string(v1alpha1.OperationRegister), Items: itemChanges(world.Items()...),
		Message: "The BMC's answer, and room in the DPUCluster, are checked only then."})
	if world.Node.Live == nil {
		when := "as soon as DPF is ready"
		if wanted.Spec.Paused {
			when = "after it is resumed"
		} else if wanted.Spec.Maintenance == v1alpha1.MaintenanceManual {
			when = "once a person allows it"
		}
		lines = append(lines, view.Line{State: view.Warning, Subject: "Disruption",
			Message: fmt.Sprintf("DPF flashes %s, and the host is rebooted, %s.", view.Plural(len(wanted.Spec.DPUs), "DPU"), when)})
	}
	return lines, nil
}

// provisioned lists what deleting a profile or a host would remove from DPF, in that order.
func (p *planner) provisioned(ctx context.Context, r *resource) (found []belonging, err error) {
	if r.Kind == Profile {
		leaving := r.profile.DeepCopy()
		// For a profile that is going, Look reads no inputs.
		leaving.DeletionTimestamp = &leaving.CreationTimestamp
		world, err := profile.Look(ctx, p.planned, p.namespaces.DPF, leaving)
		if err != nil {
			return nil, err
		}
		items, err := world.Owned(ctx, profile.Kinds...)
		for _, item := range items {
			found = append(found, belonging{item.Want.Kind, item.Live})
		}
		return found, err
	}
	world, err := host.Look(ctx, p.planned, p.namespaces.DPF, r.host)
	if err != nil {
		return nil, err
	}
	for _, dpu := range world.LiveDPUs {
		found = append(found, belonging{kube.DPU, dpu})
	}
	for _, item := range append([]objects.Item{world.Node}, world.Devices...) {
		if world.Owner.Owns(item.Live) {
			found = append(found, belonging{item.Want.Kind, item.Live})
		}
	}
	return found, nil
}
