package bridge

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// bgpInputs are what an announcement depends on. Each is read only for the mode that needs it.
type bgpInputs struct {
	peers   []string
	aliases []string
	// peersKnown is false for someone who may not list BGPPeers, which can hold passwords.
	peersKnown bool
	// dpus are read only for a change of the advertisement.
	dpus []string
	// shared are the advertisements on which the mode None relies.
	shared []client.Object
}

func (l loading) loadAdvertisementInputs(desired *State) {
	wanted, none := desired.Announcement.Wanted, desired.Announcement.Mode() == v1alpha1.AdvertisementNone
	if wanted == nil && !none || l.objects.Err() != nil {
		return
	}
	if none {
		l.bgp.shared = l.listAdvertisements(l.Lists, true)
	}
	if l.state != nil && l.state.Announcement.outdatedBy(l.bridge) {
		var err error
		l.bgp.dpus, err = l.AssignedDPUs(l.ctx, l.bridge)
		l.objects.Fail(err)
	}
	if none || wanted.Mode != v1alpha1.AdvertisementBGP {
		return
	}
	peers, err := resource.List[metallb.BGPPeer](l.ctx, l.Lists, client.InNamespace(l.Namespaces.MetalLB))
	if l.bgp.peersKnown = !apierrors.IsForbidden(err); l.bgp.peersKnown {
		l.objects.Fail(err)
	}
	for _, peer := range peers {
		l.bgp.peers = append(l.bgp.peers, peer.Name)
	}
	if slices.ContainsFunc(wanted.Communities, metallb.IsAlias) {
		for _, community := range list[metallb.Community](l, l.Lists, client.InNamespace(l.Namespaces.MetalLB)) {
			for _, alias := range community.Spec.Communities {
				l.bgp.aliases = append(l.bgp.aliases, alias.Name)
			}
		}
	}
}

// listAdvertisements gives those of all pools, L2 first.
func (l loading) listAdvertisements(reader client.Reader, bgpToo bool) (all []client.Object) {
	for _, l2 := range list[metallb.L2Advertisement](l, reader, client.InNamespace(l.Namespaces.MetalLB)) {
		all = append(all, l2)
	}
	if bgpToo {
		for _, bgp := range list[metallb.BGPAdvertisement](l, reader, client.InNamespace(l.Namespaces.MetalLB)) {
			all = append(all, bgp)
		}
	}
	return all
}

// checkAdvertisement refuses a new setting that MetalLB could not load, for it would then load no change to anyone's pools.
func (p *planner) checkAdvertisement(intent *State) {
	wanted := intent.Announcement.Wanted
	if wanted == nil || intent.Announcement.outdatedBy(p.bridge) || p.advertised(intent) {
		return
	}
	refuse := func(format string, args ...any) {
		p.refuse(blocked(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonAdvertisementInvalid, format, args...))
	}
	if err := metallb.CheckSelectors(wanted.NodeSelectors); err != nil {
		refuse("spec.advertisement.nodeSelectors: %s. Correct it.", err)
	}
	for _, community := range wanted.Communities {
		if !metallb.IsAlias(community) && !metallb.IsCommunity(community) {
			refuse("spec.advertisement.communities has %q, which is neither two numbers up to 65535, like 64496:100, nor like large:64496:1:100. Correct it.", community)
		} else if metallb.IsAlias(community) && !slices.Contains(p.bgp.aliases, community) {
			refuse("spec.advertisement.communities has the alias %q, which no Community in Namespace %s defines. Define it there, or give the numbers.", community, p.namespaces.MetalLB)
		}
	}
}

// checkReadvertising also keeps DPUs from losing an advertisement to one that would announce nothing.
func (p *planner) checkReadvertising(state *State) {
	intent := p.readvertised(state)
	if missing := p.checkMetalLB(intent); missing != nil {
		p.refuse(missing)
		return
	}
	for _, want := range p.builder(intent).Advertisement() {
		p.checkFree(want.Object)
	}
	p.checkAdvertisement(intent)
	if why := p.whyUnannounced(); why != "" && len(p.bgp.dpus) > 0 && (intent.Announcement.Mode() == v1alpha1.AdvertisementNone || !p.advertised(intent)) {
		p.refuse(blocked(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonAdvertisementInvalid,
			"spec.advertisement is not applied, since it would cut off the DPUs %s. %s", resource.Few(p.bgp.dpus), why))
	}
}

// whyUnannounced says why spec.advertisement would announce the VIP to no one. MetalLB takes such an advertisement without a word.
func (p *planner) whyUnannounced() string {
	if p.leftToNobody() {
		return fmt.Sprintf("The bridge makes no advertisement, and none in Namespace %s covers its pool, so the VIP is not announced. Create one, or set spec.advertisement.mode to L2 or BGP.",
			p.namespaces.MetalLB)
	}
	wanted := p.bridge.Spec.Advertisement
	if wanted == nil {
		return ""
	}
	announces := func(node *corev1.Node) bool { return metallb.Selects(wanted.NodeSelectors, node.Labels) }
	if len(wanted.NodeSelectors) > 0 && len(p.nodes) > 0 && metallb.CheckSelectors(wanted.NodeSelectors) == nil && !slices.ContainsFunc(p.nodes, announces) {
		return "No management Node matches spec.advertisement.nodeSelectors, so none announces the VIP. Correct them, or label a Node."
	}
	switch {
	case wanted.Mode != v1alpha1.AdvertisementBGP || !p.bgp.peersKnown:
	case len(p.bgp.peers) == 0:
		return fmt.Sprintf("Namespace %s has no BGPPeer, so the VIP is announced to no router. Create one.", p.namespaces.MetalLB)
	case len(wanted.Peers) > 0 && len(p.missingPeers()) == len(wanted.Peers):
		return p.peersMissing()
	}
	return ""
}

// leftToNobody says that the mode is None, and that the site has no advertisement for the pool.
func (p *planner) leftToNobody() bool {
	// Until a cluster is taken over, its pool is not known.
	if p.desired.Announcement.Mode() != v1alpha1.AdvertisementNone || p.state == nil && p.cluster != nil {
		return false
	}
	state := cmp.Or(p.state, p.desired)
	pool := cmp.Or(p.pool(state.Pool), &metallb.IPAddressPool{ObjectMeta: metav1.ObjectMeta{Name: state.Pool}})
	return !slices.ContainsFunc(p.bgp.shared, func(other client.Object) bool { return !p.me.Mine(other) && metallb.Advertises(other, pool) })
}

func (p *planner) missingPeers() []string {
	if wanted := p.bridge.Spec.Advertisement; wanted != nil && p.bgp.peersKnown {
		return slices.DeleteFunc(slices.Clone(wanted.Peers), func(peer string) bool { return slices.Contains(p.bgp.peers, peer) })
	}
	return nil
}

// peersMissing tells of the peers that the spec names and that do not exist, or gives "".
func (p *planner) peersMissing() string {
	missing := p.missingPeers()
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("Namespace %s has no BGPPeer called %s, so the VIP is not announced there. Create it, or correct spec.advertisement.peers.", p.namespaces.MetalLB, resource.Few(missing))
}

// excludedFromAnnouncing says that every Node which may announce has the label that keeps MetalLB from it.
func (p *planner) excludedFromAnnouncing() bool {
	var selectors []metav1.LabelSelector
	if wanted := p.bridge.Spec.Advertisement; wanted != nil {
		selectors = wanted.NodeSelectors
	}
	chosen := slices.DeleteFunc(slices.Clone(p.nodes), func(node *corev1.Node) bool { return !metallb.Selects(selectors, node.Labels) })
	return len(chosen) > 0 && !slices.ContainsFunc(chosen, func(node *corev1.Node) bool {
		return !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)
	})
}
