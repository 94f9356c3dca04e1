package desired

import (
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/openshift/hypershift/api/util/ipnet"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// ReleasePath is the release image of a HostedCluster or NodePool.
var ReleasePath = Path{"spec", "release", "image"}

// AllocateNodeCIDRsPath is newer than the HyperShift API module, so it is set and read untyped.
var AllocateNodeCIDRsPath = Path{"spec", "networking", "allocateNodeCIDRs"}

// HostedCluster is a control plane with no machines and nothing that would need a worker.
// Its release is not among the owned fields: only an upgrade changes that.
func (b Builder) HostedCluster() (Object, error) {
	spec, record := b.Bridge.Spec, b.Record
	networking, err := clusterNetworking(spec.Networking)
	if err != nil {
		return Object{}, err
	}
	encoded, err := kube.Encode(&hyperv1.HostedClusterSpec{
		Release:    hyperv1.Release{Image: record.Release.Image},
		Platform:   hyperv1.PlatformSpec{Type: hyperv1.NonePlatform},
		PullSecret: corev1.LocalObjectReference{Name: record.PullSecret.Name},
		SSHKey:     corev1.LocalObjectReference{Name: record.SSHKey.Name},
		DNS:        hyperv1.DNSSpec{BaseDomain: spec.BaseDomain},
		Services:   publishing(record.NodePortAddress),
		Networking: networking,
		Etcd: hyperv1.EtcdSpec{
			ManagementType: hyperv1.Managed,
			Managed: &hyperv1.ManagedEtcdSpec{Storage: hyperv1.ManagedEtcdStorageSpec{
				Type: hyperv1.PersistentVolumeEtcdStorage,
				PersistentVolume: &hyperv1.PersistentVolumeEtcdStorageSpec{
					StorageClassName: &spec.EtcdStorageClass,
					Size:             ptr.To(resource.MustParse("8Gi")),
				},
			}},
		},
		ControllerAvailabilityPolicy:     hyperv1.AvailabilityPolicy(spec.ControlPlaneAvailabilityPolicy),
		InfrastructureAvailabilityPolicy: hyperv1.AvailabilityPolicy(record.InfrastructurePolicy),
		SecretEncryption: &hyperv1.SecretEncryptionSpec{
			Type:   hyperv1.AESCBC,
			AESCBC: &hyperv1.AESCBCSpec{ActiveKey: corev1.LocalObjectReference{Name: record.EtcdKey.Name}},
		},
		Capabilities: &hyperv1.Capabilities{Disabled: []hyperv1.OptionalCapability{
			hyperv1.ImageRegistryCapability, hyperv1.InsightsCapability, hyperv1.ConsoleCapability,
			hyperv1.OpenShiftSamplesCapability, hyperv1.IngressCapability, hyperv1.NodeTuningCapability,
		}},
		NodeSelector: record.NodeSelector,
		Tolerations:  record.Tolerations,
	})
	if err != nil {
		return Object{}, err
	}
	object := New(kube.HostedCluster, owner.HostedClusterKey(b.Bridge), b.labels(owner.HostedCluster),
		map[string]any{"spec": encoded.Object},
		Path{"spec", "infrastructureAvailabilityPolicy"}, Path{"spec", "nodeSelector"}, Path{"spec", "tolerations"},
		Path{"spec", "pullSecret", "name"}, Path{"spec", "sshKey", "name"})
	object.Initial = []Path{AllocateNodeCIDRsPath, {"spec", "capabilities", "disabled"}}
	if ptr.Deref(spec.Networking.AllocateNodeCIDRs, true) {
		err = unstructured.SetNestedField(object.Body.Object, "Enabled", AllocateNodeCIDRsPath...)
	}
	return object, err
}

// publishing gives no Route a hostname, as that would add a second LoadBalancer Service.
func publishing(nodePortAddress string) []hyperv1.ServicePublishingStrategyMapping {
	var services []hyperv1.ServicePublishingStrategyMapping
	for _, service := range []hyperv1.ServiceType{hyperv1.APIServer, hyperv1.OAuthServer, hyperv1.Konnectivity, hyperv1.Ignition} {
		strategy := hyperv1.ServicePublishingStrategy{Type: hyperv1.Route}
		if nodePortAddress != "" {
			strategy = hyperv1.ServicePublishingStrategy{Type: hyperv1.NodePort, NodePort: &hyperv1.NodePortPublishingStrategy{Address: nodePortAddress}}
		} else if service == hyperv1.APIServer {
			strategy.Type = hyperv1.LoadBalancer
		}
		services = append(services, hyperv1.ServicePublishingStrategyMapping{Service: service, ServicePublishingStrategy: strategy})
	}
	return services
}

func clusterNetworking(wanted v1alpha1.Networking) (hyperv1.ClusterNetworking, error) {
	// DPF brings the CNI.
	networking := hyperv1.ClusterNetworking{NetworkType: hyperv1.Other}
	var failure error
	each := func(cidrs v1alpha1.CIDRs, add func(ipnet.IPNet)) {
		for _, cidr := range cidrs.List() {
			if parsed, err := ipnet.ParseCIDR(cidr); err != nil {
				failure = fmt.Errorf("spec.networking: %w", err)
			} else {
				add(*parsed)
			}
		}
	}
	each(wanted.ClusterNetwork, func(cidr ipnet.IPNet) {
		networking.ClusterNetwork = append(networking.ClusterNetwork, hyperv1.ClusterNetworkEntry{CIDR: cidr})
	})
	each(wanted.ServiceNetwork, func(cidr ipnet.IPNet) {
		networking.ServiceNetwork = append(networking.ServiceNetwork, hyperv1.ServiceNetworkEntry{CIDR: cidr})
	})
	each(wanted.MachineNetwork, func(cidr ipnet.IPNet) {
		networking.MachineNetwork = append(networking.MachineNetwork, hyperv1.MachineNetworkEntry{CIDR: cidr})
	})
	return networking, failure
}

// NodePool manages no machines. It exists because it alone produces the DPUs' ignition.
// Other people's entries in the live one's config are kept. An earlier bridge's override is not: it would outlast an upgrade.
func (b Builder) NodePool(release applied.Release, live *kube.Object) Object {
	override := map[string]any{"name": b.Override(release).Key().Name}
	var config []any
	placed := false
	for _, name := range ConfigNames(live) {
		if !overrideName.MatchString(name) {
			config = append(config, map[string]any{"name": name})
		} else if !placed {
			config, placed = append(config, override), true
		}
	}
	if !placed {
		config = append(config, override)
	}
	return New(kube.NodePool, b.Local(b.Record.NodePool), b.labels(owner.NodePool),
		map[string]any{"spec": map[string]any{
			"clusterName": b.Bridge.Spec.ClusterName,
			"release":     map[string]any{"image": release.Image},
			"platform":    map[string]any{"type": string(hyperv1.NonePlatform)},
			"management":  map[string]any{"upgradeType": string(hyperv1.UpgradeTypeReplace)},
			"replicas":    int64(0),
			"config":      config,
		}},
		Path{"spec", "replicas"}, Path{"spec", "autoScaling"}, Path{"spec", "config"}, ReleasePath)
}

// ServingNodePool is the NodePool as it should be outside the last step of an upgrade, and the release it serves.
// While the HostedCluster's release is not ours, the NodePool's is left alone too.
func (b Builder) ServingNodePool(cluster, live *kube.Object) (Object, applied.Release) {
	release := b.Record.ServedRelease(ReleaseImage(live))
	if live != nil && b.ReleaseChangedOutside(cluster) {
		release.Image = ReleaseImage(live)
	}
	return b.NodePool(release, live), release
}

// ReleaseChangedOutside says whether someone else has set the HostedCluster's release.
func (b Builder) ReleaseChangedOutside(cluster *kube.Object) bool {
	image := ReleaseImage(cluster)
	return cluster != nil && image != b.Record.Release.Image && image != b.Record.Replaces
}

// ReleaseImage gives the release of a HostedCluster or NodePool, and "" for nil.
func ReleaseImage(object *kube.Object) string {
	if object == nil {
		return ""
	}
	return kube.Text(object, ReleasePath...)
}

// ConfigNames lists the ConfigMaps that a NodePool names, and none for nil.
func ConfigNames(nodePool *kube.Object) []string {
	if nodePool == nil {
		return nil
	}
	entries, _ := kube.Field(nodePool, "spec", "config").([]any)
	var names []string
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		if name, ok := fields["name"].(string); ok {
			names = append(names, name)
		}
	}
	return names
}
