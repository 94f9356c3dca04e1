package clouddns

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// serveDNS answers for the public zones that have one name server.
func (g *Google) serveDNS(l *lab.Lab, server, address string) error {
	socket, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	l.OnStop(func() { _ = socket.Close() })
	go func() {
		// It ends with the socket.
		_ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) { _ = w.WriteMsg(g.answer(server+".", query)) }))
	}()
	return nil
}

func (g *Google) answer(server string, query *dns.Msg) *dns.Msg {
	g.mu.Lock()
	defer g.mu.Unlock()
	name, recordType := strings.ToLower(query.Question[0].Name), dns.TypeToString[query.Question[0].Qtype]
	for _, p := range g.projects {
		for _, z := range p.zones {
			if slices.Contains(z.NameServers, server) && dns.IsSubDomain(z.DnsName, name) {
				return z.answer(new(dns.Msg).SetReply(query), name, recordType)
			}
		}
	}
	return new(dns.Msg).SetRcode(query, dns.RcodeRefused)
}

func (z *zone) answer(reply *dns.Msg, name, recordType string) *dns.Msg {
	for _, set := range z.served {
		if set.Type == "NS" && set.Name != z.DnsName && dns.IsSubDomain(set.Name, name) {
			reply.Ns = z.records(set.Name, set.Name, "NS")
			return reply
		}
	}
	reply.Authoritative = true
	_, above, _ := strings.Cut(name, ".")
	for _, stored := range []string{name, "*." + above} {
		if reply.Answer = append(z.records(stored, name, recordType), z.records(stored, name, "CNAME")...); len(reply.Answer) > 0 {
			reply.Answer = dns.Dedup(reply.Answer, nil)
			return reply
		}
	}
	reply.Ns = z.records(z.DnsName, z.DnsName, "SOA")
	return reply
}

// records gives a stored set under the name that was asked for.
func (z *zone) records(stored, asked, recordType string) (records []dns.RR) {
	for _, set := range z.served {
		for _, value := range set.Rrdatas {
			if record, err := dns.NewRR(fmt.Sprintf("%s %d IN %s %s", asked, set.Ttl, set.Type, value)); err == nil && set.Name == stored && set.Type == recordType {
				records = append(records, record)
			}
		}
	}
	return records
}
