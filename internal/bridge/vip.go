package bridge

import (
	"fmt"
	"net/netip"
	"slices"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// PrefixKey names the DynamicPrefix that a bridge follows. Its name is empty for a bridge that follows none.
func PrefixKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	if from := bridge.Spec.VirtualIPFrom; from != nil {
		return resource.Key{Name: from.PrefixName}
	}
	return resource.Key{}
}

// VIPs gives the address that a bridge has, and during a move the one that it is leaving.
func VIPs(bridge *v1alpha1.DPFHCPBridge) (vips []netip.Addr) {
	if state, _ := ReadState(bridge); state != nil {
		for _, text := range []string{state.VIP, state.LastGoodVIP} {
			if vip, err := netip.ParseAddr(text); err == nil {
				vips = append(vips, vip)
			}
		}
	}
	return vips
}

func canonicalVIP(text string) string {
	vip, err := address.ParseVIP(text)
	if err != nil {
		return ""
	}
	return vip.String()
}

func (s *Snapshot) prefix() *prefixv1.DynamicPrefix {
	return resource.Lookup[prefixv1.DynamicPrefix](&s.objects, PrefixKey(s.bridge))
}

// desiredVIP gives the address that the spec asks for, or "" and why there is none.
func (s *Snapshot) desiredVIP() (string, *resource.Problem) {
	const condition = v1alpha1.ConditionMetalLBConfigured
	from := s.bridge.Spec.VirtualIPFrom
	if from == nil {
		vip, err := address.ParseVIP(s.bridge.Spec.MetalLBVirtualIP)
		if err != nil {
			return "", blocked(condition, v1alpha1.ReasonVIPInvalid, "spec.metalLBVirtualIP: %s", err)
		}
		return vip.String(), nil
	}

	prefix, name := s.prefix(), resource.Name[prefixv1.DynamicPrefix](PrefixKey(s.bridge))
	switch {
	case !s.objects.Installed(prefix):
		return "", blocked(condition, v1alpha1.ReasonPrefixUnavailable, "%s cannot exist, because its CRD is not installed. Upgrade the chart with prefixes.enabled=true.", name)
	case prefix == nil:
		return "", blocked(condition, v1alpha1.ReasonPrefixUnavailable, "%s does not exist. Create it, or correct spec.virtualIPFrom.prefixName.", name)
	case resource.Terminating(prefix) && s.state == nil:
		return "", blocked(condition, v1alpha1.ReasonPrefixUnavailable, "%s is being deleted. Use another, or create it again once it is gone.", name)
	case prefix.Status.CurrentPrefix == "":
		return "", transient(condition, v1alpha1.ReasonPrefixUnavailable, "Waiting for %s to have a prefix. For more, run: kubectl dpfhcp status prefix/%s", name, prefix.Name)
	}
	vip, err := vipIn(prefix.Status, from)
	if err != nil {
		problem := blocked(condition, v1alpha1.ReasonVIPInvalid, "spec.virtualIPFrom gives no address of %s: %s", name, err)
		problem.Transient = prefix.Status.ObservedGeneration < prefix.Generation
		return "", problem
	}
	return vip.String(), nil
}

func vipIn(status prefixv1.DynamicPrefixStatus, from *v1alpha1.VirtualIPSource) (netip.Addr, error) {
	const missing = "its status has no %s %q; check the name, and its condition SubnetsValid"
	if from.Subnet != "" {
		at := slices.IndexFunc(status.Subnets, func(subnet prefixv1.SubnetStatus) bool { return subnet.Name == from.Subnet })
		if at < 0 {
			return netip.Addr{}, fmt.Errorf(missing, "subnet", from.Subnet)
		}
		subnet, err := netip.ParsePrefix(status.Subnets[at].CIDR)
		if err != nil {
			return netip.Addr{}, err
		}
		return address.WithSuffix(subnet, string(from.Suffix))
	}

	at := slices.IndexFunc(status.AddressRanges, func(span prefixv1.AddressRangeStatus) bool { return span.Name == from.AddressRange })
	if at < 0 {
		return netip.Addr{}, fmt.Errorf(missing, "address range", from.AddressRange)
	}
	current, err := netip.ParsePrefix(status.CurrentPrefix)
	if err != nil {
		return netip.Addr{}, err
	}
	vip, err := address.WithSuffix(current, string(from.Suffix))
	bounds := status.AddressRanges[at]
	if span, _ := address.ParseRange(bounds.Start + "-" + bounds.End); err == nil && !span.Contains(vip) {
		err = fmt.Errorf("the suffix %q gives %s, which is not from %s to %s", from.Suffix, vip, bounds.Start, bounds.End)
	}
	return vip, err
}

// renumbers says that a move only follows the prefix. The old address ends whatever a person says, so nothing is gained by waiting for one.
func (s *Snapshot) renumbers(state, desired *State) bool {
	prefix := s.prefix()
	if prefix == nil || state.VIPPrefix != prefix.Name {
		return false
	}
	// What does not parse has the suffix of nothing.
	current, _ := netip.ParsePrefix(prefix.Status.CurrentPrefix)
	from, _ := netip.ParseAddr(state.VIP)
	to, _ := netip.ParseAddr(desired.VIP)
	return !current.Contains(from) && address.SameSuffix(from, to, current)
}
