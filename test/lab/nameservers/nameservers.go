// Package nameservers runs a small DNS of its own on loopback: BIND with the root and a parent zone, three PowerDNS servers,
// and a second BIND that resolves from that root. A delegation carries no port, so all authorities share one, each on its own address.
package nameservers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// The parent zones. The root delegates CloudZone to the address of package clouddns.
const (
	BINDZone       = "east-1.example.com"
	SecondBINDZone = "east-2.example.com"
	PowerZone      = "west-1.example.com"
	CloudZone      = "north-1.example.com"
)

// The name servers. Nothing listens at Silent.
const (
	Root        = "ns1.example.com"
	Public      = "ns2.example.com"
	private     = "ns3.example.com"
	powerParent = "ns4.example.com"
	CloudParent = "ns5.example.com"
	Cloud       = "ns6.example.com"
	Silent      = "ns7.example.com"
)

// Servers are all of them.
type Servers struct {
	// Port is that of every authority. Resolver is a host and a port.
	Port, Resolver string
	// Public and Private take clusters' zones, with one key. Parent has PowerZone, with another.
	Public, Private, Parent *PowerDNS

	lab *lab.Lab
}

// Address is where one of the name servers listens.
func (s *Servers) Address(server string) string { return net.JoinHostPort(ipOf(server), s.Port) }

func ipOf(server string) string {
	return "127.0.0." + strings.TrimPrefix(strings.TrimSuffix(server, ".example.com"), "ns")
}

// Start returns running servers, which end with the lab.
func Start(ctx context.Context, l *lab.Lab) (_ *Servers, err error) {
	s := &Servers{lab: l}
	if s.Port, err = reservePort(l); err != nil {
		return nil, err
	}
	port, err := reservePort(l)
	if err != nil {
		return nil, err
	}
	s.Resolver = net.JoinHostPort("127.0.0.1", port)

	group, starting := errgroup.WithContext(ctx)
	group.Go(func() error { return s.startBIND(starting) })
	group.Go(func() (err error) { s.Public, err = s.startPowerDNS(starting, Public, ClusterKey); return err })
	group.Go(func() (err error) { s.Private, err = s.startPowerDNS(starting, private, ClusterKey); return err })
	group.Go(func() (err error) { s.Parent, err = s.startPowerDNS(starting, powerParent, ParentKey); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := s.Parent.CreateZone(ctx, PowerZone, ""); err != nil {
		return nil, err
	}
	return s, s.startResolver(ctx, port)
}

// WithDNS turns the product's DNS on, and points it here.
func (s *Servers) WithDNS(options lab.ProductOptions) lab.ProductOptions {
	options.Args = append(options.Args, "--dns", "--dns-resolver="+s.Resolver, "--dns-port="+s.Port)
	options.ChartValues = append(options.ChartValues, "dns.enabled=true")
	return options
}

// reservePort stays below Lab.ReservePorts, whose lock is the UDP port that a name server needs. Here it is that port on a spare address.
func reservePort(l *lab.Lab) (string, error) {
	for range 1000 {
		port := strconv.Itoa(10300 + rand.IntN(1700))
		lock, err := net.ListenPacket("udp", net.JoinHostPort("127.0.0.254", port))
		if err != nil {
			continue
		}
		l.OnStop(func() { _ = lock.Close() })
		if free, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port)); err == nil {
			return port, free.Close()
		}
	}
	return "", errors.New("no free port on 127.0.0.1 between 10300 and 12000")
}

// launch starts a tool on some files in a folder of its own, which stands for DIR in them and in the arguments.
func (s *Servers) launch(name, tool string, files map[string]string, args ...string) (*lab.Process, error) {
	dir := filepath.Join(s.lab.Dir, name)
	path, err := s.lab.Tool(tool)
	if err = errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600); err != nil {
			return nil, err
		}
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "DIR", dir)
	}
	process := s.lab.NewProcess(name, path, args, nil)
	return process, process.Launch()
}

// Resolve asks the resolver, and gives the values of the type in its answer.
func (s *Servers) Resolve(ctx context.Context, name string, recordType uint16) ([]string, error) {
	return Ask(ctx, s.Resolver, name, recordType)
}

// Ask gives the values of the type that a server answers with, or refers to.
func Ask(ctx context.Context, address, name string, recordType uint16) (values []string, _ error) {
	reply, err := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), recordType), address)
	if err != nil {
		return nil, err
	}
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("%s answers %s for %s", address, dns.RcodeToString[reply.Rcode], name)
	}
	for i, record := range append(reply.Answer, reply.Ns...) {
		if head := record.Header(); head.Rrtype == recordType && (i < len(reply.Answer) || len(reply.Answer) == 0 && head.Name == dns.Fqdn(name)) {
			values = append(values, strings.TrimPrefix(record.String(), head.String()))
		}
	}
	return values, nil
}

func answers(address, name string, recordType uint16) func(context.Context) error {
	return func(ctx context.Context) error {
		values, err := Ask(ctx, address, name, recordType)
		if err == nil && len(values) == 0 {
			return fmt.Errorf("%s does not know %s", address, name)
		}
		return err
	}
}
