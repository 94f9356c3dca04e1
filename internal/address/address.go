// Package address parses virtual IPs and MetalLB's ranges, and checks a hosted
// cluster's networks as HyperShift will.
package address

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// maxLength bounds any address or range, in bytes. Two IPv6 addresses take 91.
const maxLength = 256

// Range is a span of addresses of one family. The zero Range is empty.
type Range struct{ first, last netip.Addr }

// ParseRange reads an entry of an IPAddressPool: a CIDR, or first-last. It also
// reads a bare address, which MetalLB refuses but whose author plainly wants it.
func ParseRange(entry string) (Range, error) {
	if len(entry) > maxLength {
		return Range{}, fmt.Errorf("the address range is longer than the limit of %d bytes; give one range an entry", maxLength)
	}
	if r, ok := parseCIDR(entry); ok {
		return r, nil
	}
	from, to, isSpan := strings.Cut(entry, "-")
	if !isSpan {
		to = from
	}
	first, okFirst := parsePlain(from)
	last, okLast := parsePlain(to)
	switch {
	case !okFirst || !okLast:
		return Range{}, fmt.Errorf("%q is not an address range; write it like 192.0.2.0/24 or 192.0.2.10-192.0.2.20", entry)
	case first.Is4() != last.Is4():
		return Range{}, fmt.Errorf("range %q mixes IPv4 and IPv6; give each family an entry of its own", entry)
	case last.Less(first):
		return Range{}, fmt.Errorf("range %q starts above its end; swap the two", entry)
	}
	return Range{first, last}, nil
}

// Contains reports whether the address lies in the range, in any spelling.
func (r Range) Contains(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	return addr.IsValid() && r.first.Compare(addr) <= 0 && addr.Compare(r.last) <= 0
}

// Single returns the range's address, if it has only one.
func (r Range) Single() (netip.Addr, bool) {
	return r.first, r.first.IsValid() && r.first == r.last
}

func (r Range) overlaps(other Range) bool {
	return r.Contains(other.first) || other.Contains(r.first)
}

// parseCIDR uses the parser that MetalLB and HyperShift use, which allows host
// bits and reads an IPv4-mapped prefix as IPv4.
func parseCIDR(text string) (Range, bool) {
	_, network, err := net.ParseCIDR(strings.TrimSpace(text))
	if err != nil {
		return Range{}, false
	}
	top := make([]byte, len(network.IP))
	for i := range top {
		top[i] = network.IP[i] | ^network.Mask[i]
	}
	first, _ := netip.AddrFromSlice(network.IP)
	last, _ := netip.AddrFromSlice(top)
	if first.Is4In6() {
		first, last = first.Unmap(), last.Unmap()
	}
	return Range{first, last}, true
}

func parsePlain(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(strings.TrimSpace(text))
	return addr.Unmap(), err == nil && addr.Zone() == ""
}

// ParseVIP reads an address on which an API server can be offered. Its String is
// the same for every spelling.
func ParseVIP(text string) (netip.Addr, error) {
	if len(text) > maxLength {
		return netip.Addr{}, errors.New("the virtual IP is longer than any address; write it like 192.0.2.10")
	}
	addr, err := netip.ParseAddr(strings.TrimSpace(text))
	const choose = "; choose a free unicast address that the DPUs can reach"
	var fault string
	switch {
	case err != nil:
		fault = "is not an IP address; write it like 192.0.2.10 or 2001:db8::10, with no prefix length, port or leading zero"
	case addr.Zone() != "":
		fault = "has a zone; drop the % and what follows it"
	case addr.Is4In6():
		fault = "is an IPv4 address written as IPv6; write it as " + addr.Unmap().String()
	case addr.IsUnspecified():
		fault = "is the unspecified address" + choose
	case addr.IsMulticast():
		fault = "is a multicast address" + choose
	case addr.IsLinkLocalUnicast():
		fault = "is a link-local address" + choose
	case addr == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		fault = "is the broadcast address" + choose
	default:
		return addr, nil
	}
	return netip.Addr{}, fmt.Errorf("virtual IP %q %s", text, fault)
}

// PoolEntry is the entry of an IPAddressPool that holds this address alone.
func PoolEntry(addr netip.Addr) string {
	return netip.PrefixFrom(addr, addr.BitLen()).String()
}
