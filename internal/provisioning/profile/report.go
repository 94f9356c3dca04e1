package profile

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// defaultMaxNodes is DPF's default, and its limit.
const defaultMaxNodes = 1000

// Rules say how a profile's Ready and phase follow from the rest of its status.
var Rules = status.Rules{
	Parts: []string{
		v1alpha1.ConditionInputsValid, v1alpha1.ConditionBFBReady, v1alpha1.ConditionBootTemplatePublished, v1alpha1.ConditionDPUSetApplied,
	},
	Passing:      []string{v1alpha1.ReasonBridgeNotReady, v1alpha1.ReasonBFBDownloading, v1alpha1.ReasonIgnitionUnavailable},
	ReadyMessage: "DPF has the image, the flavor and the boot template, and provisions this profile's hosts with them.",
	Phase:        phase,
}

func phase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationObserve || step.State == v1alpha1.StepBlocked:
		return v1alpha1.PhaseDegraded
	case operation == v1alpha1.OperationPublish:
		return v1alpha1.PhaseProvisioning
	default:
		return v1alpha1.PhaseUpdating
	}
}

// Report writes what was found into a profile's status.
func (w *World) Report(profile *v1alpha1.DPUProfile) {
	into := &profile.Status
	if w.Profile.DeletionTimestamp == nil {
		w.reportParts(into)
	}
	if w.Record.Rollout.Request != "" {
		into.Rollout = new(w.Record.Rollout.RolloutStatus)
	}
	into.Hosts = &v1alpha1.HostCounts{Total: int32(len(w.Hosts))}
	for _, host := range w.Hosts {
		if meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady) {
			into.Hosts.Ready++
		}
		if into.Published != nil && host.Status.Outdated(into.Published.Revision) {
			into.Hosts.Outdated++
		}
	}
}

func (w *World) reportParts(into *v1alpha1.DPUProfileStatus) {
	set := func(condition string, holds bool, fine string) {
		var fault *provisioning.Fault
		switch {
		case w.Inputs != nil:
			fault = provisioning.Passing(v1alpha1.ReasonPending, "Waiting for valid inputs. What was published before stays as it is.")
		case !holds:
			fault = provisioning.Passing(v1alpha1.ReasonPending, "This is yet to be done.")
		}
		fault.Report(&into.Progress, w.Profile.Generation, condition, fine)
	}
	w.Inputs.Report(&into.Progress, w.Profile.Generation, v1alpha1.ConditionInputsValid, "The bridge, the boot template and the password are there, and DPF takes the spec.")
	set(v1alpha1.ConditionBFBReady, w.BFBReady(), fmt.Sprintf("%s is Ready.", w.BFB.Want))
	// A template whose token is merely due for renewal still serves.
	whole, _ := w.bootTemplateState()
	set(v1alpha1.ConditionBootTemplatePublished, whole, fmt.Sprintf("%s holds the ignition, and so credentials.", w.BootTemplate.Want))
	applied := w.SetApplied() && inPlace(w.Access)
	set(v1alpha1.ConditionDPUSetApplied, applied, fmt.Sprintf("%s names revision %s.", w.Set(), w.Build.Revision))

	if w.Inputs != nil || !w.BFBReady() || !whole || !applied {
		return
	}
	maxNodes, found := kube.Field(w.cluster, "spec", "maxNodes").(int64)
	if !found {
		maxNodes = defaultMaxNodes
	}
	into.Published = &v1alpha1.PublishedProfile{
		Revision: w.Build.Revision, BFB: w.BFB.Want.Key().Name, Flavor: w.Build.Flavor().Key().Name,
		BootTemplate: w.BootTemplate.Want.Key().Name, Set: w.Set().Key().Name,
		DPUCluster: v1alpha1.ObjectReference{Namespace: w.cluster.GetNamespace(), Name: w.cluster.GetName()}, MaxNodes: int32(maxNodes),
	}
}
