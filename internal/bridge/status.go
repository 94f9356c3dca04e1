package bridge

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Rules say how a bridge's Ready and phase follow from the rest of its status.
var Rules = resource.Rules{
	Parts: []string{
		v1alpha1.ConditionDPUClusterValid,
		v1alpha1.ConditionSecretsValid,
		v1alpha1.ConditionBlueFieldImageResolved,
		v1alpha1.ConditionMetalLBConfigured,
		v1alpha1.ConditionHostedClusterAvailable,
		v1alpha1.ConditionKubeconfigInjected,
		v1alpha1.ConditionCSRApprovalActive,
		v1alpha1.ConditionBootTemplatePublished,
	},
	Optional: []string{v1alpha1.ConditionBootTemplatePublished},
	Transient: []string{
		v1alpha1.ReasonRestoring,
		v1alpha1.ReasonHostedClusterUnavailable,
		v1alpha1.ReasonDriftDetected,
		v1alpha1.ReasonHostedAPIUnreachable,
		v1alpha1.ReasonApprovalFailed,
		v1alpha1.ReasonIgnitionUnavailable,
		v1alpha1.ReasonPrefixUnavailable,
	},
	ReadyMessage: "The hosted cluster is available, DPF has its kubeconfig, and CSR approval is active.",
	Phase:        phase,
}

func phase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	validating := step.Name == "LookUpImages" || step.Name == "Validate" || step.Name == "Claim"
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationPause:
		return v1alpha1.PhasePaused
	case resource.Queues(step.Reason):
		return v1alpha1.PhaseWaiting
	case operation == v1alpha1.OperationCreate || operation == v1alpha1.OperationAdopt || operation == v1alpha1.OperationRestore:
		if validating {
			return v1alpha1.PhasePending
		}
		return v1alpha1.PhaseProvisioning
	case operation == v1alpha1.OperationObserve || (validating || aboutTemplates(operation)) && step.State == v1alpha1.StepBlocked:
		return v1alpha1.PhaseDegraded
	case operation == v1alpha1.OperationUpgrade:
		return v1alpha1.PhaseUpgrading
	default:
		return v1alpha1.PhaseUpdating
	}
}

func aboutTemplates(operation v1alpha1.OperationType) bool {
	return operation == v1alpha1.OperationPublish || operation == v1alpha1.OperationPrune
}

// Settled says that a bridge is Ready, or would be but for what holds up no profile: its own boot templates, and a change that has not begun and may not for days.
func Settled(bridge *v1alpha1.DPFHCPBridge) bool {
	progress := bridge.Status.Progress
	if progress.Operation != nil && aboutTemplates(progress.Operation.Type) || atGate(bridge) {
		progress.Operation = nil
	} else if bridge.Spec.DPUDeploymentRef == nil {
		return resource.Ready(bridge)
	}
	without := &v1alpha1.DPFHCPBridge{ObjectMeta: bridge.ObjectMeta, Status: v1alpha1.DPFHCPBridgeStatus{Progress: progress}}
	without.Status.Conditions = slices.Clone(progress.Conditions)
	meta.RemoveStatusCondition(&without.Status.Conditions, v1alpha1.ConditionBootTemplatePublished)
	Rules.Summarize(&without.Status.Progress, without)
	return resource.Ready(without)
}

func atGate(bridge *v1alpha1.DPFHCPBridge) bool {
	step := resource.CurrentStep(&bridge.Status.Progress)
	if step == nil || bridge.Status.Operation.Type != v1alpha1.OperationPause {
		return step != nil && resource.Queues(step.Reason)
	}
	state, _ := ReadState(bridge)
	return state != nil && state.Opening == "" && state.Applying == "" && !state.Updating && !state.Upgrading
}

// Report writes what was found into a bridge's status. CSR approval reports on itself.
func (p *Plan) Report(bridge *v1alpha1.DPFHCPBridge) {
	found, into := p.status, &bridge.Status
	for _, condition := range found.Conditions {
		meta.SetStatusCondition(&into.Conditions, condition)
	}
	if approval := meta.FindStatusCondition(into.Conditions, v1alpha1.ConditionCSRApprovalActive); approval != nil && Injected(bridge) {
		approval.ObservedGeneration = max(approval.ObservedGeneration, p.generation)
	} else if bridge.DeletionTimestamp == nil {
		resource.SetCondition(&into.Progress, p.generation, v1alpha1.ConditionCSRApprovalActive, false, v1alpha1.ReasonPending,
			"CSR approval starts once the kubeconfig is injected, and has not reached the hosted API yet.")
	}
	into.Warnings, into.NextWindow, into.PendingRelease = p.Warnings, found.NextWindow, found.PendingRelease
	into.HostedClusterRef, into.Endpoint, into.DPUCluster = found.HostedClusterRef, found.Endpoint, found.DPUCluster
	into.KubeconfigSecretRef, into.KubeconfigExpires = found.KubeconfigSecretRef, found.KubeconfigExpires
	if p.Operation != v1alpha1.OperationDelete {
		into.Version, into.BlueFieldImage = found.Version, found.BlueFieldImage
		if meta.FindStatusCondition(found.Conditions, v1alpha1.ConditionBootTemplatePublished) == nil {
			meta.RemoveStatusCondition(&into.Conditions, v1alpha1.ConditionBootTemplatePublished)
		}
	}
}

func (p *planner) summarize() {
	found, state := &p.out.status, p.state
	if p.ownsCluster() {
		found.HostedClusterRef = &v1alpha1.ObjectReference{Namespace: p.bridge.Namespace, Name: p.bridge.Spec.ClusterName}
		found.Endpoint = p.cluster.Endpoint()
		found.Version.ControlPlane, found.Version.DPUs = p.runningVersion(), p.cluster.DataPlane()
	}
	injected := p.summarizeKubeconfig()
	if p.dpuCluster != nil {
		found.DPUCluster = dpuClusterStatus(p.dpuCluster.Status.Phase, injected)
	}
	if p.bridge.DeletionTimestamp != nil {
		return
	}

	tagged, _ := release.Version(p.bridge.Spec.OCPReleaseImage)
	found.Version.Wanted = cmp.Or(p.desired.Release.Version, tagged)
	if state != nil {
		found.BlueFieldImage = cmp.Or(state.NodePoolRelease.BlueFieldImage, state.Release.BlueFieldImage)
	}
	p.condition(v1alpha1.ConditionDPUClusterValid, nil, "%s can take this bridge's kubeconfig.", resource.Name[dpf.DPUCluster](DPUClusterKey(p.bridge)))
	p.condition(v1alpha1.ConditionSecretsValid, nil, "The pull secret and the SSH key are valid.")
	p.condition(v1alpha1.ConditionBlueFieldImageResolved, nil, "OpenShift %s goes with the BlueField image %s.", p.desired.Release.Version, p.desired.Release.BlueFieldImage)
	if p.bridge.Spec.ExposeThroughLoadBalancer {
		p.condition(v1alpha1.ConditionMetalLBConfigured, p.metalLBState(), "%s", metalLBMessage(p.namespaces, cmp.Or(state, p.desired)))
	} else {
		resource.SetCondition(&found.Progress, p.bridge.Generation, v1alpha1.ConditionMetalLBConfigured, true, v1alpha1.ReasonNotRequired, "The API is published on a node port.")
	}
	p.condition(clusterCondition, p.clusterState(), "%s", availableMessage(p.bridge))
	var pending *resource.Problem
	if !injected {
		pending = p.whyNotInjected()
	}
	p.condition(v1alpha1.ConditionKubeconfigInjected, pending, "%s", InjectedMessage(p.bridge, p.namedKubeconfig()))
	if p.bridge.Spec.DPUDeploymentRef != nil {
		p.summarizeBoot()
	}
}

// metalLBMessage is the message of MetalLBConfigured when it is True.
func metalLBMessage(namespaces resource.Namespaces, state *State) string {
	return fmt.Sprintf("%s holds %s for the hosted API.", resource.Name[metallb.IPAddressPool](resource.Key{Namespace: namespaces.MetalLB, Name: state.Pool}), state.VIP)
}

// availableMessage is the message of HostedClusterAvailable when it is True.
func availableMessage(bridge *v1alpha1.DPFHCPBridge) string {
	return resource.Name[hypershift.HostedCluster](HostedClusterKey(bridge)) + " is available."
}

// InjectedMessage is the message of KubeconfigInjected when it is True.
func InjectedMessage(bridge *v1alpha1.DPFHCPBridge, secret resource.Key) string {
	return fmt.Sprintf("%s has the kubeconfig in %s.", resource.Name[dpf.DPUCluster](DPUClusterKey(bridge)), resource.Name[corev1.Secret](secret))
}

// condition makes a condition False for its problems, or else for what is pending, or else True.
func (p *planner) condition(name string, pending *resource.Problem, format string, args ...any) {
	own := slices.DeleteFunc(slices.Concat(p.out.Problems, p.out.Reported), func(problem *resource.Problem) bool { return problem.Condition != name })
	cmp.Or(resource.Join(own...), pending).Report(&p.out.status.Progress, p.bridge.Generation, name, fmt.Sprintf(format, args...))
}

func (p *planner) whyNotInjected() *resource.Problem {
	if p.ownsCluster() && p.cluster.Available() && p.cluster.KubeconfigKey().Name != "" {
		if _, unusable := ReadAdmin(p.cluster, p.secret(p.cluster.KubeconfigKey().Name)); unusable != nil {
			return unusable
		}
	}
	return transient("", v1alpha1.ReasonPending, "The kubeconfig is injected once the hosted cluster is available and the DPUCluster can take it.")
}

func (p *planner) metalLBState() *resource.Problem {
	state := p.state
	if state == nil {
		return transient("", v1alpha1.ReasonPending, "The pool is made once validation has passed.")
	}
	for _, want := range p.builder(state).MetalLB() {
		if item := p.objects.Item(want); item.Live == nil || state.Applying != "" && len(item.Diff()) > 0 {
			return transient("", v1alpha1.ReasonPending, "%s is not in place yet.", want)
		}
	}
	if p.ownsCluster() {
		return cmp.Or(checkEndpoint(p.cluster, state), CheckService(p.cluster, p.apiService(), state))
	}
	return nil
}

func (p *planner) clusterState() *resource.Problem {
	state := p.state
	if state == nil || !p.ownsCluster() {
		return transient("", v1alpha1.ReasonPending, "%s is not this bridge's yet.", p.clusterName())
	}
	// The address is MetalLBConfigured's business.
	anywhere := state.Copy()
	anywhere.VIP = ""
	if unhealthy := health(p.cluster, anywhere); unhealthy != nil {
		return unhealthy
	}
	if !state.Upgrading && p.cluster.Spec.Release.Image == state.Release.Image {
		return atVersion(p.cluster, state)
	}
	return nil
}

func (p *planner) summarizeKubeconfig() (injected bool) {
	if p.state == nil {
		return false
	}
	key := p.namedKubeconfig()
	content, intact := p.builder(p.state).IntactKubeconfig(p.injectedSecret())
	if !intact {
		return false
	}
	found := &p.out.status
	found.KubeconfigSecretRef = &v1alpha1.ObjectReference{Namespace: key.Namespace, Name: key.Name}
	if config, err := kubeconfig.Parse(content); err == nil && !config.Expires.IsZero() {
		found.KubeconfigExpires = &metav1.Time{Time: config.Expires}
	}
	return true
}

func dpuClusterStatus(phase string, injected bool) v1alpha1.DPUClusterStatus {
	found := v1alpha1.DPUClusterStatus{Phase: phase}
	if injected && (phase == "" || phase == "Pending" || phase == "Creating") {
		found.Hint = "DPF has the kubeconfig but has not taken the cluster up. If that lasts, check that DPFOperatorConfig has spec.staticClusterManager, which is off by default."
	}
	return found
}
