package address

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangesInEverySpelling(t *testing.T) {
	for entry, ends := range map[string][2]string{
		"192.0.2.0/24":                       {"192.0.2.0", "192.0.2.255"},
		"192.0.2.77/28":                      {"192.0.2.64", "192.0.2.79"},
		"192.0.2.10/32":                      {"192.0.2.10", "192.0.2.10"},
		"192.0.2.10":                         {"192.0.2.10", "192.0.2.10"},
		"192.0.2.5-192.0.2.20":               {"192.0.2.5", "192.0.2.20"},
		" 192.0.2.5 - 192.0.2.20 ":           {"192.0.2.5", "192.0.2.20"},
		"::ffff:192.0.2.0/120":               {"192.0.2.0", "192.0.2.255"},
		"::ffff:192.0.2.5-192.0.2.20":        {"192.0.2.5", "192.0.2.20"},
		"2001:DB8::/120":                     {"2001:db8::", "2001:db8::ff"},
		"2001:db8:0:0:0:0:0:5-2001:0db8::20": {"2001:db8::5", "2001:db8::20"},
	} {
		r, err := ParseRange(entry)
		require.NoError(t, err, entry)
		first, last := netip.MustParseAddr(ends[0]), netip.MustParseAddr(ends[1])
		assert.True(t, r.Contains(first) && r.Contains(last), entry)
		assert.False(t, r.Contains(first.Prev()) || r.Contains(last.Next()), entry)
	}
}

func TestRangesKeepToTheirFamily(t *testing.T) {
	four, six := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")
	allFour, _ := ParseRange("0.0.0.0/0")
	allSix, _ := ParseRange("::/0")
	assert.True(t, allFour.Contains(netip.MustParseAddr("::ffff:192.0.2.1")))
	assert.True(t, allSix.Contains(six))
	assert.False(t, allFour.Contains(six))
	assert.False(t, allSix.Contains(four))
	assert.False(t, Range{}.Contains(four))
	assert.False(t, Range{}.Contains(netip.Addr{}))
}

func TestBadRangesAreNamed(t *testing.T) {
	for entry, says := range map[string]string{
		"":                         "not an address range",
		"garbage":                  "not an address range",
		"192.0.2.0/33":             "not an address range",
		"192.0.2.5-20":             "not an address range",
		"fe80::1%eth0":             "not an address range",
		"192.0.2.9-192.0.2.1":      "starts above its end",
		"192.0.2.1-2001:db8::1":    "mixes IPv4 and IPv6",
		strings.Repeat("1", 1<<20): "limit of 256 bytes",
	} {
		_, err := ParseRange(entry)
		assert.ErrorContains(t, err, says)
	}
}

func TestVIPs(t *testing.T) {
	for text, entry := range map[string]string{
		"192.0.2.10":        "192.0.2.10/32",
		" 127.0.0.2\n":      "127.0.0.2/32",
		"::1":               "::1/128",
		"2001:0DB8:0:0::0A": "2001:db8::a/128",
	} {
		vip, err := ParseVIP(text)
		require.NoError(t, err, text)
		assert.Equal(t, entry, PoolEntry(vip))
	}
	for text, says := range map[string]string{
		"":                         "not an IP address",
		"192.0.2.10/32":            "no prefix length",
		"192.0.2.010":              "leading zero",
		"api.example.com":          "not an IP address",
		"0.0.0.0":                  "unspecified",
		"::":                       "unspecified",
		"233.252.0.1":              "multicast",
		"ff0e::db8:0:1":            "multicast",
		"169.254.0.7":              "link-local",
		"fe80::1":                  "link-local",
		"255.255.255.255":          "broadcast",
		"2001:db8::1%eth0":         "has a zone",
		"::ffff:192.0.2.10":        "write it as 192.0.2.10",
		strings.Repeat("1", 1<<20): "longer than any address",
	} {
		_, err := ParseVIP(text)
		assert.ErrorContains(t, err, says)
	}
}

func TestNetworksAreCheckedAsHyperShiftWill(t *testing.T) {
	const pods, services = "10.132.0.0/14", "172.31.0.0/16"
	for name, c := range map[string]struct {
		cluster, service, machine, api string
		want                           []string
	}{
		"defaults":               {pods, services, "", "", nil},
		"API in machine network": {pods, services, "192.0.2.0/24", "192.0.2.10", nil},
		"API by name":            {pods, services, "", "api.example.com", nil},
		"dual stack":             {pods + " 2001:db8:1::/48", services + " 2001:db8:2::/112", "192.0.2.0/24 fd00::/64", "2001:db8::1", nil},
		"IPv6 first":             {"2001:db8:1::/48 " + pods, "2001:db8:2::/112 " + services, "2001:db8:5::/64", "", nil},
		"IPv6 machines":          {pods, services, "2001:db8:5::/64", "", []string{"put an IPv4 network first in machineNetwork"}},
		"orders differ":          {pods + " 2001:db8:1::/48", "2001:db8:2::/112 " + services, "", "", []string{"serviceNetwork starts with the IPv6 network 2001:db8:2::/112 and clusterNetwork with the IPv4"}},
		"IPv6 pods alone":        {"2001:db8:1::/48", services, "192.0.2.0/24", "", []string{"first in serviceNetwork", "first in machineNetwork"}},
		"IPv4 written as IPv6":   {pods, services, "::ffff:192.0.2.0/120", "", nil},
		"first entry is no CIDR": {"pods 2001:db8:1::/48", services, "", "", []string{"is not a CIDR"}},
		"nested":                 {pods, "10.133.0.0/16", "", "", []string{"clusterNetwork 10.132.0.0/14 overlaps serviceNetwork 10.133.0.0/16"}},
		"enclosing":              {pods, services, "10.0.0.0/8", "", []string{"overlaps machineNetwork"}},
		"within a list":          {pods + " " + pods, services, "", "", []string{"overlaps clusterNetwork"}},
		"advertised IPv6":        {"fd00::/48", "2001:db8::/112", "", "", []string{"contains fd00::1"}},
		"too many":               {pods, services, strings.Repeat("192.0.2.0/24 ", 3), "", []string{"limit of 2"}},
		"all at once":            {"172.20.0.0/16", services, "192.0.2.1", "172.31.0.9", []string{`machineNetwork "192.0.2.1" is not a CIDR`, "contains 172.20.0.1", "the API's address 172.31.0.9"}},
	} {
		faults := CheckNetworks(strings.Fields(c.cluster), strings.Fields(c.service), strings.Fields(c.machine), c.api)
		require.Len(t, faults, len(c.want), name)
		for i, says := range c.want {
			assert.ErrorContains(t, faults[i], says, name)
		}
	}
}

func TestCIDRsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		raw := make([]byte, []int{4, 16}[random.IntN(2)])
		for i := range raw {
			raw[i] = byte(random.Uint32())
		}
		near := slices.Clone(raw)
		near[random.IntN(len(near))] ^= 1 << random.IntN(8)
		base, _ := netip.AddrFromSlice(raw)
		probe, _ := netip.AddrFromSlice(near)
		prefix := netip.PrefixFrom(base, random.IntN(base.BitLen()+1))

		r, err := ParseRange(prefix.String())
		require.NoError(t, err)
		require.Equal(t, prefix.Contains(probe), r.Contains(probe), "%s in %s", probe, prefix)
		span, err := ParseRange(r.first.String() + "-" + r.last.String())
		require.NoError(t, err)
		require.Equal(t, r, span)
	}
}

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"192.0.2.0/24", "192.0.2.1 - 192.0.2.9", "2001:db8::1", "::ffff:192.0.2.0/100", "::/80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRange(text); err == nil {
			require.Equal(t, r.first.Is4(), r.last.Is4())
			require.True(t, r.Contains(r.first))
		}
		if vip, err := ParseVIP(text); err == nil {
			r, err := ParseRange(PoolEntry(vip))
			require.NoError(t, err)
			require.Equal(t, Range{vip, vip}, r)
		}
	})
}
