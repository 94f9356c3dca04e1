package address

import (
	"fmt"
	"net/netip"
)

// maxNetworks is HyperShift's limit for each list of networks.
const maxNetworks = 2

// On every node, HyperShift's proxy offers the API at one of these addresses.
var (
	advertiseIPv4 = netip.MustParseAddr("172.20.0.1")
	advertiseIPv6 = netip.MustParseAddr("fd00::1")
)

// IsAdvertised reports whether HyperShift offers the API to nodes at this address.
func IsAdvertised(addr netip.Addr) bool {
	return addr == advertiseIPv4 || addr == advertiseIPv6
}

type network struct {
	field, cidr string
	Range
}

func (n network) family() string {
	if n.first.Is6() {
		return "IPv6"
	}
	return "IPv4"
}

// CheckNetworks finds every fault for which HyperShift would refuse these
// networks, which cannot change once the cluster exists. The API's address may
// be a DNS name or empty.
func CheckNetworks(cluster, service, machine []string, apiAddress string) []error {
	const serviceField = "serviceNetwork"
	var networks, primaries []network
	var faults []error
	parse := func(field string, cidrs []string) {
		if len(cidrs) > maxNetworks {
			faults = append(faults, fmt.Errorf("%s has %d entries, more than the limit of %d; keep one for each IP family", field, len(cidrs), maxNetworks))
			return
		}
		for i, cidr := range cidrs {
			if r, ok := parseCIDR(cidr); ok && len(cidr) <= maxLength {
				networks = append(networks, network{field, cidr, r})
				if i == 0 {
					primaries = append(primaries, network{field, cidr, r})
				}
			} else {
				faults = append(faults, fmt.Errorf("%s %.64q is not a CIDR; write it like 10.132.0.0/14", field, cidr))
			}
		}
	}
	parse("clusterNetwork", cluster)
	parse(serviceField, service)
	parse("machineNetwork", machine)

	// The first network decides the cluster's primary family.
	advertise := advertiseIPv4
	if len(primaries) > 0 && primaries[0].first.Is6() {
		advertise = advertiseIPv6
	}
	for _, n := range primaries {
		if lead := primaries[0]; n.family() != lead.family() {
			faults = append(faults, fmt.Errorf("%s starts with the %s network %s and %s with the %s network %s, but HyperShift needs the first entries to be of one family; put an %s network first in %s, or an %s one first in every list",
				n.field, n.family(), n.cidr, lead.field, lead.family(), lead.cidr, lead.family(), n.field, n.family()))
		}
	}
	api, _ := parsePlain(apiAddress)
	for i, n := range networks {
		for _, other := range networks[i+1:] {
			if n.overlaps(other.Range) {
				faults = append(faults, fmt.Errorf("%s %s overlaps %s %s; choose networks that share no address", n.field, n.cidr, other.field, other.cidr))
			}
		}
		if n.Contains(advertise) {
			faults = append(faults, fmt.Errorf("%s %s contains %s, where HyperShift offers the API to nodes; choose a network without it", n.field, n.cidr, advertise))
		}
		if n.field == serviceField && n.Contains(api) {
			faults = append(faults, fmt.Errorf("%s %s contains the API's address %s; change one of the two", n.field, n.cidr, api))
		}
	}
	return faults
}
