package bridge

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func inMetalLB(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: resource.DefaultNamespaces.MetalLB, Name: name}
}

func (s *site) advertise(text string) {
	s.bridge.Spec.Advertisement = nil
	require.NoError(s.t, yaml.Unmarshal([]byte(text), &s.bridge.Spec.Advertisement))
}

// routedSite runs with L2, beside a router and a community's alias.
func routedSite(t *testing.T) *site {
	s := runningSite(t)
	s.add(&metallb.BGPPeer{ObjectMeta: inMetalLB("tor")}, &metallb.Community{
		ObjectMeta: inMetalLB("site"), Spec: metallbv1.CommunitySpec{Communities: []metallbv1.CommunityAlias{{Name: "local", Value: "64496:1"}}},
	})
	return s
}

func TestPlanForAnAdvertisement(t *testing.T) {
	to := func(text string, more ...func(*site)) func(*site) {
		return func(s *site) {
			s.advertise(text)
			for _, change := range more {
				change(s)
			}
		}
	}
	const bgp, invalid, unheard = `{mode: BGP, peers: [tor], communities: [local, "64496:2"]}`, "Update held:AdvertisementInvalid", " warning:VIPNotAnnounced"
	down := func(s *site) { s.condition("Available", metav1.ConditionFalse, "") }
	noPeer := func(s *site) { s.remove(find[metallb.BGPPeer](s, "")) }
	cases{
		"BGP":                        {to(bgp, (*site).addDPU), "Update"},
		"BGP, with the API cut off":  {to(bgp, down), "Update"},
		"BGP, degraded":              {to(bgp, func(s *site) { s.condition("Degraded", metav1.ConditionTrue, "") }), "Update held:UpdateHeld"},
		"a name that is taken":       {to(bgp, func(s *site) { s.add(&metallb.BGPAdvertisement{ObjectMeta: inMetalLB(s.state.Advertisement)}) }), "Update held:NameTaken"},
		"an unknown alias":           {to(`{mode: BGP, communities: [other]}`), invalid},
		"a bad community, cut off":   {to(`{mode: BGP, communities: ["65536:1"]}`, down), invalid},
		"a selector given twice":     {to(`{mode: L2, nodeSelectors: [{}, {}]}`), invalid},
		"no peer":                    {to(`{mode: BGP}`, noPeer), "Update" + unheard},
		"no peer, with DPUs":         {to(`{mode: BGP}`, noPeer, (*site).addDPU), invalid + unheard},
		"an unknown peer, with DPUs": {to(`{mode: BGP, peers: [top]}`, (*site).addDPU), invalid + unheard},
		"one peer of two, with DPUs": {to(`{mode: BGP, peers: [tor, top]}`, (*site).addDPU), "Update" + unheard},
		"no Node, with DPUs":         {to(`{mode: L2, nodeSelectors: [{matchLabels: {a: b}}]}`, (*site).addDPU), invalid + unheard},

		"in place":               {to(bgp, (*site).finishUpdate), "idle"},
		"its peer gone":          {to(bgp, (*site).finishUpdate, noPeer, (*site).addDPU), "idle" + unheard},
		"deleted":                {to(bgp, (*site).finishUpdate, func(s *site) { s.remove(find[metallb.BGPAdvertisement](s, "")) }), "Repair resumed drift:advertisement"},
		"none":                   {to(`{mode: None}`, (*site).finishUpdate), "idle" + unheard},
		"none, with DPUs":        {to(`{mode: None}`, (*site).addDPU), invalid + unheard},
		"the site's, with DPUs":  {to(`{mode: None}`, (*site).addDPU, func(s *site) { s.add(&metallb.BGPAdvertisement{ObjectMeta: inMetalLB("all")}) }), "Update"},
		"interfaces set by hand": {func(s *site) { find[metallb.L2Advertisement](s, "").Spec.Interfaces = []string{"bond0"} }, "idle"},
		"and the spec says otherwise": {to(`{mode: L2}`, (*site).finishUpdate, func(s *site) {
			find[metallb.L2Advertisement](s, "").Spec.Interfaces = []string{"bond0"}
		}), "Repair resumed drift:advertisement"},
	}.run(t, routedSite)
}

func TestTakingTheFieldBackReturnsToTheAdoptedMode(t *testing.T) {
	s := routedSite(t)
	s.state.Announcement.Adopted = "BGP"
	for _, spec := range []string{`{mode: BGP, communities: [local]}`, ""} {
		s.advertise(spec)
		s.finishUpdate()
		assert.EqualValues(t, "BGP", s.state.Announcement.Mode(), spec)
	}
}

func TestAdoptionKeepsHowAVIPIsAnnounced(t *testing.T) {
	pools := []string{"api"}
	l2 := &metallb.L2Advertisement{ObjectMeta: inMetalLB("own-l2"), Spec: metallbv1.L2AdvertisementSpec{IPAddressPools: pools, Interfaces: []string{"bond0"}}}
	bgp := &metallb.BGPAdvertisement{ObjectMeta: inMetalLB("own-bgp"), Spec: metallbv1.BGPAdvertisementSpec{IPAddressPools: pools, Peers: []string{"tor"}}}
	allL2, allBGP := &metallb.L2Advertisement{ObjectMeta: inMetalLB("all")}, &metallb.BGPAdvertisement{ObjectMeta: inMetalLB("all")}
	for name, tc := range map[string]struct {
		live       []client.Object
		spec, want string
	}{
		"L2":                           {[]client.Object{l2}, "", "L2 own-l2"},
		"BGP":                          {[]client.Object{bgp}, "", "BGP own-bgp"},
		"both":                         {[]client.Object{l2, bgp}, "", "L2 own-l2"},
		"the site's L2":                {[]client.Object{allL2}, "", "None"},
		"the site's BGP":               {[]client.Object{allBGP}, "", "None"},
		"nothing":                      {nil, "", "None"},
		"BGP, as the spec says":        {[]client.Object{l2, bgp}, `{mode: BGP, peers: [tor]}`, "BGP own-bgp"},
		"BGP, to other peers":          {[]client.Object{bgp}, `{mode: BGP}`, "refused"},
		"BGP, where the spec has L2":   {[]client.Object{bgp}, `{mode: L2}`, "refused"},
		"the site's, and the spec too": {[]client.Object{allBGP}, `{mode: BGP}`, "refused"},
		"left to the site":             {[]client.Object{bgp}, `{mode: None}`, "None"},
	} {
		t.Run(name, func(t *testing.T) {
			s := routedSite(t)
			s.remove(find[metallb.L2Advertisement](s, ""))
			s.pool().Name = "api"
			forAdoption(s).add(tc.live...)
			s.advertise(tc.spec)
			plan := s.plan()
			if tc.want == "refused" {
				assert.Equal(t, "Adopt held:AdoptionRefused", outline(plan))
				return
			}
			s.state = plan.Intent
			require.NotNil(t, s.state, plan.Hold)
			got := string(s.state.Announcement.Mode())
			for _, want := range s.build().Advertisement() {
				got += " " + want.Key().Name
				live := tc.live[slices.IndexFunc(tc.live, func(one client.Object) bool { return one.GetName() == want.Key().Name })]
				assert.NotRegexp(t, `spec`, want.Diff(live))
			}
			assert.Equal(t, tc.want, got)

			s.state.Opening, s.state.Applying = "", ""
			OwnerOf(s.bridge, s.state).Stamp(s.cluster())
			s.cluster().Labels = OwnerOf(s.bridge, s.state).LabelsFor(HostedCluster)
			assert.Empty(t, s.plan().Changes, "and no update undoes it")
		})
	}
}

func TestARestoreKeepsHowAVIPIsAnnounced(t *testing.T) {
	routed := func(s *site) { s.advertise(`{mode: BGP, peers: [tor]}`); s.finishUpdate() }
	for name, tc := range map[string]struct {
		change func(*site)
		want   string
	}{
		"by default":                    {func(*site) {}, `{}`},
		"BGP":                           {routed, `{"wanted":{"mode":"BGP","peers":["tor"]}}`},
		"BGP, from an older manifest":   {func(s *site) { routed(s); s.advertise("") }, `{"wanted":{"mode":"BGP","peers":["tor"]}}`},
		"none":                          {func(s *site) { s.advertise(`{mode: None}`); s.finishUpdate() }, `{"wanted":{"mode":"None"}}`},
		"BGP that was adopted":          {func(s *site) { routed(s); s.advertise(""); find[metallb.BGPAdvertisement](s, "").Annotations = nil }, `{"adopted":"BGP"}`},
		"a pool that was adopted alone": {func(s *site) { s.remove(find[metallb.L2Advertisement](s, "")); s.pool().Name = "api" }, `{"adopted":"None"}`},
		"between two modes": {func(s *site) {
			old := find[metallb.L2Advertisement](s, "")
			routed(s)
			s.add(old)
		}, `{"wanted":{"mode":"BGP","peers":["tor"]}}, then the other goes`},
	} {
		t.Run(name, func(t *testing.T) {
			s := routedSite(t)
			tc.change(s)
			intent := fromManifest(s).plan().Intent
			require.NotNil(t, intent)
			got := asJSON(intent.Announcement)
			if intent.Readvertising && intent.Updating {
				got += ", then the other goes"
			}
			assert.Equal(t, tc.want, got)
		})
	}
}
