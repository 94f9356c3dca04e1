package bridge

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// checkLost holds the making of a cluster that existed before, until a person confirms it.
func (p *planner) checkLost(state *State) *resource.Problem {
	uid := string(state.HostedClusterUID)
	if uid == "" || p.bridge.Annotations[v1alpha1.AnnotationConfirmRecreate] == uid {
		return nil
	}
	return blocked(clusterCondition, v1alpha1.ReasonHostedClusterLost,
		"%s has vanished. Restore it from a backup, or %s", p.clusterName(), p.howToRecreate(uid))
}

// checkPredecessorLost is checkLost for a bridge without a state of its own. A plain manifest knows of no earlier cluster, but an etcd key tells of one.
func (p *planner) checkPredecessorLost() *resource.Problem {
	if p.inherited != nil && p.inherited.HostedClusterUID != "" {
		return p.checkLost(p.inherited)
	}
	// The key outlasts a recreation, so a confirmation that named it would fit the next loss too.
	key, uid := p.secret(p.desired.EtcdKey.Name), string(p.bridge.UID)
	if !p.me.Inherits(key) || p.bridge.Annotations[v1alpha1.AnnotationConfirmRecreate] == uid {
		return nil
	}
	return blocked(clusterCondition, v1alpha1.ReasonHostedClusterLost,
		"%s does not exist, but its etcd key does, in %s. Restore the cluster from a backup, or %s", p.clusterName(), resource.Describe(key), p.howToRecreate(uid))
}

func (p *planner) howToRecreate(uid string) string {
	etcd := "with an empty etcd"
	if p.bridge.Spec.Etcd.RestoreSnapshotURL != "" {
		etcd = "from the snapshot in spec.etcd"
	}
	return fmt.Sprintf("annotate the bridge with %s=%s to make it again %s; its DPUs must then be reprovisioned.", v1alpha1.AnnotationConfirmRecreate, uid, etcd)
}

// planCreate validates a cluster that does not exist yet. earlier is the state of an earlier try, or nil.
func (p *planner) planCreate(earlier *State) {
	intent := p.desired.Copy()
	intent.Opening, intent.Applying = v1alpha1.OperationCreate, v1alpha1.OperationCreate
	if earlier != nil {
		intent.Pool, intent.Advertisement = cmp.Or(earlier.Pool, intent.Pool), cmp.Or(earlier.Advertisement, intent.Advertisement)
		intent.NodePortAddress = cmp.Or(intent.NodePortAddress, earlier.NodePortAddress)
		// An Update follows, to clear away what the earlier try made and this one does not use.
		intent.Updating = true
	}
	p.refuse(checkArchitecture(p.bridge.Spec.OCPReleaseImage, release.Architecture(p.bridge.Spec.OCPReleaseImage)))
	p.checkNames(intent)
	p.checkManagementCluster(intent)
	p.checkVIP(intent)
	p.checkClaims(intent, p.refuse)
	p.checkKubeconfigFree()

	if state := p.state; state != nil && state.HostedClusterUID == "" && len(p.out.Problems) == 0 && len(p.changes(state)) == 0 {
		p.resume(v1alpha1.OperationCreate)
		return
	}
	p.start(v1alpha1.OperationCreate, intent)
}

func (p *planner) checkNames(intent *State) {
	name := p.clusterName()
	namespace := ControlPlaneNamespace(p.bridge)
	switch {
	case !p.objects.Installed(p.cluster):
		p.refuse(blocked(clusterCondition, v1alpha1.ReasonHyperShiftNotInstalled,
			"%s cannot be made, because the HostedCluster CRD is not installed. Install HyperShift, on OpenShift through the multicluster engine.", name))
	case p.cluster != nil:
		p.refuse(blocked(clusterCondition, v1alpha1.ReasonNameTaken,
			"%s exists and %s. Use another clusterName, or annotate the bridge with %s=true to take it over.",
			name, whose(p.cluster), v1alpha1.AnnotationAdopt))
		return
	case len(namespace) > validation.DNS1123LabelMaxLength:
		p.refuse(blocked(clusterCondition, v1alpha1.ReasonNameTooLong,
			"The control plane would run in Namespace %s, whose name has %d characters where 63 are allowed. Use a shorter clusterName or namespace.", namespace, len(namespace)))
	default:
		p.refuse(CheckNamespaceFree(p.namespace(namespace)))
	}

	p.checkFree(resource.Ref[hypershift.NodePool](p.local(intent.NodePool)))
	// The other names hold the lineage. Only an orphaned predecessor leaves them taken, and it leaves an etcd key.
	if !p.checkFree(p.secretRef(intent.EtcdKey.Name)) {
		if intent.Release.Image != "" {
			p.checkFree(p.builder(intent).Override(intent.Release).Object)
		}
		p.checkFree(p.secretRef(intent.PullSecret.Name))
		p.checkFree(p.secretRef(intent.SSHKey.Name))
	}
}

// CheckNamespaceFree refuses a control-plane namespace that exists before its HostedCluster does.
func CheckNamespaceFree(namespace *corev1.Namespace) *resource.Problem {
	switch {
	case namespace == nil:
		return nil
	case namespace.GetDeletionTimestamp() != nil:
		return transient(clusterCondition, v1alpha1.ReasonNamespaceTaken,
			"Namespace %s, in which the control plane will run, is still being deleted. The bridge goes on once it is gone.", namespace.GetName())
	default:
		return blocked(clusterCondition, v1alpha1.ReasonNamespaceTaken,
			"Namespace %s exists and is not this cluster's. HyperShift would run the control plane in it and delete it with the cluster. Use another clusterName.", namespace.GetName())
	}
}

func (p *planner) checkFree(ref client.Object) bool {
	object := p.objects.Live(ref)
	if object == nil || p.me.Inherits(object) {
		return true
	}
	p.refuse(NameTaken(object))
	return false
}

// NameTaken tells of someone else's object that stands where ours should.
func NameTaken(object client.Object) *resource.Problem {
	condition := map[string]string{
		"ConfigMap":        v1alpha1.ConditionBlueFieldImageResolved,
		"Secret":           v1alpha1.ConditionSecretsValid,
		"IPAddressPool":    v1alpha1.ConditionMetalLBConfigured,
		"L2Advertisement":  v1alpha1.ConditionMetalLBConfigured,
		"BGPAdvertisement": v1alpha1.ConditionMetalLBConfigured,
	}[resource.KindOf(object).Kind]
	return blocked(cmp.Or(condition, clusterCondition), v1alpha1.ReasonNameTaken,
		"%s %s, so it is left alone, but the bridge needs its name. Delete it if nothing uses it, or put its dpfhcp.io labels back if they were removed.",
		resource.Describe(object), whose(object))
}

func (p *planner) checkManagementCluster(intent *State) {
	spec := p.bridge.Spec
	if resource.Lookup[storagev1.StorageClass](&p.objects, resource.Key{Name: spec.EtcdStorageClass}) == nil {
		p.refuse(blocked(clusterCondition, v1alpha1.ReasonStorageClassNotFound,
			"StorageClass %s does not exist, so etcd would get no volumes. Create it, or apply the bridge anew with another etcdStorageClass.", spec.EtcdStorageClass))
	}
	p.refuse(checkNotANode(p.nodes, intent.VIP))
	p.refuse(checkNodeCount(p.bridge, p.nodes))
	if !spec.ExposeThroughLoadBalancer && intent.NodePortAddress == "" {
		// A Node that is power-cycled for its DPUs would take every DPU's API with it.
		steady := slices.DeleteFunc(slices.Clone(p.nodes), func(node *corev1.Node) bool { return dpf.HoldsDPUs(node) })
		if intent.NodePortAddress = cmp.Or(nodeAddress(steady), nodeAddress(p.nodes)); intent.NodePortAddress == "" {
			p.refuse(blocked(clusterCondition, v1alpha1.ReasonNotEnoughNodes,
				"No Ready management Node has an address for the node ports. Bring one up, or apply the bridge anew with spec.nodePortAddress."))
		}
	}
	p.checkNetworks(cmp.Or(intent.VIP, intent.NodePortAddress), clusterCondition)
}
