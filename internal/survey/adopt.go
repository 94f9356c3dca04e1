package survey

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// maxNodePoolConfigs is HyperShift's limit on a NodePool's config entries.
const maxNodePoolConfigs = 10

// takeover starts the record for a cluster that exists already.
func (l *look) takeover(operation v1alpha1.OperationType) *applied.Record {
	intent := l.wish.Copy()
	intent.Opening, intent.Applying = operation, operation
	intent.HostedClusterUID, intent.WasAvailable = l.cluster.Object.GetUID(), l.cluster.HasBeenAvailable()
	intent.NodePortAddress = ""
	if nodePort := l.cluster.APIStrategy().NodePort; nodePort != nil {
		intent.NodePortAddress = nodePort.Address
	}
	name := l.cluster.EtcdKeyName()
	intent.EtcdKey = applied.Secret{Name: name, Foreign: name != intent.EtcdKey.Name}
	if l.cluster.Object.GetDeletionTimestamp() != nil {
		l.refuse(beingDeleted(l.cluster))
	}
	return intent
}

func beingDeleted(cluster *hypershift.Cluster) *Problem {
	return problem(clusterCondition, v1alpha1.ReasonHostedClusterLost,
		"%s is being deleted, though the bridge is not. Nothing is changed until it is gone.", kube.HeldBy(kube.HostedCluster, cluster.Object))
}

// referencedSecret names the Secret that the live HostedCluster uses for a credential.
func (l *look) referencedSecret(credential desired.Credential) string {
	if credential.Component == owner.PullSecret {
		return l.cluster.Spec.PullSecret.Name
	}
	return l.cluster.Spec.SSHKey.Name
}

// planAdoption takes over a cluster that no bridge has, provided that nothing about it would have to change.
func (l *look) planAdoption() {
	intent := l.takeover(v1alpha1.OperationAdopt)
	intent.Adopting = true
	for _, credential := range desired.Credentials {
		if entry, name := credential.In(intent), l.referencedSecret(credential); entry.Name != name {
			entry.Name, entry.Foreign = name, true
		}
	}
	l.checkAdoptable(kube.HostedCluster, l.cluster.Object)
	l.compareCluster(intent)
	l.adoptNodePool(intent)
	l.adoptMetalLB(intent)
	l.checkClaims(intent, l.refuse)
	l.adoptKubeconfig()
	l.start(v1alpha1.OperationAdopt, intent)
}

func (l *look) refuseAdoption(format string, args ...any) {
	l.refuse(problem(clusterCondition, v1alpha1.ReasonAdoptionRefused, format, args...))
}

func (l *look) checkAdoptable(kind kube.Kind, object *kube.Object) {
	name := kind.Describe(kube.KeyOf(object))
	if _, labelled := owner.Read(kind, object); labelled && !l.me.Inherits(kind, object) {
		l.refuseAdoption("%s %s. Delete that bridge with deletionPolicy Orphan first, or remove the object's dpfhcp.io labels if it is gone.", name, whose(kind, object))
	}
	// HyperShift itself makes the HostedCluster an owner of its NodePools.
	if controller := metav1.GetControllerOf(object); controller != nil && (kind != kube.NodePool || controller.UID != l.cluster.Object.GetUID()) {
		l.refuseAdoption("%s is still controlled by %s %s. Stop that controller and remove its owner reference.", name, controller.Kind, controller.Name)
	}
}

// compareCluster names every field in which the live cluster is not what the spec says.
func (l *look) compareCluster(intent *applied.Record) {
	spec, live := l.bridge.Spec, l.cluster.Spec
	if live.Platform.Type != hyperv1.NonePlatform {
		l.refuseAdoption("%s has the platform %s, and only None can be adopted.", l.cluster, live.Platform.Type)
	}
	differs := func(field string, same bool, have any) {
		if !same {
			l.refuseAdoption("spec.%s differs from %s, which has %v. Make the bridge say the same.", field, l.cluster, have)
		}
	}
	text := func(field, want, have string) { differs(field, want == have, cmp.Or(have, "none")) }
	text("ocpReleaseImage", spec.OCPReleaseImage, live.Release.Image)
	text("baseDomain", spec.BaseDomain, live.DNS.BaseDomain)
	text("etcdStorageClass", spec.EtcdStorageClass, kube.Text(l.cluster.Object, "spec", "etcd", "managed", "storage", "persistentVolume", "storageClassName"))
	text("controlPlaneAvailabilityPolicy", string(spec.ControlPlaneAvailabilityPolicy), string(live.ControllerAvailabilityPolicy))
	text("infrastructureAvailabilityPolicy", string(spec.InfrastructureAvailabilityPolicy), string(live.InfrastructureAvailabilityPolicy))
	differs("nodeSelector", maps.Equal(spec.NodeSelector, live.NodeSelector), live.NodeSelector)
	differs("tolerations", equality.Semantic.DeepEqual(spec.Tolerations, live.Tolerations), kube.Field(l.cluster.Object, "spec", "tolerations"))

	published, wanted := l.cluster.APIStrategy().Type, hyperv1.NodePort
	if spec.ExposeThroughLoadBalancer {
		wanted = hyperv1.LoadBalancer
	}
	differs("exposeThroughLoadBalancer", published == wanted, fmt.Sprintf("its API published as %s", published))
	if spec.NodePortAddress != "" {
		text("nodePortAddress", spec.NodePortAddress, intent.NodePortAddress)
	}
	if host := l.cluster.Host(); host != "" && published == wanted {
		differs("metalLBVirtualIP", l.cluster.IsVIP(host, intent.VIP), host)
	}
	text("networking.clusterNetwork", string(spec.Networking.ClusterNetwork), l.liveCIDRs("clusterNetwork"))
	text("networking.serviceNetwork", string(spec.Networking.ServiceNetwork), l.liveCIDRs("serviceNetwork"))
	text("networking.machineNetwork", string(spec.Networking.MachineNetwork), l.liveCIDRs("machineNetwork"))
	// Where the field is absent, the CRD may not know it.
	if allocate := kube.Text(l.cluster.Object, desired.AllocateNodeCIDRsPath...); allocate != "" && spec.Networking.AllocateNodeCIDRs != nil {
		differs("networking.allocateNodeCIDRs", *spec.Networking.AllocateNodeCIDRs == (allocate == "Enabled"), allocate)
	}
}

func (l *look) liveCIDRs(network string) string {
	entries, _ := kube.Field(l.cluster.Object, "spec", "networking", network).([]any)
	var cidrs []string
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		cidrs = append(cidrs, fmt.Sprint(fields["cidr"]))
	}
	return strings.Join(cidrs, ",")
}

func (l *look) adoptNodePool(intent *applied.Record) {
	var chosen *kube.Object
	for _, pool := range l.list(kube.NodePool, l.bridge.Namespace, "") {
		if kube.Text(pool, "spec", "clusterName") != l.bridge.Spec.ClusterName {
			continue
		}
		if replicas, _ := kube.Field(pool, "spec", "replicas").(int64); replicas > 0 || kube.Field(pool, "spec", "autoScaling") != nil {
			l.refuseAdoption("%s has replicas, and a cluster for DPUs manages no machines. Scale it to zero.", kube.NodePool.Describe(kube.KeyOf(pool)))
		}
		if chosen == nil || pool.GetName() == intent.NodePool {
			chosen = pool
		}
	}
	if chosen == nil {
		l.checkFree(kube.NodePool, l.local(intent.NodePool))
		return
	}
	intent.NodePool = chosen.GetName()
	name := kube.NodePool.Describe(kube.KeyOf(chosen))
	l.checkAdoptable(kube.NodePool, chosen)
	if image := desired.ReleaseImage(chosen); image != l.cluster.Spec.Release.Image {
		l.refuseAdoption("%s is on the release %s, which is not its HostedCluster's. Finish that upgrade first.", name, image)
	}
	if len(desired.ConfigNames(l.builder(intent).NodePool(intent.Release, chosen).Body)) > maxNodePoolConfigs {
		l.refuseAdoption("%s has no room in spec.config for the BlueField override. Merge two of its entries.", name)
	}
}

func (l *look) adoptMetalLB(intent *applied.Record) {
	if intent.VIP == "" {
		return
	}
	if missing := l.checkMetalLB(intent); missing != nil {
		l.refuse(missing)
		return
	}
	for _, pool := range l.poolsWith(intent.VIP) {
		if _, dedicated := metallb.ViewPool(pool).Only(); !dedicated {
			l.refuseAdoption("%s holds other addresses beside the VIP %s, so it cannot become this bridge's. Give the VIP a pool of its own.",
				kube.Pool.Describe(kube.KeyOf(pool)), intent.VIP)
		}
		// Behind a host name, or before it has an endpoint, nothing else shows that the address is this cluster's.
		namespace := owner.ControlPlaneNamespace(l.bridge)
		if canonicalVIP(l.cluster.Host()) != intent.VIP && !metallb.PinnedTo(pool, namespace) {
			l.refuseAdoption("%s holds the VIP %s, but nothing shows that it serves %s. Check spec.metalLBVirtualIP, or set the pool's serviceAllocation.namespaces to [%s].",
				kube.Pool.Describe(kube.KeyOf(pool)), intent.VIP, l.cluster, namespace)
		}
		l.checkAdoptable(kube.Pool, pool)
		intent.Pool = pool.GetName()
	}
	for _, advertisement := range l.list(kube.Advertisement, l.Namespaces.MetalLB, "") {
		if metallb.AdvertisesOnly(advertisement, intent.Pool) {
			l.checkAdoptable(kube.Advertisement, advertisement)
			intent.Advertisement = advertisement.GetName()
			break
		}
	}
}

// adoptKubeconfig accepts a Secret that the DPUCluster names only if it leads to this very cluster.
func (l *look) adoptKubeconfig() {
	if secret := l.get(kube.Secret, l.namedKubeconfig()); LeadsTo(l.cluster, secret) {
		l.checkAdoptable(kube.Secret, secret)
	} else {
		l.checkKubeconfigFree()
	}
}

// LeadsTo says whether a Secret holds a kubeconfig for a cluster.
func LeadsTo(cluster *hypershift.Cluster, secret *kube.Object) bool {
	data := kube.SecretData(secret)
	return slices.ContainsFunc(append(slices.Clone(dpf.KubeconfigKeys), kubeconfig.HyperShiftKey), func(key string) bool {
		config, err := kubeconfig.Parse(data[key])
		return err == nil && config.Server == cluster.Endpoint()
	})
}

func sortedByName(objects []*kube.Object) []*kube.Object {
	slices.SortFunc(objects, func(a, b *kube.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}
