package bridge

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// SharedName follows the other cluster in the warning ClusterNameShared.
const SharedName = " has the same name."

// warn names the risks that hold nothing up.
func (p *planner) warn() {
	add := func(reason, format string, args ...any) {
		p.out.Warnings = append(p.out.Warnings, v1alpha1.Warning{Reason: reason, Message: resource.Trim(fmt.Sprintf(format, args...))})
	}
	p.out.Warnings = append(p.out.Warnings, p.dnsWarning()...)
	spec, state := p.bridge.Spec, cmp.Or(p.state, p.desired)

	if running := p.state != nil && p.ownsCluster(); running {
		image := p.cluster.Spec.Release.Image
		if unfit := checkArchitecture(image, cmp.Or(p.cluster.Architecture(), release.Architecture(image))); unfit != nil && state.checkPayload(p.cluster) == nil {
			add(unfit.Reason, "%s", unfit.Message)
		}
		if p.cluster.Paused() {
			add(v1alpha1.ReasonHostedClusterPaused, "%s %s. Edits are held until that is removed or runs out.", p.cluster, pausedClause)
		}
		if !state.Upgrading && state.NodePoolMustWait(p.cluster) {
			add(v1alpha1.ReasonNodePoolBehind, "%s, and so the DPUs' ignition, stays on %s: HyperShift takes %s there only once joined DPUs have let the hosted cluster finish that rollout. It then follows by itself.",
				resource.Name[hypershift.NodePool](p.local(state.NodePool)), state.NodePoolRelease.Version, state.Release.Version)
		}
	}

	if ptr.Deref(spec.Networking.AllocateNodeCIDRs, true) {
		const advice = "so its Nodes get no pod ranges, which DPF's Flannel needs. Run a node IPAM controller in it, or use a CNI that assigns its own."
		if release.Before(state.Release.Version, "4.22") {
			add(v1alpha1.ReasonNodeCIDRsNotAllocated, "%s runs %s, and networking.allocateNodeCIDRs has no effect before 4.22, %s", p.clusterName(), state.Release.Version, advice)
		} else if p.ownsCluster() && p.cluster.Spec.Networking.AllocateNodeCIDRs == "" {
			add(v1alpha1.ReasonNodeCIDRsNotAllocated, "%s was made without networking.allocateNodeCIDRs, %s", p.clusterName(), advice)
		}
	}

	if at := slices.IndexFunc(p.namesakes, func(other *hypershift.HostedCluster) bool { return other.Namespace != p.bridge.Namespace }); at >= 0 {
		add(v1alpha1.ReasonClusterNameShared, "%s"+SharedName+" The multicluster engine imports each cluster under its name alone, so it can import only one of them. "+
			"Give a new bridge a clusterName of its own.", p.namesakes[at])
	}

	if at := slices.IndexFunc(p.nodes, func(node *corev1.Node) bool { return dpf.HoldsDPUs(node) }); at >= 0 && len(spec.NodeSelector) == 0 {
		add(v1alpha1.ReasonMayRunOnDPUHosts, "Management Nodes such as %s hold DPUs, and are power-cycled when those are provisioned. With no spec.nodeSelector, the control plane may run on one. "+
			"Set it to node-role.kubernetes.io/control-plane, with a toleration, and set spec.advertisement.nodeSelectors likewise.", p.nodes[at].Name)
	}
	if why := cmp.Or(p.whyUnannounced(), p.peersMissing()); why != "" {
		add(v1alpha1.ReasonVIPNotAnnounced, "%s", why)
	} else if spec.ExposeThroughLoadBalancer && p.excludedFromAnnouncing() {
		add(v1alpha1.ReasonVIPNotAnnounced, "Every management Node that may announce the VIP has the label %s, so MetalLB announces it from none. Remove it from some, or run MetalLB's speaker with --ignore-exclude-lb.",
			corev1.LabelNodeExcludeBalancers)
	}

	if key := p.desired.EtcdKey.Name; spec.Etcd.RestoreSnapshotURL != "" && p.cluster == nil && p.secret(key) == nil {
		add(v1alpha1.ReasonSnapshotWithoutKey, "%s does not exist, so the cluster gets a new etcd key, which cannot read the Secrets in the snapshot of an encrypted etcd. "+
			"If spec.etcd.restoreSnapshotURL is of an earlier bridge's cluster, restore that Secret first.", resource.Describe(p.secretRef(key)))
	}
}
