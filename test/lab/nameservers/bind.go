package nameservers

import (
	"context"
	"fmt"
	"time"

	"github.com/miekg/dns"
)

// BIND's keys, which share a secret. Only the first may update.
const (
	TSIGName      = "platform"
	TSIGReadOnly  = "auditor"
	TSIGAlgorithm = "hmac-sha256"
	TSIGSecret    = "dGhlLXRzaWctc2VjcmV0LW9mLXRoZS1sYWItMDEyMzQ1Ng==" //nolint:gosec // It opens only the lab.
)

// bindOptions keep BIND to one port of 127.0.0.1, and from every file outside its folder.
const bindOptions = `controls {};
options {
  directory "DIR"; pid-file none; session-keyfile none; dnssec-validation no; notify no;
  listen-on port %s { 127.0.0.1; }; listen-on-v6 { none; }; port %s; %s
};
`

func zoneFile(records string) string {
	return "$TTL 1\n@ SOA " + Root + ". hostmaster.example.com. 1 3600 600 86400 1\n@ NS " + Root + ".\n" + records
}

func (s *Servers) startBIND(ctx context.Context) error {
	var root string
	for _, server := range []string{Root, Public, private, powerParent, CloudParent, Cloud, Silent} {
		root += fmt.Sprintf("%s. A %s\n", server, ipOf(server))
	}
	for zone, server := range map[string]string{BINDZone: Root, SecondBINDZone: Root, PowerZone: powerParent, CloudZone: CloudParent} {
		root += fmt.Sprintf("%s. NS %s.\n", zone, server)
	}
	config := fmt.Sprintf(bindOptions, s.Port, s.Port, "recursion no; allow-transfer { 127.0.0.1; };") + `zone "." { type primary; file "root"; };` + "\n"
	for _, key := range []string{TSIGName, TSIGReadOnly} {
		config += fmt.Sprintf("key %q { algorithm %s; secret %q; };\n", key, TSIGAlgorithm, TSIGSecret)
	}
	for _, zone := range []string{BINDZone, SecondBINDZone} {
		config += fmt.Sprintf("zone %q { type primary; file %[1]q; update-policy { grant %s zonesub ANY; }; };\n", zone, TSIGName)
	}
	// The wildcard answers for names that are free.
	files := map[string]string{"named.conf": config, "root": zoneFile(root), BINDZone: zoneFile(""), SecondBINDZone: zoneFile("* A 203.0.113.250\n")}
	process, err := s.launch("bind", "named", files, "-g", "-4", "-n1", "-c", "DIR/named.conf")
	for _, zone := range []string{".", BINDZone, SecondBINDZone} {
		if err == nil {
			err = process.Await(ctx, answers(s.Address(Root), zone, dns.TypeSOA))
		}
	}
	return err
}

// startResolver caches next to nothing, so that a test sees a change at once.
func (s *Servers) startResolver(ctx context.Context, port string) error {
	const resolving = "recursion yes; query-source address 127.0.0.1; max-cache-size 16m; max-cache-ttl 1; max-ncache-ttl 1; servfail-ttl 0; qname-minimization off;"
	process, err := s.launch("resolver", "named", map[string]string{
		"named.conf": fmt.Sprintf(bindOptions, port, s.Port, resolving) + `zone "." { type hint; file "hints"; };`,
		"hints":      fmt.Sprintf(". 3600 NS %s.\n%[1]s. 3600 A %s\n", Root, ipOf(Root)),
	}, "-g", "-4", "-n1", "-c", "DIR/named.conf")
	if err != nil {
		return err
	}
	return process.Await(ctx, answers(s.Resolver, Public, dns.TypeA))
}

// Update changes one of BIND's zones as an administrator would. Records are lines of a zone file; those to remove go with their whole sets.
func (s *Servers) Update(ctx context.Context, zone string, remove, add []string) error {
	update := new(dns.Msg).SetUpdate(dns.Fqdn(zone))
	for i, line := range append(remove[:len(remove):len(remove)], add...) {
		record, err := dns.NewRR(line)
		if err != nil {
			return err
		}
		if i < len(remove) {
			update.RemoveRRset([]dns.RR{record})
		} else {
			update.Insert([]dns.RR{record})
		}
	}
	update.SetTsig(TSIGName+".", TSIGAlgorithm+".", 300, time.Now().Unix())
	client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{TSIGName + ".": TSIGSecret}}
	reply, _, err := client.ExchangeContext(ctx, update, s.Address(Root))
	if err == nil && reply.Rcode != dns.RcodeSuccess {
		return fmt.Errorf("BIND answers %s", dns.RcodeToString[reply.Rcode])
	}
	return err
}

// Transfer gives all of one of BIND's zones.
func (s *Servers) Transfer(zone string) (records []dns.RR, _ error) {
	parts, err := (&dns.Transfer{ReadTimeout: time.Minute}).In(new(dns.Msg).SetAxfr(dns.Fqdn(zone)), s.Address(Root))
	if err != nil {
		return nil, err
	}
	for part := range parts {
		if records = append(records, part.RR...); part.Error != nil {
			err = part.Error
		}
	}
	return records, err
}
