// Package bridge says which changes matter to a bridge, and relays those in its hosted cluster.
package bridge

import (
	"maps"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

type controller = watcher.Controller[*v1alpha1.DPFHCPBridge]

// contested is what bridges wait with until another's object goes.
var contested = watcher.WaitingFor(
	v1alpha1.ReasonDPUClusterInUse, v1alpha1.ReasonVIPConflict, v1alpha1.ReasonNamespaceTaken, v1alpha1.ReasonNameTaken, v1alpha1.ReasonAdoptionRefused,
)

// Setup adds a bridge's sources to its controller.
func Setup(c *controller) {
	namespaces := c.Runner.Env.Namespaces
	c.References = func(object *v1alpha1.DPFHCPBridge) []string { return references(object, namespaces) }
	c.Watch(
		watcher.Source{Object: &dpf.DPUCluster{}, Delay: dpuClusterDelay, Predicate: watcher.Changed(func(before, after *dpf.DPUCluster) bool { return before.Status != after.Status })},
		watcher.Source{Object: &hypershift.HostedCluster{}, Map: foreign, Delay: clusterDelay, Predicate: watcher.Changed(func(before, after *hypershift.HostedCluster) bool {
			return !equality.Semantic.DeepEqual(before.Status, after.Status) || before.Annotations[hyperv1.ForceUpgradeToAnnotation] != after.Annotations[hyperv1.ForceUpgradeToAnnotation] ||
				!maps.Equal(bridge.PassedAnnotations(before), bridge.PassedAnnotations(after))
		})},
		watcher.Source{Object: &hypershift.HostedCluster{}, Delay: soon, Predicate: existence, Map: func(cluster client.Object) []string {
			return []string{namesake(cluster.GetName()), shared(resource.Describe(cluster))}
		}},
		watcher.Source{Object: &hypershift.NodePool{}, Map: foreign, Delay: ownersAloneSoon, Predicate: watcher.Changed[*hypershift.NodePool](nil),
			Trim: trimNodePool},
		// Even one of ours may have let go of an address that another bridge waits for.
		watcher.Source{Object: &metallb.IPAddressPool{}, Namespace: namespaces.MetalLB, Map: always(contested...), Predicate: watcher.Changed[*metallb.IPAddressPool](nil)},
		watcher.Source{Object: &metallb.L2Advertisement{}, Namespace: namespaces.MetalLB, Map: foreign, Predicate: watcher.Changed[*metallb.L2Advertisement](nil)},
		watcher.Source{Object: &corev1.Service{}, Selector: bridge.APIServiceLabels.AsSelector(), Delay: soon, Trim: trimService,
			Predicate: watcher.Differs(func(service *corev1.Service) any { return service.Annotations[metallb.AnnotationPool] })},
		watcher.Source{Object: &corev1.Secret{}, Map: func(secret client.Object) []string { return []string{secretsIn(secret.GetNamespace())} }},
		watcher.Source{Object: &corev1.ConfigMap{}},
		watcher.Source{Object: &coordinationv1.Lease{}, Namespace: namespaces.Own},
		watcher.Source{Object: &corev1.Namespace{}, Predicate: watcher.Differs(func(namespace *corev1.Namespace) any { return namespace.DeletionTimestamp })},
		watcher.Source{Object: &storagev1.StorageClass{}, Predicate: existence, Map: always(watcher.WaitingFor(v1alpha1.ReasonStorageClassNotFound)...)},
		watcher.Source{Object: &corev1.Node{}, Trim: trimNode, Map: always(watcher.WaitingFor(v1alpha1.ReasonNotEnoughNodes, v1alpha1.ReasonVIPConflict)...),
			Predicate: watcher.Differs(func(node *corev1.Node) any { return []any{node.Labels, node.Spec, node.Status} })},
		watcher.Source{Object: &corev1.Node{}, Delay: soon, Map: warnedOf, Predicate: watcher.Differs(func(node *corev1.Node) any {
			return [2]bool{dpf.HoldsDPUs(node), metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)}
		})},
	)
	c.Cache.Index(&hypershift.HostedCluster{}, bridge.NameField, func(cluster client.Object) []string { return []string{cluster.GetName()} })
	c.Cache.Subscribe(watcher.Source{Object: &v1alpha1.DPFHCPBridge{}}, func(before, after client.Object) {
		if before != nil && (after == nil || after.GetUID() != before.GetUID()) {
			// Every replica may hold its admin key, and its claims may be free now.
			c.Runner.Env.Hosted.Forget(before.GetUID())
			c.Notify(0, contested...)
		}
	})
	watchSite(c)
	watchDNS(c)
	watchPrefixes(c)
	watchBootInputs(c)
	watchTenancy(c)
	watchGates(c)
	c.Beside = newApprovals(c).run
}

// references names what a bridge reads and that does not carry its labels, or may lose them unseen.
func references(object *v1alpha1.DPFHCPBridge, namespaces resource.Namespaces) []string {
	spec := object.Spec
	local := func(name string) resource.Key { return resource.Key{Namespace: object.Namespace, Name: name} }
	secret := resource.Name[corev1.Secret]
	names := []string{
		resource.Name[dpf.DPUCluster](bridge.DPUClusterKey(object)), resource.Name[corev1.ConfigMap](namespaces.ImageMap()),
		resource.Name[hypershift.HostedCluster](local(spec.ClusterName)), resource.Name[hypershift.NodePool](local(spec.ClusterName)),
		resource.Name[corev1.Service](bridge.APIServiceKey(object)),
		secret(local(spec.PullSecretRef.Name)), secret(local(spec.SSHKeySecretRef.Name)),
	}

	names = slices.Concat(names, bootReferences(object), tenancyReferences(object), gateReferences(object), prefixReferences(object))

	state, _ := bridge.ReadState(object)
	names = append(names, siteReferences(object, state)...)
	if state != nil {
		names = append(names, secret(local(state.EtcdKey.Name)), secret(local(state.PullSecret.Name)), secret(local(state.SSHKey.Name)),
			secret(resource.Key{Namespace: spec.DPUClusterRef.Namespace, Name: state.Kubeconfig}),
			resource.Name[corev1.ConfigMap](local(bridge.OverrideName(object, state.Release))))
	}
	if bridge.Injected(object) || state != nil && state.WasAvailable {
		names = append(names, adminKubeconfig(object))
	}
	if state == nil || resource.Terminating(object) || meta.IsStatusConditionTrue(object.Status.Conditions, v1alpha1.ConditionStalled) || waitsFor(object, v1alpha1.ReasonNamespaceTaken) {
		for _, namespace := range []string{object.Namespace, namespaces.MetalLB, bridge.ControlPlaneNamespace(object)} {
			names = append(names, resource.Name[corev1.Namespace](resource.Key{Name: namespace}))
		}
	}
	if waitsFor(object, v1alpha1.ReasonDPUClusterInUse, v1alpha1.ReasonNameTaken) {
		names = append(names, secretsIn(spec.DPUClusterRef.Namespace), secretsIn(object.Namespace))
	}

	// Once it has warned of one namesake, only that one's going matters.
	ofName := namesake(spec.ClusterName)
	for _, warning := range object.Status.Warnings {
		switch warning.Reason {
		case v1alpha1.ReasonVIPNotAnnounced:
			names = append(names, unannounced)
		case v1alpha1.ReasonClusterNameShared:
			other, _, _ := strings.Cut(warning.Message, bridge.SharedName)
			ofName = shared(other)
		}
	}
	names = append(names, ofName)

	var vip string
	if parsed, err := address.ParseVIP(spec.MetalLBVirtualIP); err == nil {
		vip = parsed.String()
	} else if state != nil {
		vip = state.VIP
	}
	for _, claim := range bridge.ClaimsOf(object, vip) {
		names = append(names, resource.Name[coordinationv1.Lease](resource.Key{Namespace: namespaces.Own, Name: claim.LeaseName()}))
	}
	return names
}

func adminKubeconfig(object *v1alpha1.DPFHCPBridge) string {
	return resource.Name[corev1.Secret](resource.Key{Namespace: object.Namespace, Name: object.Spec.ClusterName + "-admin-kubeconfig"})
}

func shared(cluster string) string      { return "the namesake " + cluster }
func namesake(name string) string       { return "a HostedCluster called " + name }
func secretsIn(namespace string) string { return "a Secret in " + namespace }

func waitsFor(object *v1alpha1.DPFHCPBridge, reasons ...string) bool {
	return slices.ContainsFunc(object.Status.Conditions, func(condition metav1.Condition) bool { return slices.Contains(reasons, condition.Reason) })
}

// existence passes only creation and deletion.
var existence = predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}

func always(references ...string) func(client.Object) []string {
	return func(client.Object) []string { return references }
}

// foreign reaches the bridges in whose way an object may stand: one that is no bridge's, or is going.
func foreign(object client.Object) []string {
	if _, made := bridge.MakerOf(object); made && !resource.Terminating(object) {
		return nil
	}
	return contested
}

func soon(_, _ client.Object) time.Duration { return watcher.Soon }

func soonIf(canWait bool) time.Duration {
	if canWait {
		return watcher.Soon
	}
	return 0
}

// clusterDelay gathers the many changes of a control plane that is coming up. All but the last only change a message.
func clusterDelay(_, after client.Object) time.Duration {
	cluster, _ := after.(*hypershift.HostedCluster)
	_, made := bridge.MakerOf(cluster)
	return soonIf(made && !cluster.HasBeenAvailable() && !resource.Terminating(cluster))
}

// dpuClusterDelay lets the echo of an injection wait: the reference, and DPF's phase.
func dpuClusterDelay(old, current client.Object) time.Duration {
	before, _ := old.(*dpf.DPUCluster)
	after, _ := current.(*dpf.DPUCluster)
	return soonIf(before != nil && after != nil && !resource.Terminating(after) && before.Spec.Type == after.Spec.Type &&
		(before.Spec.Kubeconfig == "" || before.Spec.Kubeconfig == after.Spec.Kubeconfig))
}

// ownersAloneSoon lets HyperShift's owner reference wait.
func ownersAloneSoon(before, after client.Object) time.Duration {
	return soonIf(before != nil && after != nil && before.GetGeneration() == after.GetGeneration() && !resource.Terminating(after))
}

// unannounced is a reference of the bridges whose VIP no Node announces.
const unannounced = "a Node that announces"

// warnedOf reaches the bridges whose warnings a Node bears on.
func warnedOf(node client.Object) []string {
	if _, excluded := node.GetLabels()[corev1.LabelNodeExcludeBalancers]; excluded || dpf.HoldsDPUs(node) {
		return []string{watcher.Everyone}
	}
	return []string{unannounced}
}

func trimNodePool(object client.Object) {
	pool := object.(*hypershift.NodePool)
	pool.Status = hyperv1.NodePoolStatus{Version: pool.Status.Version}
}

func trimService(object client.Object) {
	service := object.(*corev1.Service)
	service.Spec, service.Status.Conditions = corev1.ServiceSpec{}, nil
}

// trimNode drops the images and the heartbeats.
func trimNode(object client.Object) {
	node := object.(*corev1.Node)
	trimmed := corev1.NodeStatus{Addresses: node.Status.Addresses}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			trimmed.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	node.Annotations, node.Status = nil, trimmed
}
