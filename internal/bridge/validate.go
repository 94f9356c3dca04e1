package bridge

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// desiredState builds the state that the spec asks for, and names what is wrong with its inputs.
func (s *Snapshot) desiredState() (*State, []*resource.Problem) {
	spec, state := s.bridge.Spec, newState(s.bridge)
	state.InfrastructurePolicy, state.NodeSelector, state.Tolerations = spec.InfrastructureAvailabilityPolicy, spec.NodeSelector, spec.Tolerations
	state.NodePool, state.NodePortAddress, state.DNS = spec.ClusterName, spec.NodePortAddress, spec.DNS
	state.EtcdKey.Name, state.Kubeconfig = Name(s.bridge, "etcd-key"), cmp.Or(s.namedKubeconfig().Name, Name(s.bridge, "kubeconfig"))
	if spec.DisableDefaultCatalogSources {
		state.DisableCatalogs = new(true)
	}

	problems := []*resource.Problem{CheckDPUCluster(s.bridge, s.dpuCluster, s.objects.Installed(s.dpuCluster))}
	for _, credential := range Credentials {
		content, problem := credential.Read(s.bridge, s.secret(credential.Source(s.bridge)))
		if problems = append(problems, problem); problem == nil {
			*credential.In(state) = credential.Entry(s.bridge, content)
		}
	}
	var unresolved *resource.Problem
	state.Release, unresolved = s.desiredRelease()
	problems = append(problems, unresolved, checkPlacement(spec))
	var invalid []*resource.Problem
	state.Site, invalid = s.desiredSite()
	problems = append(problems, invalid...)

	if spec.ExposeThroughLoadBalancer {
		state.Pool, state.Advertisement = Name(s.bridge), Name(s.bridge)
		s.desireAnnouncement(state)
		var unknown *resource.Problem
		state.VIP, unknown = s.desiredVIP()
		state.VIPPrefix = PrefixKey(s.bridge).Name
		problems = append(problems, unknown)
	}
	return state, slices.DeleteFunc(problems, func(problem *resource.Problem) bool { return problem == nil })
}

// CheckDPUCluster says why a DPUCluster cannot take the bridge's kubeconfig.
func CheckDPUCluster(bridge *v1alpha1.DPFHCPBridge, cluster *dpf.DPUCluster, installed bool) *resource.Problem {
	const condition = v1alpha1.ConditionDPUClusterValid
	name := resource.Name[dpf.DPUCluster](DPUClusterKey(bridge))
	if !installed {
		return blocked(condition, v1alpha1.ReasonDPFNotInstalled, "%s cannot exist, because the DPUCluster CRD is not installed. Install DPF.", name)
	}
	if cluster == nil {
		return blocked(condition, v1alpha1.ReasonDPUClusterNotFound, "%s does not exist. Create it, with type %s.", name, bridge.Spec.ClusterType)
	}
	switch {
	case resource.Terminating(cluster):
		return blocked(condition, v1alpha1.ReasonDPUClusterDeleting, "%s is being deleted. Create it again once it is gone, or delete this bridge.", name)
	case cluster.Spec.Type == "kamaji":
		return blocked(condition, v1alpha1.ReasonDPUClusterTypeMismatch, "%s is of type kamaji, for which DPF makes a control plane itself. Use one of type static.", name)
	case cluster.Spec.Type != bridge.Spec.ClusterType:
		return blocked(condition, v1alpha1.ReasonDPUClusterTypeMismatch, "%s is of type %q, but spec.clusterType is %q. Make the two agree.", name, cluster.Spec.Type, bridge.Spec.ClusterType)
	case cluster.Spec.Kubeconfig != "" && len(validation.IsDNS1123Subdomain(cluster.Spec.Kubeconfig)) > 0:
		return blocked(condition, v1alpha1.ReasonDPUClusterInUse, "%s has %.80q in spec.kubeconfig, which no Secret can be called. Remove the field.", name, cluster.Spec.Kubeconfig)
	}
	return nil
}

// checkKubeconfigFree refuses a DPUCluster that already has a control plane.
func (p *planner) checkKubeconfigFree() {
	const condition = v1alpha1.ConditionDPUClusterValid
	told := slices.ContainsFunc(p.out.Problems, func(problem *resource.Problem) bool { return problem.Condition == condition })
	if secret := p.injectedSecret(); !told && secret != nil && !p.me.Inherits(secret) {
		p.refuse(blocked(condition, v1alpha1.ReasonDPUClusterInUse,
			"%s already has a kubeconfig in %s, which %s. Use another DPUCluster, or remove that Secret if its cluster is gone.",
			resource.Describe(p.dpuCluster), resource.Describe(secret), whose(secret)))
	}
}

// checkArchitecture refuses a release that no DPU can run. architecture is from its tag or from HyperShift, or "" if neither says.
func checkArchitecture(image, architecture string) *resource.Problem {
	if architecture == "" || release.RunsOnDPUs(architecture) {
		return nil
	}
	return blocked(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonArchitectureUnsupported,
		"The release %s is for %s alone, and DPUs are Arm. Set spec.ocpReleaseImage to the -multi release of that version.", image, architecture)
}

// checkPayload keeps DPF from a new cluster whose release has turned out to be one that no DPU can run.
func (s *State) checkPayload(cluster *hypershift.HostedCluster) *resource.Problem {
	if s.Opening != v1alpha1.OperationCreate || s.Injected {
		return nil
	}
	return checkArchitecture(cluster.Spec.Release.Image, cluster.Architecture())
}

func (p *planner) checkNetworks(apiAddress, condition string) {
	networks := p.bridge.Spec.Networking
	for _, err := range address.CheckNetworks(networks.ClusterNetwork.List(), networks.ServiceNetwork.List(), networks.MachineNetwork.List(), apiAddress) {
		p.refuse(blocked(condition, v1alpha1.ReasonNetworksInvalid, "spec.networking: %s", err))
	}
}

// checkVIP checks that MetalLB can give the intent's VIP to us alone.
func (p *planner) checkVIP(intent *State) {
	if !p.bridge.Spec.ExposeThroughLoadBalancer {
		return
	}
	if missing := p.checkMetalLB(intent); missing != nil {
		p.refuse(missing)
		return
	}
	for _, want := range p.builder(intent).MetalLB() {
		p.checkFree(want.Object)
	}
	p.refuse(p.checkOtherPools(intent))
	p.checkAdvertisement(intent)
}

func (s *Snapshot) checkOtherPools(state *State) *resource.Problem {
	var problems []*resource.Problem
	for _, pool := range s.pools {
		if pool.Name != state.Pool && metallb.Contains(pool, state.VIP) {
			problems = append(problems, blocked(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict,
				"The VIP %s lies in %s, which %s. Choose another address, or take it out of that pool.",
				state.VIP, resource.Describe(pool), whose(pool)))
		}
	}
	return resource.Join(problems...)
}

func (s *Snapshot) checkMetalLB(state *State) *resource.Problem {
	const condition, reason = v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonMetalLBNotInstalled
	if !s.objects.Installed(&metallb.IPAddressPool{}) || !s.objects.Installed(&metallb.L2Advertisement{}) {
		return blocked(condition, reason, "MetalLB is not installed: the CRD of IPAddressPool or L2Advertisement is missing. Install MetalLB.")
	}
	if state.Announcement.Mode() == v1alpha1.AdvertisementBGP && !s.objects.Installed(&metallb.BGPAdvertisement{}) {
		return blocked(condition, reason, "The CRD of BGPAdvertisement is missing. Install all of MetalLB's CRDs.")
	}
	if s.pool(state.Pool) == nil && s.namespace(s.namespaces.MetalLB) == nil {
		return blocked(condition, reason, "Namespace %s does not exist. Install MetalLB there, or set --metallb-namespace to where it runs.", s.namespaces.MetalLB)
	}
	return nil
}
