package owner

import (
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Name gives a name that no other bridge's object has: the cluster's name, the lineage, then the suffixes.
func Name(bridge *v1alpha1.DPFHCPBridge, suffixes ...string) string {
	const room = 24 // With the longest suffixes, the name still fits in 63 characters.
	cluster := bridge.Spec.ClusterName
	cluster = strings.TrimRight(cluster[:min(len(cluster), room)], "-")
	return strings.Join(append([]string{cluster, Of(bridge).Lineage}, suffixes...), "-")
}

// HostedClusterKey names a bridge's HostedCluster.
func HostedClusterKey(bridge *v1alpha1.DPFHCPBridge) kube.Key {
	return kube.Key{Namespace: bridge.Namespace, Name: bridge.Spec.ClusterName}
}

// DPUClusterKey names a bridge's DPUCluster.
func DPUClusterKey(bridge *v1alpha1.DPFHCPBridge) kube.Key {
	return kube.Key{Namespace: bridge.Spec.DPUClusterRef.Namespace, Name: bridge.Spec.DPUClusterRef.Name}
}

// ControlPlaneNamespace is where HyperShift runs a bridge's control plane.
func ControlPlaneNamespace(bridge *v1alpha1.DPFHCPBridge) string {
	return bridge.Namespace + "-" + bridge.Spec.ClusterName
}

// Namespaces are the places, outside a bridge's own namespace, where its objects and inputs live.
type Namespaces struct {
	// Own holds the image map and the claims.
	Own     string
	MetalLB string
	DPF     string
}

// ImageMap names the ConfigMap that maps OpenShift versions to BlueField images.
func (n Namespaces) ImageMap() kube.Key {
	return kube.Key{Namespace: n.Own, Name: "ocp-bluefield-images"}
}

// DefaultNamespaces are those of an installation that sets none.
var DefaultNamespaces = Namespaces{Own: "dpf-hcp-bridge-system", MetalLB: "metallb-system", DPF: "dpf-operator-system"}

// Place is where objects of one kind are looked for.
type Place struct {
	Kind      kube.Kind
	Namespace string
}

// Places lists everywhere that a bridge has objects, but for its claims. The HostedCluster comes first.
func (n Namespaces) Places(bridge *v1alpha1.DPFHCPBridge) []Place {
	local := bridge.Namespace
	places := []Place{
		{kube.HostedCluster, local}, {kube.NodePool, local},
		{kube.Advertisement, n.MetalLB}, {kube.Pool, n.MetalLB},
		{kube.ConfigMap, local}, {kube.Secret, local},
	}
	if other := bridge.Spec.DPUClusterRef.Namespace; other != local {
		places = append(places, Place{kube.Secret, other})
	}
	return places
}
