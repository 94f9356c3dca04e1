package bridge

import (
	"net/netip"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ClusterOptions vary what Builder.HostedCluster gives.
type ClusterOptions struct {
	// SetRelease is for the one moment when the release is ours to change.
	SetRelease bool
	// OldCRD is for a HyperShift that lets only the image registry be disabled.
	OldCRD bool
}

// HostedCluster is a control plane with no machines and as little as can be of what would need a worker.
func (b Builder) HostedCluster(options ClusterOptions) resource.Desired {
	spec, state := b.Bridge.Spec, b.State
	cluster := &hypershift.HostedCluster{ObjectMeta: b.meta(HostedClusterKey(b.Bridge), HostedCluster), Spec: hypershift.Spec{
		Release:    hyperv1.Release{Image: state.Release.Image},
		Platform:   hypershift.Platform{Type: hyperv1.NonePlatform},
		DNS:        hyperv1.DNSSpec{BaseDomain: spec.BaseDomain},
		Services:   publishing(state.NodePortAddress, APIHostname(b.Bridge)),
		Networking: networking(spec.Networking),
		Etcd: hyperv1.EtcdSpec{
			ManagementType: hyperv1.Managed,
			Managed: &hyperv1.ManagedEtcdSpec{Storage: hyperv1.ManagedEtcdStorageSpec{
				Type:             hyperv1.PersistentVolumeEtcdStorage,
				PersistentVolume: &hyperv1.PersistentVolumeEtcdStorageSpec{StorageClassName: &spec.EtcdStorageClass, Size: new(etcdSize(spec.Etcd))},
			}},
		},
		ControllerAvailabilityPolicy: hyperv1.AvailabilityPolicy(spec.ControlPlaneAvailabilityPolicy),
		SecretEncryption: &hyperv1.SecretEncryptionSpec{
			Type:   hyperv1.AESCBC,
			AESCBC: &hyperv1.AESCBCSpec{ActiveKey: corev1.LocalObjectReference{Name: state.EtcdKey.Name}},
		},
		Capabilities: &hyperv1.Capabilities{Disabled: []hyperv1.OptionalCapability{hyperv1.ImageRegistryCapability}},
	}}
	if url := spec.Etcd.RestoreSnapshotURL; url != "" {
		cluster.Spec.Etcd.Managed.Storage.RestoreSnapshotURL = []string{url}
	}
	// An older control plane would go on waiting for the operators of the others.
	if !options.OldCRD && !release.Before(state.Release.Version, "4.20") {
		cluster.Spec.Capabilities.Disabled = append(cluster.Spec.Capabilities.Disabled, hyperv1.InsightsCapability, hyperv1.ConsoleCapability,
			hyperv1.OpenShiftSamplesCapability, hyperv1.IngressCapability, hyperv1.NodeTuningCapability)
	}

	return resource.Want(cluster, func(cluster *hypershift.HostedCluster) {
		into := &cluster.Spec
		into.InfrastructureAvailabilityPolicy = hyperv1.AvailabilityPolicy(state.InfrastructurePolicy)
		into.NodeSelector, into.Tolerations = state.NodeSelector, state.Tolerations
		into.PullSecret.Name, into.SSHKey.Name = state.PullSecret.Name, state.SSHKey.Name
		if disable := state.DisableCatalogs; disable != nil && *disable != cluster.CatalogsDisabled() {
			cluster.Configure().OperatorHub = &hypershift.OperatorHub{DisableAllDefaultSources: *disable}
		}
		if ptr.Deref(spec.FIPS, false) && into.FIPS == nil {
			into.FIPS = new(true)
		}
		b.passOn(cluster)
		if options.SetRelease {
			into.Release.Image = state.Release.Image
		}
	})
}

// publishing gives no Route a hostname, as that would add a second LoadBalancer Service.
func publishing(nodePortAddress, apiHostname string) []hyperv1.ServicePublishingStrategyMapping {
	var services []hyperv1.ServicePublishingStrategyMapping
	for _, service := range []hyperv1.ServiceType{hyperv1.APIServer, hyperv1.OAuthServer, hyperv1.Konnectivity, hyperv1.Ignition} {
		strategy := hyperv1.ServicePublishingStrategy{Type: hyperv1.Route}
		if nodePortAddress != "" {
			strategy = hyperv1.ServicePublishingStrategy{Type: hyperv1.NodePort, NodePort: &hyperv1.NodePortPublishingStrategy{Address: nodePortAddress}}
		} else if service == hyperv1.APIServer {
			if strategy.Type = hyperv1.LoadBalancer; apiHostname != "" {
				strategy.LoadBalancer = &hyperv1.LoadBalancerPublishingStrategy{Hostname: apiHostname}
			}
		}
		services = append(services, hyperv1.ServicePublishingStrategyMapping{Service: service, ServicePublishingStrategy: strategy})
	}
	return services
}

func networking(wanted v1alpha1.Networking) hypershift.Networking {
	networks := func(cidrs v1alpha1.CIDRs) (entries []hypershift.Network) {
		for _, cidr := range cidrs.List() {
			// HyperShift's schema takes only the canonical spelling. Validation has seen that it parses.
			prefix, _ := netip.ParsePrefix(cidr)
			entries = append(entries, hypershift.Network{CIDR: prefix.String()})
		}
		return entries
	}
	// DPF brings the CNI.
	made := hypershift.Networking{
		NetworkType: hyperv1.Other, ClusterNetwork: networks(wanted.ClusterNetwork),
		ServiceNetwork: networks(wanted.ServiceNetwork), MachineNetwork: networks(wanted.MachineNetwork),
	}
	if ptr.Deref(wanted.AllocateNodeCIDRs, true) {
		made.AllocateNodeCIDRs = "Enabled"
	}
	return made
}

// NodePool manages no machines. It exists because it alone produces the DPUs' ignition.
// Other people's entries in its config are kept. An earlier bridge's override is not: it would outlast an upgrade.
func (b Builder) NodePool(served Release) resource.Desired {
	pool := &hypershift.NodePool{ObjectMeta: b.meta(b.Local(b.State.NodePool), NodePool), Spec: hyperv1.NodePoolSpec{
		ClusterName: b.Bridge.Spec.ClusterName,
		Platform:    hyperv1.NodePoolPlatform{Type: hyperv1.NonePlatform},
		Management:  hyperv1.NodePoolManagement{UpgradeType: hyperv1.UpgradeTypeReplace},
	}}
	if release.Architecture(served.Image) == hyperv1.ArchitectureARM64 || slices.Equal(lookedUp(b.Bridge, served.Image).Architectures, []string{hyperv1.ArchitectureARM64}) {
		// With the default, HyperShift would make no ignition from a release that is for Arm alone.
		pool.Spec.Arch = hyperv1.ArchitectureARM64
	}
	return resource.Want(pool, func(pool *hypershift.NodePool) {
		isOverride := func(entry corev1.LocalObjectReference) bool { return overrideName.MatchString(entry.Name) }
		at := slices.IndexFunc(pool.Spec.Config, isOverride)
		if at < 0 {
			at = len(pool.Spec.Config)
		}
		pool.Spec.Config = slices.Insert(slices.DeleteFunc(pool.Spec.Config, isOverride), at, corev1.LocalObjectReference{Name: OverrideName(b.Bridge, served)})
		pool.Spec.Release.Image, pool.Spec.Replicas, pool.Spec.AutoScaling = served.Image, new(int32(0)), nil
	})
}

// Served is the release that the NodePool, which may be nil, should have outside the last step of an upgrade.
// While the HostedCluster's release is not ours, the NodePool's is left alone too.
func (s *State) Served(cluster *hypershift.HostedCluster, pool *hypershift.NodePool) Release {
	served := s.ServedRelease(hypershift.ReleaseOf(pool))
	if pool != nil && s.CheckRelease(cluster) != nil {
		served.Image = pool.Spec.Release.Image
	}
	return served
}

// CheckRelease tells of a release that someone else has set. Going back could be a downgrade, so it is only told.
func (s *State) CheckRelease(cluster *hypershift.HostedCluster) *resource.Problem {
	if image := cluster.Spec.Release.Image; image != s.Release.Image && image != s.Replaces {
		return blocked(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonReleaseChangedOutside,
			"The release of %s was changed to %s outside the bridge, which applied %s. It is not reverted. Set spec.ocpReleaseImage to it, or change it back.",
			cluster, image, s.Release.Image)
	}
	return nil
}

// NodePoolMustWait says that HyperShift would refuse the new release on the NodePool, and then make no ignition at all.
func (s *State) NodePoolMustWait(cluster *hypershift.HostedCluster) bool {
	return s.NodePoolRelease.Image != "" && release.Before(cluster.NodePoolCeiling(), s.Release.Version)
}
