package profile

import (
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Rules say how a profile's Ready and phase follow from the rest of its status.
var Rules = resource.Rules{
	Parts: []string{
		v1alpha1.ConditionInputsValid, v1alpha1.ConditionBFBReady, v1alpha1.ConditionBootTemplatePublished, v1alpha1.ConditionDPUSetApplied,
	},
	Transient:    []string{v1alpha1.ReasonBridgeNotReady, v1alpha1.ReasonBFBDownloading, v1alpha1.ReasonIgnitionUnavailable},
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
