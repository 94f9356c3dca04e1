package address

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go4.org/netipx"
)

func TestSubnet(t *testing.T) {
	for _, c := range []struct {
		prefix string
		length int
		offset int64
		want   string
	}{
		{"2001:db8:1::/48", 64, 0x10, "2001:db8:1:10::/64"},
		{"2001:db8:1:ff00::/56", 60, 15, "2001:db8:1:fff0::/60"},
		{"2001:db8:1::/56", 112, 1, "2001:db8:1::1:0/112"},
		{"2001:db8:1::/48", 128, 1<<63 - 1, "2001:db8:1:0:7fff:ffff:ffff:ffff/128"},
		{"2001:db8:1::5/64", 64, 0, "2001:db8:1::/64"},
		{"2001:db8:1::/56", 64, 256, "offset 256 is outside 2001:db8:1::/56, whose last /64 has offset 255"},
		{"2001:db8:1::/64", 64, 1, "offset 1 is outside 2001:db8:1::/64, whose last /64 has offset 0"},
		{"2001:db8:1::/60", 56, 0, "a /56 does not fit in 2001:db8:1::/60"},
	} {
		subnet, err := Subnet(netip.MustParsePrefix(c.prefix), c.length, c.offset)
		if err != nil {
			assert.EqualError(t, err, c.want)
		} else {
			assert.Equal(t, c.want, subnet.String())
		}
	}
}

func randomPrefix(random *rand.Rand, bits int) netip.Prefix {
	address := [16]byte{0x20, 0x01, 0x0d, 0xb8}
	for i := 4; i < len(address); i++ {
		address[i] = byte(random.Uint32())
	}
	return netip.PrefixFrom(netip.AddrFrom16(address), bits).Masked()
}

func TestSubnetsTileTheirPrefixAndKeepTheirSuffix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		prefix := randomPrefix(random, 32+random.IntN(33))
		room := random.IntN(63)
		length, last := prefix.Bits()+room, int64(1)<<room-1
		subnet := func(of netip.Prefix, offset int64) netipx.IPRange {
			found, err := Subnet(of, length, offset)
			require.NoError(t, err)
			require.Equal(t, length, found.Bits())
			return netipx.RangeOfPrefix(found)
		}
		require.Equal(t, netipx.RangeOfPrefix(prefix), netipx.IPRangeFrom(subnet(prefix, 0).From(), subnet(prefix, last).To()))
		offset := random.Int64N(last + 1)
		if offset < last {
			require.Equal(t, subnet(prefix, offset).To().Next(), subnet(prefix, offset+1).From())
		}
		for _, outside := range []int64{-1, last + 1} {
			_, err := Subnet(prefix, length, outside)
			require.Error(t, err)
		}
		next := randomPrefix(random, prefix.Bits())
		require.True(t, SameSuffix(subnet(prefix, offset).To(), subnet(next, offset).To(), next))
		require.False(t, SameSuffix(subnet(prefix, offset).From(), subnet(next, offset).From().Next(), next))
	}
}

func TestSpan(t *testing.T) {
	for _, c := range [][4]string{
		{"2001:db8:1::/56", "::f000:0:0:0", "::ffff:ffff:ffff:ffff", "2001:db8:1:0:f000::-2001:db8:1:0:ffff:ffff:ffff:ffff"},
		{"2001:db8:1:2::/64", "::A", "0::a", "2001:db8:1:2::a-2001:db8:1:2::a"},
		{"2001:db8::/64", "::9", "::5", `its start "::9" is above its end "::5"`},
		{"2001:db8::/112", "::1", "::1:0", `the suffix "::1:0" does not fit in 2001:db8::/112`},
		{"2001:db8::/48", "::1:0:0:0:0", "::1", `"::1:0:0:0:0" is not the last 64 bits of an IPv6 address, such as ::10`},
		{"2001:db8::/48", "0.0.0.1", "::1", `"0.0.0.1" is not the last 64 bits of an IPv6 address, such as ::10`},
	} {
		span, err := Span(netip.MustParsePrefix(c[0]), c[1], c[2])
		if err != nil {
			assert.EqualError(t, err, c[3])
		} else {
			assert.Equal(t, c[3], span.String())
		}
	}
}
