package csr

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
)

// The rules in this file ask whether a node may serve under the names and IPs
// that it asks for. A node writes its own addresses, so they prove little alone.

const fixNodeAddress = "; correct the DPU's network settings or the kubelet's --node-ip"

func nodeExists(p *policy, r *request) string {
	if p.nodes[r.node] != nil {
		return ""
	}
	return fmt.Sprintf("there is no Node %s; the CSR is judged again when its kubelet registers one", r.node)
}

func sansAreOnNode(p *policy, r *request) string {
	const fault = "%s is not among the addresses of Node %s; the CSR is judged again when the Node reports it"
	n := p.nodes[r.node]
	for _, name := range r.x509.DNSNames {
		if !n.names.Has(canonical(name)) {
			return fmt.Sprintf(fault, quote(name), r.node)
		}
	}
	for _, ip := range r.ips() {
		if !n.ips.Has(ip) {
			return fmt.Sprintf(fault, ip, r.node)
		}
	}
	return ""
}

func namesAreItsOwn(p *policy, r *request) string {
	for _, name := range r.x509.DNSNames {
		name = canonical(name)
		qualified := strings.HasPrefix(name, r.node+".") && isDNSName(name) && p.nodes[name] == nil
		if name == p.apiName || name != r.node && !qualified {
			return fmt.Sprintf("the name %s is not Node %s's own, which is its name alone or with a domain, and never the API's or another Node's; correct the DPU's hostname", quote(name), r.node)
		}
	}
	return ""
}

func ipsAreNotReserved(p *policy, r *request) string {
	for _, ip := range r.ips() {
		var what string
		switch {
		case ip == p.apiIP, address.IsAdvertised(ip):
			what = "the address of the hosted API"
		case within(p.service, ip):
			what = "in the service network"
		case ip.IsLoopback():
			what = "a loopback address"
		case ip.IsUnspecified(), ip.IsMulticast():
			what = "not the address of one machine"
		default:
			continue
		}
		return fmt.Sprintf("Node %s asks for %s, which is %s%s", r.node, ip, what, fixNodeAddress)
	}
	return ""
}

func ipsAreNotAnothers(p *policy, r *request) string {
	for _, ip := range r.ips() {
		for _, other := range p.readyAt[ip] {
			if other != r.node {
				return fmt.Sprintf("Node %s asks for %s, which the Ready Node %s also reports; give each its own address, or delete the Node that is out of date", r.node, ip, other)
			}
		}
	}
	return ""
}

func ipsAreAllowed(p *policy, r *request) string {
	for _, ip := range r.ips() {
		if len(p.allowed) > 0 && !within(p.allowed, ip) {
			return fmt.Sprintf("Node %s asks for %s, which is outside spec.csrApproval.allowedNetworks; add its network there if the address is right", r.node, ip)
		}
	}
	return ""
}

func within(ranges []address.Range, ip netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r address.Range) bool { return r.Contains(ip) })
}
