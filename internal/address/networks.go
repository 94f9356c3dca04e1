package address

import (
	"fmt"
	"net/netip"
)

// maxNetworks bounds each list of networks. HyperShift takes one for each family.
const maxNetworks = 16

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

// CheckNetworks finds every fault for which HyperShift would refuse these
// networks, which cannot change once the cluster exists. The API's address may
// be a DNS name or empty.
func CheckNetworks(cluster, service, machine []string, apiAddress string) []error {
	const serviceField = "serviceNetwork"
	var networks []network
	var faults []error
	parse := func(field string, cidrs []string) {
		if len(cidrs) > maxNetworks {
			faults = append(faults, fmt.Errorf("%s has %d entries, more than the limit of %d; keep one for each IP family", field, len(cidrs), maxNetworks))
			return
		}
		for _, cidr := range cidrs {
			if r, ok := parseCIDR(cidr); ok && len(cidr) <= maxLength {
				networks = append(networks, network{field, cidr, r})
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
	if len(networks) > 0 && networks[0].first.Is6() {
		advertise = advertiseIPv6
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
