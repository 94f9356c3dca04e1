package acquire

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/mdlayher/ndp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	router, stranger = netip.MustParseAddr("fe80::1"), netip.MustParseAddr("fe80::2")
	onLink           = netip.MustParsePrefix("2001:db8:1::/64")
)

func advertisement(t testing.TB, prefix netip.Prefix, preferred, valid int) []byte {
	packet, err := ndp.MarshalMessage(&ndp.RouterAdvertisement{Options: []ndp.Option{&ndp.PrefixInformation{
		Prefix: prefix.Addr(), PrefixLength: uint8(prefix.Bits()), OnLink: true, PreferredLifetime: seconds(preferred), ValidLifetime: seconds(valid),
	}}})
	require.NoError(t, err)
	return packet
}

func TestWhatAnAdvertisementDoesToAKnownPrefix(t *testing.T) {
	const day = 86400
	both := Filter{Routers: []netip.Addr{router, stranger}}
	for name, c := range map[string]struct {
		filter                     Filter
		from                       netip.Addr
		hopLimit, preferred, valid int
		// want is the two lifetimes afterwards, and zero if the prefix is gone.
		want [2]int
	}{
		"a renewal":                        {Filter{}, router.WithZone("eth0"), 255, 5, 9, [2]int{5, 9}},
		"a withdrawal":                     {Filter{}, router, 255, 0, 0, [2]int{}},
		"a stranger's withdrawal":          {Filter{}, stranger, 255, 0, 0, [2]int{0, 7200}},
		"another allowed router's":         {both, stranger, 255, 0, 0, [2]int{}},
		"a router that is not allowed":     {Filter{Routers: []netip.Addr{router}}, stranger, 255, 0, 0, [2]int{day, day}},
		"one that has been routed":         {Filter{}, router, 254, 0, 0, [2]int{day, day}},
		"a source that is not link-local":  {Filter{}, netip.MustParseAddr("2001:db8::1"), 255, 0, 0, [2]int{day, day}},
		"a preferred lifetime above valid": {Filter{}, router, 255, 9, 5, [2]int{day, day}},
	} {
		l := &Listener{Filter: c.filter}
		l.Receive(epoch, advertisement(t, onLink, day, day), router, 255)
		l.Receive(epoch, advertisement(t, onLink, c.preferred, c.valid), c.from, c.hopLimit)
		var got [2]int
		for _, known := range l.Prefixes() {
			got = [2]int{int(known.PreferredUntil.Sub(epoch).Seconds()), int(known.ValidUntil.Sub(epoch).Seconds())}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAnAllowedRouterTakesOverAPrefixFromOneThatNoLongerIs(t *testing.T) {
	l := &Listener{}
	l.Receive(epoch, advertisement(t, onLink, 60, 600), stranger, 255)
	l.Filter.Routers = []netip.Addr{router}
	l.Receive(epoch, advertisement(t, onLink, 60, 600), router, 255)
	assert.Equal(t, router, l.Prefixes()[0].Router)
}

func TestOnlyABrokenFrameCostsAnAdvertisementItsPrefixes(t *testing.T) {
	for name, c := range map[string]struct {
		option []byte
		want   int
	}{
		"a DNS option with no server": {[]byte{25, 1, 0, 0, 0, 0, 0, 60}, 1},
		"a prefix option too short":   {[]byte{3, 1, 64, 0xc0, 0, 0, 0, 60}, 1},
		"an option of length 0":       {[]byte{25, 0, 0, 0, 0, 0, 0, 0}, 0},
		"an option past the end":      {[]byte{25, 2, 0, 0, 0, 0, 0, 0}, 0},
	} {
		assert.Len(t, advertised(append(advertisement(t, onLink, 60, 600), c.option...)), c.want, name)
	}
}

func TestAnAllowedPrefixMustHoldTheWholeOffer(t *testing.T) {
	filter := Filter{Prefixes: []netip.Prefix{netip.MustParsePrefix("2001:db8::/48")}}
	for prefix, allowed := range map[string]bool{"2001:db8::/48": true, "2001:db8:0:1::/64": true, "2001:db8::/32": false, "2001:db8:1::/64": false} {
		assert.Equal(t, allowed, filter.AllowsPrefix(netip.MustParsePrefix(prefix)), prefix)
	}
}

func TestSolicitationsLastWhileThereIsNoPrefix(t *testing.T) {
	l := &Listener{}
	l.Start(epoch, nil)
	for _, after := range []int{0, 4, 12, 28} {
		require.Equal(t, epoch.Add(seconds(after)), l.Next())
		require.True(t, l.Tick(l.Next()))
	}
	l.Receive(epoch.Add(seconds(30)), advertisement(t, onLink, 60, 600), router, 255)
	require.Equal(t, epoch.Add(seconds(630)), l.Next())
	assert.True(t, l.Tick(l.Next()))
	assert.Empty(t, l.Prefixes())
}

func TestAFloodPushesOutAllButThePrefixInUse(t *testing.T) {
	l := &Listener{InUse: onLink}
	l.Receive(epoch, advertisement(t, onLink, 600, 600), router, 255)
	for i := range 10000 {
		l.Receive(epoch.Add(time.Duration(i)), advertisement(t, netip.MustParsePrefix(fmt.Sprintf("2001:db8:f:%x::/64", i)), 900, 900), stranger, 255)
	}
	assert.Len(t, l.Prefixes(), maxPrefixes)
	assert.True(t, slices.ContainsFunc(l.Prefixes(), func(known Learned) bool { return known.Prefix == onLink }))
}

func FuzzAdvertisement(f *testing.F) {
	f.Add(advertisement(f, onLink, 60, 600))
	f.Add(advertisement(f, netip.MustParsePrefix("::/0"), forever, forever))
	f.Fuzz(func(t *testing.T, packet []byte) {
		l := &Listener{}
		l.Receive(epoch, packet, router, 255)
		requireSound(t, l.Prefixes())
	})
}
