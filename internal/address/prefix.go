package address

import (
	"fmt"
	"math/big"
	"net/netip"

	"go4.org/netipx"
)

// linkBits is the length of a link's prefix, which a suffix completes.
const linkBits = 64

// IPRange gives the range in the form that has more arithmetic.
func (r Range) IPRange() netipx.IPRange { return netipx.IPRangeFrom(r.first, r.last) }

// Subnet gives the subnet of some length that is offset such subnets from the start of an IPv6 prefix.
func Subnet(prefix netip.Prefix, length int, offset int64) (netip.Prefix, error) {
	if length < prefix.Bits() || length > 128 {
		return netip.Prefix{}, fmt.Errorf("a /%d does not fit in %s", length, prefix)
	}
	steps := big.NewInt(offset)
	if room := length - prefix.Bits(); offset < 0 || steps.BitLen() > room {
		return netip.Prefix{}, fmt.Errorf("offset %d is outside %s, whose last /%d has offset %d", offset, prefix, length, uint64(1)<<min(room, 64)-1)
	}
	return netip.PrefixFrom(or(prefix.Masked().Addr(), steps.Lsh(steps, uint(128-length))), length), nil
}

// WithSuffix gives the address that is a suffix, such as ::10, from the start of a prefix.
func WithSuffix(prefix netip.Prefix, suffix string) (netip.Addr, error) {
	parsed, err := netip.ParseAddr(suffix)
	bits := new(big.Int).SetBytes(parsed.AsSlice())
	if err != nil || !parsed.Is6() || bits.BitLen() > linkBits {
		return netip.Addr{}, fmt.Errorf("%q is not the last 64 bits of an IPv6 address, such as ::10", suffix)
	}
	if bits.BitLen() > 128-prefix.Bits() {
		return netip.Addr{}, fmt.Errorf("the suffix %q does not fit in %s", suffix, prefix)
	}
	return or(prefix.Masked().Addr(), bits), nil
}

// Span gives the addresses between two suffixes of a prefix.
func Span(prefix netip.Prefix, start, end string) (netipx.IPRange, error) {
	first, err := WithSuffix(prefix, start)
	if err != nil {
		return netipx.IPRange{}, err
	}
	last, err := WithSuffix(prefix, end)
	if err == nil && last.Less(first) {
		err = fmt.Errorf("its start %q is above its end %q", start, end)
	}
	return netipx.IPRangeFrom(first, last), err
}

// SameSuffix says that two IPv6 addresses differ only in what a change of prefix replaces.
func SameSuffix(a, b netip.Addr, prefix netip.Prefix) bool {
	if !a.Is6() || !b.Is6() {
		return false
	}
	differing := new(big.Int).Xor(new(big.Int).SetBytes(a.AsSlice()), new(big.Int).SetBytes(b.AsSlice()))
	return differing.Sign() == 0 || int(differing.TrailingZeroBits()) >= 128-max(prefix.Bits(), linkBits)
}

func or(base netip.Addr, bits *big.Int) netip.Addr {
	var sum [16]byte
	new(big.Int).Or(new(big.Int).SetBytes(base.AsSlice()), bits).FillBytes(sum[:])
	return netip.AddrFrom16(sum)
}
