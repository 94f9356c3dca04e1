package survey

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// facts are a survey's findings in the shape of a status.
type facts struct {
	generation int64
	status     v1alpha1.DPFHCPBridgeStatus
}

// Report writes the findings into a bridge's status. CSR approval reports on itself.
func (s *Survey) Report(bridge *v1alpha1.DPFHCPBridge) {
	found, into := s.facts.status, &bridge.Status
	for _, condition := range found.Conditions {
		meta.SetStatusCondition(&into.Conditions, condition)
	}
	if approval := meta.FindStatusCondition(into.Conditions, v1alpha1.ConditionCSRApprovalActive); approval != nil && applied.Injected(bridge) {
		approval.ObservedGeneration = max(approval.ObservedGeneration, s.facts.generation)
	} else if bridge.DeletionTimestamp == nil {
		status.Set(&into.Progress, s.facts.generation, v1alpha1.ConditionCSRApprovalActive, false, v1alpha1.ReasonPending,
			"CSR approval starts once the kubeconfig is injected, and has not reached the hosted API yet.")
	}
	into.HostedClusterRef, into.Endpoint, into.DPUCluster = found.HostedClusterRef, found.Endpoint, found.DPUCluster
	into.KubeconfigSecretRef, into.KubeconfigExpires = found.KubeconfigSecretRef, found.KubeconfigExpires
	if s.Operation != v1alpha1.OperationDelete {
		into.Version, into.BlueFieldImage = found.Version, found.BlueFieldImage
	}
}

// Health says why a cluster is not yet, or no longer, what a record asks for, leaving its version aside.
func Health(cluster *hypershift.Cluster, record *applied.Record) *Problem {
	if blocker, firm := cluster.Blocker(); blocker != "" {
		found := problem(clusterCondition, v1alpha1.ReasonHostedClusterBlocked, "HyperShift cannot go on with %s: %s. Mend that; the bridge keeps watching.", cluster, blocker)
		found.Passing = !firm
		return found
	}
	return Serving(cluster, record)
}

// Serving is Health without HyperShift's blockers: it asks only for an API at the right address.
func Serving(cluster *hypershift.Cluster, record *applied.Record) *Problem {
	if wrong := checkEndpoint(cluster, record); wrong != nil {
		return wrong
	}
	if !cluster.Available() {
		return passing(clusterCondition, v1alpha1.ReasonHostedClusterUnavailable, "Waiting for %s to become available: %s", cluster, cluster.WhyUnavailable())
	}
	if cluster.Host() == "" {
		return passing(clusterCondition, v1alpha1.ReasonHostedClusterUnavailable, "Waiting for %s to publish its endpoint.", cluster)
	}
	return nil
}

func checkEndpoint(cluster *hypershift.Cluster, record *applied.Record) *Problem {
	const condition = v1alpha1.ConditionMetalLBConfigured
	switch host := cluster.Host(); {
	case host == "" || cluster.IsVIP(host, record.VIP):
		return nil
	case record.LastGoodVIP != "":
		return passing(condition, v1alpha1.ReasonProgressing,
			"Waiting for the endpoint of %s to move from %s to %s. MetalLB before 0.14 does so only when its controller is restarted.", cluster, host, record.VIP)
	default:
		return problem(condition, v1alpha1.ReasonEndpointMismatch,
			"%s is published at %s, not at the VIP %s: MetalLB took the address from another pool. Keep that pool from its kube-apiserver Service, then delete the Service so that it is assigned anew.",
			cluster, host, record.VIP)
	}
}

func (l *look) gatherFacts() {
	l.out.facts.generation = l.bridge.Generation
	found, record := &l.out.facts.status, l.out.Record
	if l.ownsCluster() {
		found.HostedClusterRef = &v1alpha1.ObjectReference{Namespace: l.bridge.Namespace, Name: l.bridge.Spec.ClusterName}
		found.Endpoint = l.cluster.Endpoint()
		found.Version.ControlPlane, found.Version.DPUs = l.runningVersion(), l.cluster.DataPlane()
	}
	injected := l.gatherKubeconfig()
	if object := l.dpuCluster(); object != nil {
		found.DPUCluster = dpuClusterStatus(dpf.ViewCluster(object).Phase, injected)
	}
	if l.bridge.DeletionTimestamp != nil {
		return
	}

	tagged, _ := release.Version(l.bridge.Spec.OCPReleaseImage)
	found.Version.Wanted = cmp.Or(l.wish.Release.Version, tagged)
	if record != nil {
		found.BlueFieldImage = cmp.Or(record.NodePoolRelease.BlueFieldImage, record.Release.BlueFieldImage)
	}
	l.condition(v1alpha1.ConditionDPUClusterValid, nil, "%s can take this bridge's kubeconfig.", kube.DPUCluster.Describe(owner.DPUClusterKey(l.bridge)))
	l.condition(v1alpha1.ConditionSecretsValid, nil, "The pull secret and the SSH key are valid.")
	l.condition(v1alpha1.ConditionBlueFieldImageResolved, nil, "OpenShift %s goes with the BlueField image %s.", l.wish.Release.Version, l.wish.Release.BlueFieldImage)
	if l.bridge.Spec.ExposeThroughLoadBalancer {
		l.condition(v1alpha1.ConditionMetalLBConfigured, l.metalLBState(), "%s", MetalLBMessage(l.Namespaces, cmp.Or(record, l.wish)))
	} else {
		status.Set(&found.Progress, l.bridge.Generation, v1alpha1.ConditionMetalLBConfigured, true, v1alpha1.ReasonNotRequired, "The API is published on a node port.")
	}
	l.condition(clusterCondition, l.clusterState(), "%s", AvailableMessage(l.bridge))
	var pending *Problem
	if !injected {
		pending = l.whyNotInjected()
	}
	l.condition(v1alpha1.ConditionKubeconfigInjected, pending, "%s", InjectedMessage(l.bridge, l.namedKubeconfig()))
}

// MetalLBMessage is the message of MetalLBConfigured when it is True.
func MetalLBMessage(namespaces owner.Namespaces, record *applied.Record) string {
	return fmt.Sprintf("%s holds %s for the hosted API.", kube.Pool.Describe(kube.Key{Namespace: namespaces.MetalLB, Name: record.Pool}), record.VIP)
}

// AvailableMessage is the message of HostedClusterAvailable when it is True.
func AvailableMessage(bridge *v1alpha1.DPFHCPBridge) string {
	return kube.HostedCluster.Describe(owner.HostedClusterKey(bridge)) + " is available."
}

// InjectedMessage is the message of KubeconfigInjected when it is True.
func InjectedMessage(bridge *v1alpha1.DPFHCPBridge, secret kube.Key) string {
	return fmt.Sprintf("%s has the kubeconfig in %s.", kube.DPUCluster.Describe(owner.DPUClusterKey(bridge)), kube.Secret.Describe(secret))
}

// condition makes a condition False for its problems and faults, or else for its state, or else True.
func (l *look) condition(name string, state *Problem, format string, args ...any) {
	own := slices.DeleteFunc(slices.Concat(l.out.Problems, l.out.Faults), func(p Problem) bool { return p.Condition != name })
	progress := &l.out.facts.status.Progress
	if why := cmp.Or(join(slices.Compact(own)), state); why != nil {
		status.Set(progress, l.bridge.Generation, name, false, why.Reason, why.Message)
		return
	}
	status.Set(progress, l.bridge.Generation, name, true, v1alpha1.ReasonAsExpected, fmt.Sprintf(format, args...))
}

func (l *look) whyNotInjected() *Problem {
	if l.ownsCluster() && l.cluster.Available() && l.cluster.KubeconfigKey().Name != "" {
		if _, unusable := ReadAdmin(l.cluster, l.get(kube.Secret, l.cluster.KubeconfigKey())); unusable != nil {
			return unusable
		}
	}
	return passing("", v1alpha1.ReasonPending, "The kubeconfig is injected once the hosted cluster is available and the DPUCluster can take it.")
}

func (l *look) metalLBState() *Problem {
	record := l.out.Record
	if record == nil {
		return passing("", v1alpha1.ReasonPending, "The pool is made once validation has passed.")
	}
	for _, want := range l.builder(record).MetalLB() {
		if live := l.get(want.Kind, want.Key()); live == nil || len(want.Differences(live)) > 0 && record.Applying != "" {
			return passing("", v1alpha1.ReasonPending, "%s is not in place yet.", want)
		}
	}
	if l.ownsCluster() {
		return checkEndpoint(l.cluster, record)
	}
	return nil
}

func (l *look) clusterState() *Problem {
	record := l.out.Record
	if record == nil || !l.ownsCluster() {
		return passing("", v1alpha1.ReasonPending, "%s is not this bridge's yet.", kube.HostedCluster.Describe(owner.HostedClusterKey(l.bridge)))
	}
	// The address is MetalLBConfigured's business.
	anywhere := record.Copy()
	anywhere.VIP = ""
	if unhealthy := Health(l.cluster, anywhere); unhealthy != nil {
		return unhealthy
	}
	if !record.Upgrading && l.cluster.Spec.Release.Image == record.Release.Image {
		return AtVersion(l.cluster, record)
	}
	return nil
}

// AtVersion says that the control plane has yet to reach the record's version.
func AtVersion(cluster *hypershift.Cluster, record *applied.Record) *Problem {
	if !cluster.Behind(record.Release.Version) {
		return nil
	}
	return passing(clusterCondition, v1alpha1.ReasonProgressing, "Waiting for the control plane of %s to run %s; it reports %s.",
		cluster, record.Release.Version, cmp.Or(cluster.Running(), cluster.Accepted()))
}

func (l *look) gatherKubeconfig() (injected bool) {
	if l.out.Record == nil {
		return false
	}
	key := l.namedKubeconfig()
	content, intact := l.builder(l.out.Record).IntactKubeconfig(l.get(kube.Secret, key))
	if !intact {
		return false
	}
	found := &l.out.facts.status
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
