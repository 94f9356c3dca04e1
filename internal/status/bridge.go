package status

import (
	"k8s.io/client-go/tools/record"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Bridges makes the store for bridges.
func Bridges(client *kube.Client, events record.EventRecorder) *Store[*v1alpha1.DPFHCPBridge] {
	return &Store[*v1alpha1.DPFHCPBridge]{
		Client:   client,
		Events:   events,
		Kind:     kube.Bridge,
		New:      func() *v1alpha1.DPFHCPBridge { return &v1alpha1.DPFHCPBridge{} },
		Progress: func(bridge *v1alpha1.DPFHCPBridge) *v1alpha1.Progress { return &bridge.Status.Progress },
		Rules:    bridgeRules,
	}
}

var bridgeRules = Rules{
	Parts: []string{
		v1alpha1.ConditionDPUClusterValid,
		v1alpha1.ConditionSecretsValid,
		v1alpha1.ConditionBlueFieldImageResolved,
		v1alpha1.ConditionMetalLBConfigured,
		v1alpha1.ConditionHostedClusterAvailable,
		v1alpha1.ConditionKubeconfigInjected,
		v1alpha1.ConditionCSRApprovalActive,
	},
	Passing: []string{
		v1alpha1.ReasonHostedClusterUnavailable,
		v1alpha1.ReasonDriftDetected,
		v1alpha1.ReasonHostedAPIUnreachable,
		v1alpha1.ReasonApprovalFailed,
	},
	ReadyMessage: "The hosted cluster is available, DPF has its kubeconfig, and CSR approval is active.",
	Phase:        bridgePhase,
}

func bridgePhase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	validating := step.Name == "Validate" || step.Name == "Claim"
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationCreate || operation == v1alpha1.OperationAdopt || operation == v1alpha1.OperationRestore:
		if validating {
			return v1alpha1.PhasePending
		}
		return v1alpha1.PhaseProvisioning
	case operation == v1alpha1.OperationObserve || validating && step.State == v1alpha1.StepBlocked:
		return v1alpha1.PhaseDegraded
	case operation == v1alpha1.OperationUpgrade:
		return v1alpha1.PhaseUpgrading
	default:
		return v1alpha1.PhaseUpdating
	}
}
