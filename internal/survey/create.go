package survey

import (
	"cmp"
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

const (
	clusterCondition = v1alpha1.ConditionHostedClusterAvailable
	// haNodes is how many nodes HyperShift spreads a highly available etcd over.
	haNodes = 3
)

// IsNew says, with one read, that a survey would plan Create from its first step.
func (s *Surveyor) IsNew(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (bool, error) {
	if bridge.Annotations[v1alpha1.AnnotationApplied] != "" {
		return false, nil
	}
	cluster, err := s.Client.Find(ctx, kube.HostedCluster, owner.HostedClusterKey(bridge))
	return cluster == nil && err == nil, err
}

// planOpening chooses how a bridge without a cluster of its own gets one.
func (l *look) planOpening() {
	switch inherited := applied.Inherited(l.bridge); {
	case l.cluster != nil && l.me.Inherits(kube.HostedCluster, l.cluster.Object):
		l.planRestore(inherited)
	case l.cluster != nil && wantsAdoption(l.bridge):
		l.planAdoption()
	default:
		if inherited != nil && l.cluster == nil {
			// A restore from backup may bring the bridge back before its cluster.
			l.refuse(l.checkLost(inherited))
		} else if l.out.Record == nil && l.cluster == nil && wantsAdoption(l.bridge) {
			l.refuse(problem(clusterCondition, v1alpha1.ReasonAdoptionRefused,
				"%s does not exist, so there is nothing to adopt. Check spec.clusterName, or remove the annotation %s to create a new cluster.",
				kube.HostedCluster.Describe(owner.HostedClusterKey(l.bridge)), v1alpha1.AnnotationAdopt))
		}
		l.planCreate(cmp.Or(l.out.Record, inherited))
	}
}

// checkLost holds the making of a cluster that existed before, until a person confirms it.
func (l *look) checkLost(record *applied.Record) *Problem {
	uid := string(record.HostedClusterUID)
	if uid == "" || l.bridge.Annotations[v1alpha1.AnnotationConfirmRecreate] == uid {
		return nil
	}
	return problem(clusterCondition, v1alpha1.ReasonHostedClusterLost,
		"%s has vanished. Restore it from a backup, or annotate the bridge with %s=%s to make it again with an empty etcd; its DPUs must then be reprovisioned.",
		kube.HostedCluster.Describe(owner.HostedClusterKey(l.bridge)), v1alpha1.AnnotationConfirmRecreate, uid)
}

// planCreate validates a cluster that does not exist yet. earlier is the record of an earlier try, or nil.
func (l *look) planCreate(earlier *applied.Record) {
	intent := l.wish.Copy()
	intent.Opening, intent.Applying = v1alpha1.OperationCreate, v1alpha1.OperationCreate
	if earlier != nil {
		intent.Pool, intent.Advertisement = earlier.Pool, earlier.Advertisement
		intent.NodePortAddress = cmp.Or(intent.NodePortAddress, earlier.NodePortAddress)
		// An Update follows, to clear away what the earlier try made and this one does not use.
		intent.Updating = true
	}
	l.read(
		objectID{kube.NodePool, l.local(intent.NodePool)},
		objectID{kube.Secret, l.local(intent.EtcdKey.Name)},
		objectID{kube.StorageClass, kube.Key{Name: l.bridge.Spec.EtcdStorageClass}},
		objectID{kube.Pool, kube.Key{Namespace: l.Namespaces.MetalLB, Name: intent.Pool}},
		objectID{kube.Advertisement, kube.Key{Namespace: l.Namespaces.MetalLB, Name: intent.Advertisement}},
	)
	l.checkNames(intent)
	l.checkManagementCluster(intent)
	l.checkVIP(intent)
	l.checkClaims(intent, l.refuse)
	l.checkKubeconfigFree()

	if record := l.out.Record; record != nil && record.HostedClusterUID == "" && len(l.out.Problems) == 0 && len(l.changes(record)) == 0 {
		l.resume(v1alpha1.OperationCreate)
		return
	}
	l.start(v1alpha1.OperationCreate, intent)
}

func (l *look) checkNames(intent *applied.Record) {
	name := kube.HostedCluster.Describe(owner.HostedClusterKey(l.bridge))
	namespace := owner.ControlPlaneNamespace(l.bridge)
	switch {
	case l.absent[kube.HostedCluster]:
		l.refuse(problem(clusterCondition, v1alpha1.ReasonHyperShiftNotInstalled,
			"%s cannot be made, because the HostedCluster CRD is not installed. Install HyperShift, on OpenShift through the multicluster engine.", name))
	case l.cluster != nil:
		l.refuse(problem(clusterCondition, v1alpha1.ReasonNameTaken,
			"%s exists and %s. Use another clusterName, or annotate the bridge with %s=true to take it over.",
			name, whose(kube.HostedCluster, l.cluster.Object), v1alpha1.AnnotationAdopt))
		return
	case len(namespace) > validation.DNS1123LabelMaxLength:
		l.refuse(problem(clusterCondition, v1alpha1.ReasonNameTooLong,
			"The control plane would run in Namespace %s, whose name has %d characters where 63 are allowed. Use a shorter clusterName or namespace.", namespace, len(namespace)))
	default:
		l.refuse(CheckNamespaceFree(l.get(kube.Namespace, kube.Key{Name: namespace})))
	}

	builder := l.builder(intent)
	l.checkFree(kube.NodePool, l.local(intent.NodePool))
	// The other names hold the lineage. Only an orphaned predecessor leaves them taken, and it leaves an etcd key.
	if l.checkFree(kube.Secret, l.local(intent.EtcdKey.Name)) {
		return
	}
	l.checkFree(kube.ConfigMap, builder.Override(intent.Release).Key())
	for _, credential := range desired.Credentials {
		l.checkFree(kube.Secret, l.local(credential.In(intent).Name))
	}
}

// CheckNamespaceFree refuses a control-plane namespace that exists before its HostedCluster does.
func CheckNamespaceFree(namespace *kube.Object) *Problem {
	switch {
	case namespace == nil:
		return nil
	case namespace.GetDeletionTimestamp() != nil:
		return passing(clusterCondition, v1alpha1.ReasonNamespaceTaken,
			"Namespace %s, in which the control plane will run, is still being deleted. The bridge goes on once it is gone.", namespace.GetName())
	default:
		return problem(clusterCondition, v1alpha1.ReasonNamespaceTaken,
			"Namespace %s exists and is not this cluster's. HyperShift would run the control plane in it and delete it with the cluster. Use another clusterName.", namespace.GetName())
	}
}

func (l *look) checkFree(kind kube.Kind, key kube.Key) bool {
	object := l.get(kind, key)
	if object == nil || l.me.Inherits(kind, object) {
		return true
	}
	l.refuse(NameTaken(kind, object))
	return false
}

// NameTaken tells of someone else's object that stands where ours should.
func NameTaken(kind kube.Kind, object *kube.Object) *Problem {
	condition := map[kube.Kind]string{
		kube.ConfigMap:     v1alpha1.ConditionBlueFieldImageResolved,
		kube.Secret:        v1alpha1.ConditionSecretsValid,
		kube.Pool:          v1alpha1.ConditionMetalLBConfigured,
		kube.Advertisement: v1alpha1.ConditionMetalLBConfigured,
	}[kind]
	return problem(cmp.Or(condition, clusterCondition), v1alpha1.ReasonNameTaken,
		"%s %s, so it is left alone, but the bridge needs its name. Delete it if nothing uses it, or put its dpfhcp.io labels back if they were removed.",
		kind.Describe(kube.KeyOf(object)), whose(kind, object))
}

func (l *look) checkManagementCluster(intent *applied.Record) {
	spec := l.bridge.Spec
	if l.get(kube.StorageClass, kube.Key{Name: spec.EtcdStorageClass}) == nil {
		l.refuse(problem(clusterCondition, v1alpha1.ReasonStorageClassNotFound,
			"StorageClass %s does not exist, so etcd would get no volumes. Create it, or apply the bridge anew with another etcdStorageClass.", spec.EtcdStorageClass))
	}
	needsAddress := !spec.ExposeThroughLoadBalancer && intent.NodePortAddress == ""
	highlyAvailable := spec.ControlPlaneAvailabilityPolicy == v1alpha1.HighlyAvailable
	nodes := l.managementNodes()
	l.refuse(checkNotANode(nodes, intent.VIP))
	if highlyAvailable {
		l.refuse(checkNodeCount(nodes, spec.NodeSelector))
	}
	if needsAddress {
		if intent.NodePortAddress = nodeAddress(nodes); intent.NodePortAddress == "" {
			l.refuse(problem(clusterCondition, v1alpha1.ReasonNotEnoughNodes,
				"No Ready management Node has an address for the node ports. Bring one up, or apply the bridge anew with spec.nodePortAddress."))
		}
	}
	l.checkNetworks(cmp.Or(intent.VIP, intent.NodePortAddress), clusterCondition)
}

func (l *look) managementNodes() []corev1.Node {
	objects := l.list(kube.Node, "", "")
	nodes := make([]corev1.Node, len(objects))
	for i, object := range objects {
		l.fail(kube.Decode(object, &nodes[i]))
	}
	return nodes
}

// checkNotANode refuses a VIP that MetalLB would accept, and then take from its Node, port 6443 and all.
func checkNotANode(nodes []corev1.Node, vip string) *Problem {
	for _, node := range nodes {
		for _, own := range node.Status.Addresses {
			if ip, err := netip.ParseAddr(own.Address); err == nil && ip.String() == vip {
				return problem(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict,
					"The VIP %s is the address of Node %s, whose traffic MetalLB would take. Choose a free address.", vip, node.Name)
			}
		}
	}
	return nil
}

func (l *look) checkNetworks(apiAddress, condition string) {
	networks := l.bridge.Spec.Networking
	for _, err := range address.CheckNetworks(networks.ClusterNetwork.List(), networks.ServiceNetwork.List(), networks.MachineNetwork.List(), apiAddress) {
		l.refuse(problem(condition, v1alpha1.ReasonNetworksInvalid, "spec.networking: %s", err))
	}
}

func checkNodeCount(nodes []corev1.Node, selector map[string]string) *Problem {
	matching := 0
	for _, node := range nodes {
		if labels.SelectorFromSet(selector).Matches(labels.Set(node.Labels)) {
			matching++
		}
	}
	// A cluster that lists no Nodes at all keeps them elsewhere, and cannot be judged.
	if matching >= haNodes || len(nodes) == 0 {
		return nil
	}
	return problem(clusterCondition, v1alpha1.ReasonNotEnoughNodes,
		"A HighlyAvailable control plane needs %d management Nodes, and %d match spec.nodeSelector. Add or label Nodes, change the selector, or apply the bridge anew with SingleReplica.", haNodes, matching)
}

// nodeAddress picks the most public address of the first Ready Node that has one.
func nodeAddress(nodes []corev1.Node) string {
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

// checkVIP checks that MetalLB can give the intent's VIP to us alone.
func (l *look) checkVIP(intent *applied.Record) {
	if !l.bridge.Spec.ExposeThroughLoadBalancer {
		return
	}
	if missing := l.checkMetalLB(intent); missing != nil {
		l.refuse(missing)
		return
	}
	for _, object := range l.builder(intent).MetalLB() {
		l.checkFree(object.Kind, object.Key())
	}
	for _, pool := range l.poolsWith(intent.VIP) {
		if pool.GetName() != intent.Pool && !l.me.Inherits(kube.Pool, pool) {
			l.refuse(problem(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict,
				"The VIP %s lies in %s, which %s. Choose another address, or take it out of that pool.",
				intent.VIP, kube.Pool.Describe(kube.KeyOf(pool)), whose(kube.Pool, pool)))
		}
	}
}

func (l *look) checkMetalLB(record *applied.Record) *Problem {
	const condition, reason = v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonMetalLBNotInstalled
	pool := l.get(kube.Pool, kube.Key{Namespace: l.Namespaces.MetalLB, Name: record.Pool})
	l.get(kube.Advertisement, kube.Key{Namespace: l.Namespaces.MetalLB, Name: record.Advertisement})
	if l.absent[kube.Pool] || l.absent[kube.Advertisement] {
		return problem(condition, reason, "MetalLB is not installed: the CRD of IPAddressPool or L2Advertisement is missing. Install MetalLB.")
	}
	if pool == nil && l.get(kube.Namespace, kube.Key{Name: l.Namespaces.MetalLB}) == nil {
		return problem(condition, reason, "Namespace %s does not exist. Install MetalLB there, or set --metallb-namespace to where it runs.", l.Namespaces.MetalLB)
	}
	return nil
}

// poolsWith gives the live pools that hold an address.
func (l *look) poolsWith(vip string) []*kube.Object {
	ip, err := netip.ParseAddr(vip)
	if err != nil || l.err != nil {
		return nil
	}
	listed, err := l.Lists.Pools(l.ctx, l.Namespaces.MetalLB)
	l.fail(err)
	var pools []*kube.Object
	for _, pool := range listed {
		if pool.Contains(ip) {
			if live := l.get(kube.Pool, pool.Key); live != nil && metallb.ViewPool(live).Contains(ip) {
				pools = append(pools, live)
			}
		}
	}
	return sortedByName(pools)
}

// checkClaims reads the claims that a record needs, and reports those that another holds.
func (l *look) checkClaims(record *applied.Record, report func(*Problem)) {
	ledger := claim.Ledger{Client: l.Client, Namespace: l.Namespaces.Own}
	l.out.Claims = nil
	for _, wanted := range claim.ForBridge(l.bridge, record.VIP, record.LastGoodVIP) {
		if l.err != nil {
			return
		}
		state, err := ledger.Check(l.ctx, ledger.Bridge(l.bridge), wanted)
		l.fail(err)
		l.out.Claims = append(l.out.Claims, ClaimState{wanted, state})
		switch {
		case state.Rival == "":
		case wanted.Kind == claim.DPUCluster:
			report(problem(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse,
				"DPUCluster %s belongs to %s. Use another DPUCluster, or delete that one first.", wanted.Thing, state.Rival))
		case wanted.Kind == claim.VIP:
			report(problem(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict,
				"The VIP %s is claimed by %s. Choose another address.", wanted.Thing, state.Rival))
		default:
			report(problem(clusterCondition, v1alpha1.ReasonNamespaceTaken,
				"The control-plane Namespace %s is claimed by %s. Use another clusterName.", wanted.Thing, state.Rival))
		}
	}
}
