package prefix

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/mdlayher/ndp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/ipv6"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

func TestFormerPrefixesDrain(t *testing.T) {
	s := newSite(t).advertised()
	pool := s.newPool()
	link, block := func(n int) string { return s.in(n, ":/64") }, func(n int) string { return s.in(n, ":100/120") }
	s.advertise(map[int][2]int{1: preferred})
	assert.Equal(t, prefixv1.SourceRouterAdvertisement, s.start().waitReady(link(1)).PrefixSource)
	s.waitPool(pool, block(1))

	s.advertise(map[int][2]int{1: deprecated, 2: preferred})
	s.waitPool(pool, block(2), block(1))
	draining := s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonDraining, link(1)).Prefixes[1]
	assert.WithinDuration(t, draining.ValidUntil.Time, draining.DrainUntil.Time, time.Minute, "its lifetime ends before the hour")

	t.Log("a second change in mid-drain, and a return")
	s.advertise(map[int][2]int{1: deprecated, 2: deprecated, 3: preferred})
	s.waitPool(pool, block(3), block(2), block(1))
	s.advertise(map[int][2]int{1: preferred, 2: deprecated, 3: deprecated})
	s.waitPool(pool, block(1), block(3), block(2))
	s.waitPrefixes("Current "+link(1), "Draining "+link(3), "Draining "+link(2))

	t.Log("a third former prefix is beyond maxPrefixHistory")
	s.advertise(map[int][2]int{1: deprecated, 2: deprecated, 3: deprecated, 4: preferred})
	s.waitPool(pool, block(4), block(1), block(3))
	s.waitPrefixes("Current "+link(4), "Draining "+link(1), "Draining "+link(3))

	t.Log("a withdrawal ends a drain at once, and an edit of the period the other")
	s.advertise(map[int][2]int{1: withdrawn, 3: deprecated, 4: preferred})
	s.waitPool(pool, block(4), block(3))
	s.Patch(s.object, `{"spec":{"transition":{"drainPeriodMinutes":0}}}`)
	s.waitReady(link(4))
	s.waitPool(pool, block(4))
	s.waitPrefixes("Current "+link(4), "Removed "+link(1), "Removed "+link(3))
}

func TestAnAdvertisementIsOnlyTheFallback(t *testing.T) {
	s := newSite(t)
	s.object.Spec.Acquisition.RouterAdvertisement = &prefixv1.RouterAdvertisementSpec{}
	s.object.Spec.AddressRanges = []prefixv1.AddressRangeSpec{{Name: "hosts", Start: "::5", End: "::9"}}
	pool := s.newPool()
	require.NoError(t, s.link.Advertise(s.Ctx, network.Advertised{Prefix: s.in(1, ":/64"), Preferred: 600, Valid: 900}, network.Advertised{Prefix: "fd00:db8::/64", Preferred: 600, Valid: 900}))
	fallback := s.start().waitFalse(prefixv1.ConditionSubnetsValid, prefixv1.ReasonPrefixNotDelegated, `"services"`)
	assert.Equal(t, []any{s.in(1, ":/64"), prefixv1.SourceRouterAdvertisement}, []any{fallback.CurrentPrefix, fallback.PrefixSource})
	assert.Equal(t, []prefixv1.AddressRangeStatus{{Name: "hosts", Start: s.in(1, ":5"), End: s.in(1, ":9")}}, fallback.AddressRanges)
	s.waitEvent(prefixv1.ReasonUsingFallback, s.in(1, ":/64"))
	s.waitPool(pool)

	s.delegate(2, 600)
	s.SetAnnotation(s.object, v1alpha1.AnnotationRetry, "skip the back-off")
	delegated := s.waitPrefixes("Current "+s.in(2, ":/56"), "Draining "+s.in(1, ":/64"))
	assert.Equal(t, prefixv1.SourceDHCPv6PD, delegated.PrefixSource)
	s.waitEvent("PrefixReceived", s.in(2, ":/56"), "dhcpv6-pd")
	s.waitPool(pool, s.in(2, "1::/64"))
}

// rogue gives a function that advertises a prefix from another node of the link.
func (s *site) rogue() func(prefix string, hopLimit int) {
	socket, err := s.addNode().ListenPacket("ip6:ipv6-icmp", "::")
	require.NoError(s.T, err)
	s.T.Cleanup(func() { _ = socket.Close() })
	conn := ipv6.NewPacketConn(socket)
	return func(prefix string, hopLimit int) {
		packet, err := ndp.MarshalMessage(&ndp.RouterAdvertisement{Options: []ndp.Option{&ndp.PrefixInformation{
			Prefix: netip.MustParsePrefix(prefix).Addr(), PrefixLength: 64, OnLink: true, PreferredLifetime: time.Hour, ValidLifetime: time.Hour,
		}}})
		require.NoError(s.T, err)
		_, err = conn.WriteTo(packet, &ipv6.ControlMessage{HopLimit: hopLimit, IfIndex: network.InterfaceIndex}, &net.IPAddr{IP: net.IPv6linklocalallnodes})
		require.NoError(s.T, err)
	}
}

func TestARogueRouterGetsNeitherThePrefixNorManyWrites(t *testing.T) {
	s := newSite(t).advertised()
	advertise := s.rogue()
	s.object.Spec.Acquisition.RouterAdvertisement.AllowedRouters = []string{network.RouterAddress}
	s.start()
	s.wait("the refusal", func(seen status) bool {
		advertise(s.in(8, ":/64"), 64)
		advertise(s.in(9, ":/64"), 255)
		return len(seen.Warnings) > 0
	})
	s.waitWarning(prefixv1.ReasonOfferRefused, "fe80::a:2 advertises "+s.in(9, ":/64"))
	s.advertise(map[int][2]int{1: preferred})
	s.waitReady(s.in(1, ":/64"))

	s.Patch(s.object, `{"spec":{"acquisition":{"routerAdvertisement":{"allowedRouters":null}}}}`)
	s.waitReady(s.in(1, ":/64"))
	changes, err := theLab.Client.Watch(t.Context(), &prefixv1.DynamicPrefixList{}, client.MatchingFields{"metadata.name": s.object.Name})
	require.NoError(t, err)
	defer changes.Stop()
	began, sent := time.Now(), 0
	s.wait("the flood to be noticed", func(seen status) bool {
		for range 2000 {
			sent++
			advertise(fmt.Sprintf("2001:db8:ff%02x:%x::/64", sent>>16, sent&0xffff), 255)
		}
		return sent >= 30000 && len(seen.Agent.Prefixes) > 1
	})
	s.SetAnnotation(s.object, "example.com/flood", "over")
	writes := 0
	for event := range changes.ResultChan() {
		object := event.Object.(*prefixv1.DynamicPrefix)
		require.Equal(t, s.in(1, ":/64"), object.Status.CurrentPrefix)
		require.LessOrEqual(t, len(object.Status.Agent.Prefixes), 8)
		if object.Annotations["example.com/flood"] != "" {
			break
		} else if event.Type == watch.Modified {
			writes++
		}
	}
	// A burst of five, and then one in ten seconds.
	assert.LessOrEqual(t, writes, 7+int(time.Since(began)/(10*time.Second)), "for %d advertisements", sent)
}
