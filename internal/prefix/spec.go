package prefix

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"
	"k8s.io/utils/ptr"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/acquire"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
)

// Interface names the interface of a source, or is "" if that is off.
func Interface(spec prefixv1.DynamicPrefixSpec, source prefixv1.Source) string {
	delegation, advertisement := ptr.Deref(spec.Acquisition.DHCPv6PD, prefixv1.DHCPv6PDSpec{}), spec.Acquisition.RouterAdvertisement
	switch {
	case source == prefixv1.SourceDHCPv6PD:
		return delegation.Interface
	case advertisement != nil && ptr.Deref(advertisement.Enabled, true):
		return cmp.Or(advertisement.Interface, delegation.Interface)
	}
	return ""
}

// Filter reads what a spec allows. An entry that cannot be read, which the CRD refuses, allows nothing.
func Filter(spec prefixv1.DynamicPrefixSpec) (filter acquire.Filter) {
	for _, text := range spec.AllowedPrefixes {
		allowed, _ := netip.ParsePrefix(text)
		filter.Prefixes = append(filter.Prefixes, allowed)
	}
	for _, text := range ptr.Deref(spec.Acquisition.RouterAdvertisement, prefixv1.RouterAdvertisementSpec{}).AllowedRouters {
		allowed, _ := netip.ParseAddr(text)
		filter.Routers = append(filter.Routers, allowed)
	}
	return filter
}

func drainPeriod(spec prefixv1.DynamicPrefixSpec) time.Duration {
	return time.Duration(ptr.Deref(spec.Transition.DrainPeriodMinutes, 60)) * time.Minute
}

func maxHistory(spec prefixv1.DynamicPrefixSpec) int {
	return int(ptr.Deref(spec.Transition.MaxPrefixHistory, 2))
}

var errNotDelegated = errors.New("an advertised prefix is shared with the rest of its link, so only address ranges are taken from it")

// block gives a binding's part of a prefix.
func block(spec prefixv1.DynamicPrefixSpec, of Entry, binding pools.Binding) (netipx.IPRange, error) {
	if name := binding.AddressRange; name != "" {
		at := slices.IndexFunc(spec.AddressRanges, func(one prefixv1.AddressRangeSpec) bool { return one.Name == name })
		if at < 0 {
			return netipx.IPRange{}, fmt.Errorf("spec.addressRanges has none called %q", name)
		}
		return address.Span(of.Prefix, string(spec.AddressRanges[at].Start), string(spec.AddressRanges[at].End))
	}
	at := slices.IndexFunc(spec.Subnets, func(one prefixv1.SubnetSpec) bool { return one.Name == binding.Subnet })
	switch {
	case binding.Subnet != "" && at < 0:
		return netipx.IPRange{}, fmt.Errorf("spec.subnets has none called %q", binding.Subnet)
	case of.Source == prefixv1.SourceRouterAdvertisement && (binding.Allocates || at >= 0):
		return netipx.IPRange{}, errNotDelegated
	case at < 0:
		return netipx.RangeOfPrefix(of.Prefix), nil
	}
	subnet, err := address.Subnet(of.Prefix, int(spec.Subnets[at].PrefixLength), spec.Subnets[at].Offset)
	return netipx.RangeOfPrefix(subnet), err
}
