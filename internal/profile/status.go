package profile

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Rules say how a profile's Ready and phase follow from the rest of its status.
var Rules = resource.Rules{
	Parts: []string{
		v1alpha1.ConditionInputsValid, v1alpha1.ConditionBFBReady, v1alpha1.ConditionBootTemplatePublished, v1alpha1.ConditionDPUSetApplied,
	},
	Transient:    []string{v1alpha1.ReasonBridgeNotReady, v1alpha1.ReasonBFBDownloading, v1alpha1.ReasonIgnitionUnavailable, v1alpha1.ReasonRestoring},
	ReadyMessage: "DPF has the image, the flavor and the boot template, and provisions this profile's hosts with them.",
	Phase:        phase,
}

func phase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationObserve || step.State == v1alpha1.StepBlocked:
		return v1alpha1.PhaseDegraded
	case resource.Queues(step.Reason):
		return v1alpha1.PhaseWaiting
	case operation == v1alpha1.OperationPublish:
		return v1alpha1.PhaseProvisioning
	default:
		return v1alpha1.PhaseUpdating
	}
}

// Report writes the plan's findings into a profile's status.
func (p *Plan) Report(profile *v1alpha1.DPUProfile) {
	into := &profile.Status
	if !resource.Terminating(p.Profile) {
		p.reportParts(into)
	}
	if p.State.Rollout.Request != "" {
		into.Rollout = new(p.State.Rollout.RolloutStatus)
	}
	into.NextWindow = p.Windows.Next
	into.Hosts = &v1alpha1.HostCounts{Total: int32(len(p.Hosts))}
	for _, host := range p.Hosts {
		if meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady) {
			into.Hosts.Ready++
		}
		if into.Published != nil && host.Status.Outdated(into.Published.Revision) {
			into.Hosts.Outdated++
		}
	}
	if into.Warnings = nil; !resource.Terminating(p.Profile) {
		into.Warnings = slices.Concat(p.unguarded(), p.unreadyServices(into.Hosts))
	}
	if _, served := p.State.request(p.Profile); served {
		into.Warnings = append(into.Warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonRequestInvalid, Message: fmt.Sprintf(
			"The annotation %s of %s has a value that was served before, and starts nothing; remove it, or give it a new value for another rollout.",
			v1alpha1.AnnotationRollout, resource.Describe(p.Profile))})
	}
}

func (p *Plan) reportParts(into *v1alpha1.DPUProfileStatus) {
	published := p.Inputs == nil
	set := func(condition string, holds bool, fine string) {
		var problem *resource.Problem
		switch {
		case p.Inputs != nil:
			problem = resource.Transient(v1alpha1.ReasonPending, "Waiting for valid inputs. What was published before stays as it is.")
		case !holds:
			problem, published = resource.Transient(v1alpha1.ReasonPending, "This is yet to be done."), false
		}
		problem.Report(&into.Progress, p.Profile.Generation, condition, fine)
	}
	p.Inputs.Report(&into.Progress, p.Profile.Generation, v1alpha1.ConditionInputsValid, "The bridge, the boot template and the password are there, and DPF takes the spec.")
	set(v1alpha1.ConditionBFBReady, p.bfbReady(), fmt.Sprintf("%s is Ready.", p.BFB.Want))
	// A template whose token is merely due for renewal still serves.
	whole, _ := p.BootTemplateState()
	set(v1alpha1.ConditionBootTemplatePublished, whole, fmt.Sprintf("%s holds the ignition, and so credentials.", p.BootTemplate.Want))
	set(v1alpha1.ConditionDPUSetApplied, p.setApplied() && inPlace(p.Access()), fmt.Sprintf("%s names revision %s.", p.Set(), p.Build.Revision))
	if published {
		into.Published = &v1alpha1.PublishedProfile{
			Revision: p.Build.Revision, BFB: p.Build.bfbName(), Flavor: p.Build.flavorName(),
			BootTemplate: p.BootTemplate.Want.Key().Name, Set: p.Set().Key().Name,
			DPUCluster: v1alpha1.ObjectReference{Namespace: p.cluster.Namespace, Name: p.cluster.Name},
			MaxNodes:   p.cluster.Capacity(),
		}
	}
}
