package bridge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxNodePoolConfigs is HyperShift's limit on a NodePool's config entries.
const maxNodePoolConfigs = 10

// takeover starts the state for a cluster that exists already.
func (p *planner) takeover(operation v1alpha1.OperationType) *State {
	intent := p.desired.Copy()
	intent.Opening, intent.Applying = operation, operation
	intent.HostedClusterUID, intent.WasAvailable = p.cluster.GetUID(), p.cluster.HasBeenAvailable()
	intent.NodePortAddress, intent.Readvertising = "", false
	if nodePort := p.cluster.APIStrategy().NodePort; nodePort != nil {
		intent.NodePortAddress = nodePort.Address
	}
	name := p.cluster.EtcdKeyName()
	intent.EtcdKey = Secret{Name: name, Foreign: name != intent.EtcdKey.Name}
	if p.cluster.GetDeletionTimestamp() != nil {
		p.refuse(beingDeleted(p.cluster))
	}
	return intent
}

func beingDeleted(cluster *hypershift.HostedCluster) *resource.Problem {
	return blocked(clusterCondition, v1alpha1.ReasonHostedClusterLost,
		"%s is being deleted, though the bridge is not. Nothing is changed until it is gone.", resource.HeldBy(cluster))
}

// planAdoption takes over a cluster that no bridge has, provided that nothing about it would have to change.
func (p *planner) planAdoption() {
	intent := p.takeover(v1alpha1.OperationAdopt)
	intent.Adopting = true
	for _, credential := range Credentials {
		if entry, name := credential.In(intent), credential.UsedBy(p.cluster); entry.Name != name {
			entry.Name, entry.Foreign = name, true
		}
		p.checkOutlivesProvisioner(credential.UsedBy(p.cluster))
	}
	p.checkOutlivesProvisioner(p.cluster.EtcdKeyName())
	p.checkAdoptable(p.cluster)
	p.compareCluster(intent)
	p.adoptSite(intent)
	p.adoptNodePool(intent)
	p.adoptMetalLB(intent)
	p.checkClaims(intent, p.refuse)
	p.adoptKubeconfig()
	p.start(v1alpha1.OperationAdopt, intent)
}

func (p *planner) refuseAdoption(format string, args ...any) {
	p.refuse(blocked(clusterCondition, v1alpha1.ReasonAdoptionRefused, format, args...))
}

func (p *planner) checkAdoptable(object client.Object) {
	name := resource.Describe(object)
	if _, labelled := MakerOf(object); labelled && !p.me.Inherits(object) {
		p.refuseAdoption("%s %s. Delete that bridge with deletionPolicy Orphan first, or remove the object's dpfhcp.io labels if it is gone.", name, whose(object))
	}
	// HyperShift itself makes the HostedCluster an owner of its NodePools.
	if controller := metav1.GetControllerOf(object); controller != nil && (resource.KindOf(object).Kind != "NodePool" || controller.UID != p.cluster.GetUID()) {
		p.refuseAdoption("%s is still controlled by %s %s. Stop that controller and remove its owner reference.", name, controller.Kind, controller.Name)
	}
}

// checkOutlivesProvisioner is for Red Hat's operator, whose resource owns the Secrets and is deleted after an adoption. Other owners stay.
func (p *planner) checkOutlivesProvisioner(name string) {
	if secret := p.secret(name); secret != nil && slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DPFHCPProvisioner" }) {
		p.refuseAdoption("%s would be deleted with the DPFHCPProvisioner that owns it. Remove that owner reference, and retry the bridge.", resource.Describe(secret))
	}
}

// compareCluster names every field in which the live cluster is not what the spec says.
func (p *planner) compareCluster(intent *State) {
	spec, live := p.bridge.Spec, p.cluster.Spec
	if live.Platform.Type != hyperv1.NonePlatform {
		p.refuseAdoption("%s has the platform %s, and only None can be adopted.", p.cluster, live.Platform.Type)
	}
	differs := func(field string, same bool, have any) {
		if !same {
			p.refuseAdoption("spec.%s differs from %s, which has %v. Make the bridge say the same.", field, p.cluster, have)
		}
	}
	text := func(field, want, have string) { differs(field, want == have, cmp.Or(have, "none")) }
	text("ocpReleaseImage", spec.OCPReleaseImage, live.Release.Image)
	text("baseDomain", spec.BaseDomain, live.DNS.BaseDomain)
	// A cluster on the default class does not say which that was.
	text("etcdStorageClass", spec.EtcdStorageClass, cmp.Or(p.cluster.EtcdStorageClass(), spec.EtcdStorageClass))
	text("controlPlaneAvailabilityPolicy", string(spec.ControlPlaneAvailabilityPolicy), string(live.ControllerAvailabilityPolicy))
	text("infrastructureAvailabilityPolicy", string(spec.InfrastructureAvailabilityPolicy), string(live.InfrastructureAvailabilityPolicy))
	differs("nodeSelector", maps.Equal(spec.NodeSelector, live.NodeSelector), asJSON(live.NodeSelector))
	differs("tolerations", equality.Semantic.DeepEqual(spec.Tolerations, live.Tolerations), asJSON(live.Tolerations))
	differs("disableDefaultCatalogSources", !spec.DisableDefaultCatalogSources || p.cluster.CatalogsDisabled(), false)

	published, wanted := p.cluster.APIStrategy().Type, hyperv1.NodePort
	if spec.ExposeThroughLoadBalancer {
		wanted = hyperv1.LoadBalancer
	}
	differs("exposeThroughLoadBalancer", published == wanted, fmt.Sprintf("its API published as %s", published))
	if spec.NodePortAddress != "" {
		text("nodePortAddress", spec.NodePortAddress, intent.NodePortAddress)
	}
	if host := cmp.Or(p.publishedVIP(), p.cluster.Host()); host != "" && published == wanted {
		differs("metalLBVirtualIP", p.cluster.IsVIP(host, intent.VIP), host)
	}
	for _, difference := range p.immutableDifferences() {
		p.refuseAdoption("%s Make the bridge say the same.", difference)
	}
	text("networking.clusterNetwork", string(spec.Networking.ClusterNetwork), cidrs(live.Networking.ClusterNetwork))
	text("networking.serviceNetwork", string(spec.Networking.ServiceNetwork), cidrs(live.Networking.ServiceNetwork))
	text("networking.machineNetwork", string(spec.Networking.MachineNetwork), cidrs(live.Networking.MachineNetwork))
	// Where the field is absent, the CRD may not know it.
	if allocate := live.Networking.AllocateNodeCIDRs; allocate != "" && spec.Networking.AllocateNodeCIDRs != nil {
		differs("networking.allocateNodeCIDRs", *spec.Networking.AllocateNodeCIDRs == (allocate == "Enabled"), allocate)
	}
}

func (p *planner) adoptNodePool(intent *State) {
	var chosen *hypershift.NodePool
	for _, pool := range p.nodePools {
		if pool.Spec.ClusterName != p.bridge.Spec.ClusterName {
			continue
		}
		if ptr.Deref(pool.Spec.Replicas, 0) > 0 || pool.Spec.AutoScaling != nil {
			p.refuseAdoption("%s has replicas, and a cluster for DPUs manages no machines. Scale it to zero.", resource.Describe(pool))
		}
		if chosen == nil || pool.GetName() == intent.NodePool {
			chosen = pool
		}
	}
	if chosen == nil {
		p.checkFree(resource.Ref[hypershift.NodePool](p.local(intent.NodePool)))
		return
	}
	intent.NodePool = chosen.GetName()
	name := resource.Describe(chosen)
	p.checkAdoptable(chosen)
	if image := chosen.Spec.Release.Image; image != p.cluster.Spec.Release.Image {
		p.refuseAdoption("%s is on the release %s, which is not its HostedCluster's. Finish that upgrade first.", name, image)
	}
	adopted := chosen.DeepCopy()
	if p.builder(intent).NodePool(intent.Release).Mutate(adopted); len(adopted.Spec.Config) > maxNodePoolConfigs {
		p.refuseAdoption("%s has no room in spec.config for the BlueField override. Merge two of its entries.", name)
	}
}

func (p *planner) adoptMetalLB(intent *State) {
	if intent.VIP == "" {
		return
	}
	if missing := p.checkMetalLB(intent); missing != nil {
		p.refuse(missing)
		return
	}
	var adopted *metallb.IPAddressPool
	for _, pool := range p.pools {
		if !metallb.Contains(pool, intent.VIP) {
			continue
		}
		if metallb.Only(pool) == "" {
			p.refuseAdoption("%s holds other addresses beside the VIP %s, so it cannot become this bridge's. Give the VIP a pool of its own.",
				resource.Describe(pool), intent.VIP)
		}
		// Before the Service has the address, nothing else shows that it is this cluster's.
		namespace := ControlPlaneNamespace(p.bridge)
		if p.publishedVIP() != intent.VIP && !metallb.PinnedTo(pool, namespace) {
			p.refuseAdoption("%s holds the VIP %s, but nothing shows that it serves %s. Check spec.metalLBVirtualIP, or set the pool's serviceAllocation.namespaces to [%s].",
				resource.Describe(pool), intent.VIP, p.cluster, namespace)
		}
		p.checkAdoptable(pool)
		intent.Pool, adopted = pool.GetName(), pool
	}
	p.adoptAdvertisement(intent, adopted)
}

// adoptKubeconfig accepts a Secret that the DPUCluster names only if it leads to this very cluster.
func (p *planner) adoptKubeconfig() {
	if secret := p.injectedSecret(); LeadsTo(p.cluster, secret) {
		p.checkAdoptable(secret)
	} else {
		p.checkKubeconfigFree()
	}
}

// LeadsTo says whether a Secret holds a kubeconfig for a cluster.
func LeadsTo(cluster *hypershift.HostedCluster, secret *corev1.Secret) bool {
	return slices.ContainsFunc(append(slices.Clone(dpf.KubeconfigKeys), kubeconfig.HyperShiftKey), func(key string) bool {
		config, err := kubeconfig.Parse(DataOf(secret, key))
		return err == nil && config.Server == cluster.Endpoint()
	})
}

func cidrs(networks []hypershift.Network) string {
	each := make([]string, len(networks))
	for i, network := range networks {
		each[i] = network.CIDR
	}
	return strings.Join(each, ",")
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}
