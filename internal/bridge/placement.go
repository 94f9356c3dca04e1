package bridge

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// haNodes is how many places HyperShift spreads a highly available etcd over.
const haNodes = 3

// checkPlacement refuses what the HostedCluster would accept and its pods would not.
func checkPlacement(spec v1alpha1.DPFHCPBridgeSpec) *resource.Problem {
	refuse := func(format string, args ...any) *resource.Problem {
		return blocked("", v1alpha1.ReasonPlacementInvalid, format+". Correct it.", args...)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(spec.NodeSelector[key])...); len(faults) > 0 {
			return refuse("spec.nodeSelector entry %.80q is not a label: %s", key, faults[0])
		}
	}
	for i, toleration := range spec.Tolerations {
		if fault := tolerationFault(toleration); fault != "" {
			return refuse("spec.tolerations[%d] %s", i, fault)
		}
	}
	return nil
}

func tolerationFault(t corev1.Toleration) string {
	exists := t.Operator == corev1.TolerationOpExists
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	switch {
	case !exists && t.Operator != "" && t.Operator != corev1.TolerationOpEqual:
		return "has an operator other than Equal or Exists"
	case t.Key == "" && !exists:
		return "has no key, which needs the operator Exists"
	case t.Key != "" && len(validation.IsQualifiedName(t.Key)) > 0:
		return "has an invalid key: " + strings.Join(validation.IsQualifiedName(t.Key), "; ")
	case exists && t.Value != "":
		return "has a value, which the operator Exists does not take"
	case len(validation.IsValidLabelValue(t.Value)) > 0:
		return "has a value that no taint can have"
	case !slices.Contains(effects, t.Effect):
		return "has an effect other than NoSchedule, PreferNoSchedule or NoExecute"
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		return "has tolerationSeconds, which needs the effect NoExecute"
	}
	return ""
}

// eligibleNodes picks the Nodes on which the control plane's pods could be scheduled.
func eligibleNodes(bridge *v1alpha1.DPFHCPBridge, nodes []*corev1.Node) []*corev1.Node {
	tolerations := append([]corev1.Toleration{
		{Key: "hypershift.openshift.io/control-plane", Value: "true", Effect: corev1.TaintEffectNoSchedule},
		{Key: "hypershift.openshift.io/cluster", Value: ControlPlaneNamespace(bridge), Effect: corev1.TaintEffectNoSchedule},
	}, bridge.Spec.Tolerations...)
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(tolerations, func(toleration corev1.Toleration) bool {
				return toleration.ToleratesTaint(logr.Discard(), &taint, false)
			})
	}
	selector := labels.SelectorFromValidatedSet(bridge.Spec.NodeSelector)
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return !selector.Matches(labels.Set(node.Labels)) || slices.ContainsFunc(node.Spec.Taints, repels) ||
			node.Spec.Unschedulable && repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	})
}

// checkNodeCount counts as HyperShift spreads: no two replicas on one Node, nor in one zone.
func checkNodeCount(bridge *v1alpha1.DPFHCPBridge, nodes []*corev1.Node) *resource.Problem {
	eligible, places := eligibleNodes(bridge, nodes), sets.New[string]()
	for _, node := range eligible {
		places.Insert(cmp.Or(node.Labels[corev1.LabelTopologyZone], "/"+node.Name))
	}
	switch {
	// A cluster that lists no Nodes at all keeps them elsewhere, and cannot be judged.
	case bridge.Spec.ControlPlaneAvailabilityPolicy != v1alpha1.HighlyAvailable || len(places) >= haNodes || len(nodes) == 0:
		return nil
	case len(eligible) >= haNodes:
		return blocked(clusterCondition, v1alpha1.ReasonNotEnoughNodes,
			"A HighlyAvailable control plane needs management Nodes in %d zones, and the %d that it may use are in %d. Correct their label %s, or apply the bridge anew with SingleReplica.",
			haNodes, len(eligible), len(places), corev1.LabelTopologyZone)
	}
	return blocked(clusterCondition, v1alpha1.ReasonNotEnoughNodes,
		"A HighlyAvailable control plane needs %d management Nodes, and %d match spec.nodeSelector with no cordon or taint that spec.tolerations lacks. "+
			"Add or label Nodes, change those fields, or apply the bridge anew with SingleReplica.", haNodes, len(eligible))
}

// checkNotANode refuses a VIP that MetalLB would accept, and then take from its Node, port 6443 and all.
func checkNotANode(nodes []*corev1.Node, vip string) *resource.Problem {
	for _, node := range nodes {
		for _, own := range node.Status.Addresses {
			if ip, err := netip.ParseAddr(own.Address); err == nil && ip.String() == vip {
				return blocked(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict,
					"The VIP %s is the address of Node %s, whose traffic MetalLB would take. Choose a free address.", vip, node.Name)
			}
		}
	}
	return nil
}

// nodeAddress picks the most public address of the first Ready Node that has one.
func nodeAddress(nodes []*corev1.Node) string {
	for _, node := range nodes {
		ready := false
		for _, condition := range node.Status.Conditions {
			ready = ready || condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
		}
		if !ready || node.DeletionTimestamp != nil {
			continue
		}
		for _, kind := range []corev1.NodeAddressType{corev1.NodeExternalDNS, corev1.NodeExternalIP, corev1.NodeInternalIP} {
			for _, candidate := range node.Status.Addresses {
				if candidate.Type == kind && candidate.Address != "" {
					return candidate.Address
				}
			}
		}
	}
	return ""
}
