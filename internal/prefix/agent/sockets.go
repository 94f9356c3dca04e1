package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/mdlayher/ndp"
	"golang.org/x/net/ipv6"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
)

var sources = []prefixv1.Source{prefixv1.SourceDHCPv6PD, prefixv1.SourceRouterAdvertisement}

// socket is one source's way onto a link.
type socket struct {
	link link
	read func(buffer []byte) (n int, from netip.Addr, hopLimit int, err error)
	// send takes no packet for a solicitation, which is always the same.
	send  func(packet []byte) error
	close func() error
}

// link is an interface as it was when a socket was bound to it.
type link struct {
	index int
	// address is its link-local one. Its zone is the index, since Go remembers which index a name had.
	address netip.Addr
}

func findLink(name string) (*net.Interface, link, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, link{}, errors.New("it does not exist")
	}
	if device.Flags&net.FlagRunning == 0 {
		return nil, link{}, errors.New("it is down")
	}
	networks, err := device.Addrs()
	if err != nil {
		return nil, link{}, err
	}
	for _, network := range networks {
		if own, err := netip.ParsePrefix(network.String()); err == nil && own.Addr().Is6() && own.Addr().IsLinkLocalUnicast() {
			return device, link{device.Index, own.Addr().WithZone(strconv.Itoa(device.Index))}, nil
		}
	}
	return nil, link{}, errors.New("it has no link-local IPv6 address")
}

func open(source prefixv1.Source, name string) (*socket, error) {
	device, on, err := findLink(name)
	if err != nil {
		return nil, err
	}
	if source == prefixv1.SourceDHCPv6PD {
		return openDHCP(on)
	}
	return openICMP(device, on)
}

// openDHCP does not share the port: a reply would reach only one of two clients.
func openDHCP(on link) (*socket, error) {
	conn, err := net.ListenUDP("udp6", net.UDPAddrFromAddrPort(netip.AddrPortFrom(on.address, dhcpv6.DefaultClientPort)))
	if err != nil {
		return nil, err
	}
	servers := &net.UDPAddr{IP: dhcpv6.AllDHCPRelayAgentsAndServers, Port: dhcpv6.DefaultServerPort, Zone: on.address.Zone()}
	return &socket{
		link: on, close: conn.Close,
		read: func(buffer []byte) (int, netip.Addr, int, error) {
			n, from, err := conn.ReadFromUDPAddrPort(buffer)
			return n, from.Addr(), 0, err
		},
		send: func(packet []byte) error {
			_, err := conn.WriteToUDP(packet, servers)
			return err
		},
	}, nil
}

func openICMP(device *net.Interface, on link) (*socket, error) {
	conn, _, err := ndp.Listen(device, ndp.LinkLocal)
	if err != nil {
		return nil, err
	}
	var filter ipv6.ICMPFilter
	filter.SetAll(true)
	filter.Accept(ipv6.ICMPTypeRouterAdvertisement)
	// The library does not check the hop limit.
	if err := errors.Join(conn.SetICMPFilter(&filter), conn.SetControlMessage(ipv6.FlagHopLimit, true)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &socket{
		link: on, close: conn.Close,
		read: func(buffer []byte) (int, netip.Addr, int, error) {
			n, control, from, err := conn.ReadRaw(buffer)
			if control == nil {
				return n, from, 0, err
			}
			return n, from, control.HopLimit, err
		},
		send: func([]byte) error {
			return conn.WriteTo(&ndp.RouterSolicitation{}, nil, netip.IPv6LinkLocalAllRouters())
		},
	}, nil
}

// canOpen says whether this node could speak every protocol of a spec.
func canOpen(spec prefixv1.DynamicPrefixSpec) bool {
	for _, source := range sources {
		if name := prefix.Interface(spec, source); name != "" {
			if opened, err := open(source, name); err != nil || opened.close() != nil {
				return false
			}
		}
	}
	return true
}

// explain tells a person why a socket does not work.
func explain(err error, node, name string) v1alpha1.Warning {
	problem := v1alpha1.Warning{Reason: prefixv1.ReasonInterfaceUnavailable}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EADDRINUSE:
		problem.Reason, problem.Message = prefixv1.ReasonPortInUse, fmt.Sprintf(
			"Another DHCPv6 client, the node's own or another DynamicPrefix's, has port 546 on the interface %q of node %s. Give this prefix an interface of its own, or stop that client.", name, node)
	case syscall.EPERM, syscall.EACCES:
		problem.Message = fmt.Sprintf("The agent on node %s may not use the interface %q: %s. It needs the capabilities NET_RAW and NET_BIND_SERVICE.", node, name, errno)
	default:
		if errno != 0 {
			err = errno
		}
		problem.Message = fmt.Sprintf("The interface %q of node %s cannot be used: %s. Mend it, or set spec.nodeSelector to the nodes that have it.", name, node, err)
	}
	return problem
}
