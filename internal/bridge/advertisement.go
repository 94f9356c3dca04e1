package bridge

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Announcement is how the VIP is announced. Its zero value is an L2Advertisement of which only the pool is ours to keep.
type Announcement struct {
	// Wanted is spec.advertisement.
	Wanted *v1alpha1.Advertisement `json:"wanted,omitempty"`
	// Adopted is the mode that came with a cluster, if that is not L2. It counts while the spec names none.
	Adopted v1alpha1.AdvertisementMode `json:"adopted,omitempty"`
}

// Mode is the mode in force.
func (a Announcement) Mode() v1alpha1.AdvertisementMode {
	if a.Wanted != nil {
		return a.Wanted.Mode
	}
	return cmp.Or(a.Adopted, v1alpha1.AdvertisementL2)
}

func adoptedAs(mode v1alpha1.AdvertisementMode) Announcement {
	if mode == v1alpha1.AdvertisementL2 {
		return Announcement{}
	}
	return Announcement{Adopted: mode}
}

// fieldAdvertisement, in an advertisement's list of our fields, stands for all that spec.advertisement can set.
const fieldAdvertisement = "advertisement"

// Advertisement is the object that announces the VIP. There is none in the mode None, or without a VIP.
func (b Builder) Advertisement() []resource.Desired {
	object, pools := b.meta(b.inMetalLB(b.State.Advertisement), Advertisement), []string{b.State.Pool}
	wanted := cmp.Or(b.State.Announcement.Wanted, &v1alpha1.Advertisement{}).DeepCopy()
	fields := sets.New[string]()
	if b.State.Announcement.Wanted != nil {
		fields.Insert(fieldAdvertisement)
	}
	// takes says that the settings are ours, or were until now.
	takes := func(live *metav1.ObjectMeta) bool {
		were := len(fieldsOf(live)) > 0
		setFields(live, fields)
		return were || len(fields) > 0
	}
	switch mode := b.State.Announcement.Mode(); {
	case b.State.VIP == "" || mode == v1alpha1.AdvertisementNone:
		return nil
	case mode == v1alpha1.AdvertisementBGP:
		return []resource.Desired{resource.Want(&metallb.BGPAdvertisement{ObjectMeta: object}, func(bgp *metallb.BGPAdvertisement) {
			if bgp.Spec.IPAddressPools = pools; takes(&bgp.ObjectMeta) {
				bgp.Spec.NodeSelectors, bgp.Spec.Peers, bgp.Spec.Communities = wanted.NodeSelectors, wanted.Peers, wanted.Communities
			}
		})}
	default:
		return []resource.Desired{resource.Want(&metallb.L2Advertisement{ObjectMeta: object}, func(l2 *metallb.L2Advertisement) {
			if l2.Spec.IPAddressPools = pools; takes(&l2.ObjectMeta) {
				l2.Spec.NodeSelectors, l2.Spec.Interfaces = wanted.NodeSelectors, wanted.Interfaces
			}
		})}
	}
}

// FormerAdvertisements stand for the objects that the state's mode has no use for.
func (b Builder) FormerAdvertisements() []client.Object {
	return slices.DeleteFunc(advertisementRefs(b.inMetalLB(b.State.Advertisement)), func(ref client.Object) bool {
		return settingsOf(ref).Mode == b.State.Announcement.Mode()
	})
}

func advertisementRefs(key resource.Key) []client.Object {
	return []client.Object{resource.Ref[metallb.L2Advertisement](key), resource.Ref[metallb.BGPAdvertisement](key)}
}

// settingsOf gives an advertisement as the spec would.
func settingsOf(advertisement client.Object) *v1alpha1.Advertisement {
	if bgp, ok := advertisement.(*metallb.BGPAdvertisement); ok {
		return &v1alpha1.Advertisement{Mode: v1alpha1.AdvertisementBGP, NodeSelectors: bgp.Spec.NodeSelectors, Peers: bgp.Spec.Peers, Communities: bgp.Spec.Communities}
	}
	l2 := advertisement.(*metallb.L2Advertisement)
	return &v1alpha1.Advertisement{Mode: v1alpha1.AdvertisementL2, NodeSelectors: l2.Spec.NodeSelectors, Interfaces: l2.Spec.Interfaces}
}

// mayUseBGP spares all other bridges a look for BGPAdvertisements. The state may be nil.
func mayUseBGP(bridge *v1alpha1.DPFHCPBridge, state *State) bool {
	return bridge.Spec.Advertisement != nil || state != nil && (state.Readvertising || state.Announcement != Announcement{})
}

// desireAnnouncement follows the spec. Where that is silent, an adopted mode stays.
func (s *Snapshot) desireAnnouncement(desired *State) {
	desired.Announcement.Wanted = s.bridge.Spec.Advertisement
	if earlier := cmp.Or(s.state, s.inherited); earlier != nil {
		desired.Announcement.Adopted = earlier.Announcement.Adopted
		desired.Readvertising = earlier.Readvertising || earlier.Announcement.Mode() != desired.Announcement.Mode()
	}
}

// outdatedBy says that the spec asks for another advertisement.
func (a Announcement) outdatedBy(bridge *v1alpha1.DPFHCPBridge) bool {
	return asJSON(a.Wanted) != asJSON(bridge.Spec.Advertisement)
}

// MayReadvertise says that a change of the advertisement is under way, or is wanted and may be let go at any moment. The state may be nil.
func (s *State) MayReadvertise(bridge *v1alpha1.DPFHCPBridge) bool {
	return s != nil && (s.Readvertising || s.Announcement.outdatedBy(bridge))
}

// readvertised is a state with the announcement that the spec asks for.
func (p *planner) readvertised(state *State) *State {
	changed := state.Copy()
	changed.Announcement = p.desired.Announcement
	return changed
}

func (p *planner) advertisementChange(state *State) change {
	announcement := p.desired.Announcement
	return change{
		what:       fmt.Sprintf("set advertisement, with the mode %s", announcement.Mode()),
		apply:      func(r *State) { r.Announcement, r.Readvertising = announcement, true },
		disruptive: announcement.Mode() != state.Announcement.Mode() || !p.advertised(p.readvertised(state)),
		// HyperShift probes the API through the VIP, so a cluster whose VIP is badly announced is unavailable.
		repair: p.cluster != nil && !p.cluster.Available(),
	}
}

// advertised says that the state's advertisement exists with the state's settings.
func (s *Snapshot) advertised(state *State) bool {
	for _, want := range s.builder(state).Advertisement() {
		live := s.objects.Live(want.Object)
		if live == nil {
			return false
		}
		applied := live.DeepCopyObject().(client.Object)
		if want.Mutate(applied); asJSON(settingsOf(applied)) != asJSON(settingsOf(live)) {
			return false
		}
	}
	return true
}

// adoptAdvertisement keeps how a pool is announced. It takes over one advertisement that is for that pool alone, and adds none to those of the site.
func (p *planner) adoptAdvertisement(intent *State, pool *metallb.IPAddressPool) {
	wanted := intent.Announcement.Wanted
	for _, advertisement := range p.advertisements {
		mode := settingsOf(advertisement).Mode
		if !metallb.AdvertisesOnly(advertisement, intent.Pool) || wanted != nil && mode != wanted.Mode {
			continue
		}
		p.checkAdoptable(advertisement)
		if intent.Advertisement = advertisement.GetName(); wanted == nil {
			intent.Announcement = adoptedAs(mode)
		}
		if !p.advertised(intent) {
			p.refuseAdoption("spec.advertisement differs from %s, which has %s. Make the bridge say the same.", resource.Describe(advertisement), asJSON(settingsOf(advertisement)))
		}
		return
	}
	others := slices.DeleteFunc(slices.Clone(p.advertisements), func(other client.Object) bool { return pool == nil || !metallb.Advertises(other, pool) })
	switch {
	case wanted == nil && pool != nil:
		intent.Announcement = adoptedAs(v1alpha1.AdvertisementNone)
	case wanted != nil && wanted.Mode != v1alpha1.AdvertisementNone && len(others) > 0:
		p.refuseAdoption("spec.advertisement would add to how the VIP is announced, which is by %s. Leave the field out, and set it once the cluster is adopted.", resource.DescribeAll(others))
	default:
		p.checkAdvertisement(intent)
	}
}

// restoreAdvertisement goes by the live objects. Of two, which a change of mode had no time to make one, the wanted one stays.
func (p *planner) restoreAdvertisement(intent, inherited *State) {
	var ours []client.Object
	for _, advertisement := range p.advertisements {
		if advertisement.GetName() == intent.Advertisement && p.me.Inherits(advertisement) {
			ours = append(ours, advertisement)
		}
	}
	intent.Readvertising = len(ours) > 1
	switch {
	case len(ours) > 0:
		live := ours[max(0, slices.IndexFunc(ours, func(one client.Object) bool { return settingsOf(one).Mode == p.desired.Announcement.Mode() }))]
		if intent.Announcement = adoptedAs(settingsOf(live).Mode); len(fieldsOf(live)) > 0 {
			intent.Announcement = Announcement{Wanted: settingsOf(live), Adopted: p.desired.Announcement.Adopted}
		}
	case inherited != nil && p.bridge.Spec.Advertisement == nil:
		intent.Announcement = inherited.Announcement
	case p.bridge.Spec.Advertisement == nil && intent.Pool != Name(p.bridge):
		// The pool was adopted, and no advertisement with it.
		intent.Announcement = adoptedAs(v1alpha1.AdvertisementNone)
	}
}
