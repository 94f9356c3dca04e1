package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const routers = `
apiVersion: metallb.io/v1beta1
kind: Community
metadata: {namespace: metallb-system, name: site}
spec: {communities: [{name: no-export, value: "65535:65281"}]}
---
apiVersion: metallb.io/v1beta2
kind: BGPPeer
metadata: {namespace: metallb-system, name: top-of-rack}
spec: {myASN: 64496, peerASN: 64497, peerAddress: 203.0.113.1}
`

// advertisements lists those that carry the bridge's labels.
func (s site) advertisements() ([]metallbv1.L2Advertisement, []metallbv1.BGPAdvertisement) {
	s.T.Helper()
	l2, bgp := &metallbv1.L2AdvertisementList{}, &metallbv1.BGPAdvertisementList{}
	require.NoError(s.T, s.Lab.Client.List(s.Ctx, l2, lab.OwnedBy(s.Key())))
	require.NoError(s.T, s.Lab.Client.List(s.Ctx, bgp, lab.OwnedBy(s.Key())))
	return l2.Items, bgp.Items
}

func toAdvertise(advertisement *v1alpha1.Advertisement) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.Advertisement = advertisement }
}

// Every advertisement here is loaded by MetalLB's own controller before it is stored.
func TestTheAdvertisementFollowsTheSpec(t *testing.T) {
	s := site{labtest.New(t, theLab)}
	ctx, cancel := context.WithTimeout(s.Ctx, labtest.Timeout)
	defer cancel()
	stop, err := theLab.StartMetalLBWebhook(ctx)
	if stop != nil {
		t.Cleanup(func() { require.NoError(t, stop(s.Ctx)) })
	}
	require.NoError(t, err)
	objects, err := lab.Decode([]byte(routers))
	require.NoError(t, err)
	community, peer := objects[0], objects[1]
	t.Cleanup(func() { s.Remove(community, peer) })

	var since time.Time
	requireWrites := func(want ...string) {
		t.Helper()
		s.WaitReady()
		var got []string
		for _, write := range s.effects(since) {
			got = append(got, write.Verb+" "+write.Resource)
		}
		require.Equal(t, want, got)
		since = time.Now()
	}
	nodes := []metav1.LabelSelector{{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "example.com/edge", Operator: metav1.LabelSelectorOpDoesNotExist}}}}
	toAdvertise(&v1alpha1.Advertisement{NodeSelectors: nodes, Interfaces: []string{"br-ex"}})(s.Bridge)
	pool := s.Up().Pool().Name
	assert.Equal(t, metallbv1.L2AdvertisementSpec{IPAddressPools: []string{pool}, NodeSelectors: nodes, Interfaces: []string{"br-ex"}}, s.Advertisement().Spec)

	since = time.Now()
	s.change(toAdvertise(nil))
	requireWrites("patch l2advertisements")
	assert.Equal(t, metallbv1.L2AdvertisementSpec{IPAddressPools: []string{pool}}, s.Advertisement().Spec)

	dpu := s.AddDPU(s.Namespace+"-dpu", dpf.PhaseReady)
	wanted := &v1alpha1.Advertisement{
		Mode: v1alpha1.AdvertisementBGP, NodeSelectors: nodes, Peers: []string{"top-of-rack"}, Communities: []string{"64496:100", "large:64496:1:100", "no-export"},
	}
	edited := lab.NewBridge(s.Namespace, s.Bridge.Name, s.Bridge.Spec.MetalLBVirtualIP)
	toAdvertise(wanted)(edited)
	foreseen := planOf(s.Fixture, 0, manifestOf(s.Fixture, edited, community, peer), "--namespace=", "-f", "-", "-o", "json")
	assert.Equal(t, []string{"BGPAdvertisement metallb-system/" + pool}, planned(s.Fixture, foreseen, "Create"))
	assert.Equal(t, []string{"L2Advertisement metallb-system/" + pool}, planned(s.Fixture, foreseen, "Delete"))

	s.change(toAdvertise(wanted))
	s.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonAdvertisementInvalid, `the alias "no-export"`, dpu.GetName(), "has no BGPPeer")
	s.Create(community)
	s.WaitFor("only the peer to be missed", func(b *v1alpha1.DPFHCPBridge) bool {
		return !slices.ContainsFunc(b.Status.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, "no-export") })
	})
	s.requireNoEffect(since)
	s.Create(peer)
	requireWrites("create bgpadvertisements", "delete l2advertisements")
	s.Remove(dpu)
	_, bgp := s.advertisements()
	require.Len(t, bgp, 1)
	spec := metallbv1.BGPAdvertisementSpec{
		AggregationLength: new(int32(32)), AggregationLengthV6: new(int32(128)),
		IPAddressPools: []string{pool}, NodeSelectors: nodes, Peers: wanted.Peers, Communities: wanted.Communities,
	}
	assert.Equal(t, spec, bgp[0].Spec)
	s.waitServiceAt(s.Bridge.Spec.MetalLBVirtualIP)

	s.Patch(&bgp[0], `{"spec":{"peers":null,"localPref":200}}`)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", "spec.peers")
	requireWrites("patch bgpadvertisements")
	_, bgp = s.advertisements()
	spec.LocalPref = 200
	assert.Equal(t, spec, bgp[0].Spec)

	s.change(toAdvertise(&v1alpha1.Advertisement{Mode: v1alpha1.AdvertisementNone}))
	requireWrites("delete bgpadvertisements")
	s.change(toAdvertise(nil))
	requireWrites("create l2advertisements")
}
