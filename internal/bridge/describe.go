package bridge

import (
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
)

// Describing gives as much of the bridge that would adopt a cluster as the cluster says. It leaves out the proxy,
// the mirrors and the trust bundle: an adoption keeps those as they are, and a proxy's URL may hold a password.
func Describing(cluster *hypershift.HostedCluster) *v1alpha1.DPFHCPBridge {
	live := cluster.Spec
	spec := v1alpha1.DPFHCPBridgeSpec{
		ClusterName: cluster.Name, BaseDomain: live.DNS.BaseDomain, OCPReleaseImage: live.Release.Image, EtcdStorageClass: cluster.EtcdStorageClass(),
		SSHKeySecretRef: v1alpha1.LocalObjectReference{Name: live.SSHKey.Name}, PullSecretRef: v1alpha1.LocalObjectReference{Name: live.PullSecret.Name},
		ControlPlaneAvailabilityPolicy:   v1alpha1.AvailabilityPolicy(live.ControllerAvailabilityPolicy),
		InfrastructureAvailabilityPolicy: v1alpha1.AvailabilityPolicy(live.InfrastructureAvailabilityPolicy),
		NodeSelector:                     live.NodeSelector, Tolerations: live.Tolerations, DisableDefaultCatalogSources: cluster.CatalogsDisabled(),
		Networking: v1alpha1.Networking{
			ClusterNetwork: v1alpha1.CIDRs(cidrs(live.Networking.ClusterNetwork)), ServiceNetwork: v1alpha1.CIDRs(cidrs(live.Networking.ServiceNetwork)),
			MachineNetwork: v1alpha1.CIDRs(cidrs(live.Networking.MachineNetwork)), AllocateNodeCIDRs: new(live.Networking.AllocateNodeCIDRs == "Enabled"),
		},
		// Whoever has just taken a running cluster over does not mean a slip to destroy it.
		DeletionProtection: true,
	}
	if cluster.FIPS() {
		spec.FIPS = new(true)
	}
	if strategy := cluster.APIStrategy(); strategy.Type == hyperv1.LoadBalancer {
		spec.ExposeThroughLoadBalancer, spec.APIHostname, spec.MetalLBVirtualIP = true, cluster.APIHostname(), canonicalVIP(cluster.Host())
	} else if strategy.NodePort != nil {
		spec.NodePortAddress = strategy.NodePort.Address
	}
	return &v1alpha1.DPFHCPBridge{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: cluster.Name, Annotations: map[string]string{v1alpha1.AnnotationAdopt: "true"},
	}}
}
