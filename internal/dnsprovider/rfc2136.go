package dnsprovider

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	updateTimeout = 10 * time.Second
	// clockSlack is how far the clocks of signer and server may differ, in seconds.
	clockSlack = 300
)

// RFC2136 is a server that takes dynamic updates, signed with TSIG. It cannot make zones.
type RFC2136 struct {
	Server                     string
	KeyName, Algorithm, Secret string
	// KeyFrom names the key's Secret, for messages.
	KeyFrom string
}

func (r RFC2136) String() string { return "The DNS server at " + r.Server }

// CheckKey tells of a key that no server would take.
func (r RFC2136) CheckKey() *resource.Problem {
	var fault string
	_, isName := dns.IsDomainName(r.KeyName)
	_, err := base64.StdEncoding.DecodeString(r.Secret)
	switch {
	case !isName:
		fault = "name must be the key's name in DNS"
	case !slices.Contains([]string{dns.HmacSHA224, dns.HmacSHA256, dns.HmacSHA384, dns.HmacSHA512}, dns.CanonicalName(r.Algorithm)):
		fault = "algorithm must be hmac-sha224, hmac-sha256, hmac-sha384 or hmac-sha512"
	case err != nil:
		fault = "secret must be in base64, as in the server's key file, without the quotes"
	default:
		return nil
	}
	return resource.Blocked(v1alpha1.ReasonSecretInvalid, "In %s, the key %s.", r.KeyFrom, fault)
}

// Existing checks that the server is the zone's authority.
func (r RFC2136) Existing(ctx context.Context, name string) (Zone, error) {
	reply, err := r.exchange(ctx, question(name, dns.TypeNS))
	if err != nil {
		return Zone{}, err
	}
	if reply.Rcode == dns.RcodeServerFailure {
		return Zone{}, r.refused(Zone{Name: name}, reply.Rcode)
	}
	apex, found := Pick(setsOf(reply.Answer), name, NS)
	if !found || !reply.Authoritative {
		return Zone{}, noParentZone(r.String(), name)
	}
	return Zone{ID: name, Name: name, NameServers: apex.Values}, nil
}

// Read gives the sets at a name, of the types in use. For a name that is delegated, it gives the delegation.
func (r RFC2136) Read(ctx context.Context, zone Zone, name string) (sets []RecordSet, _ error) {
	for _, recordType := range []string{NS, CNAME, A, AAAA, TXT} {
		reply, err := r.exchange(ctx, question(name, dns.StringToType[recordType]))
		switch {
		case err != nil:
			return nil, err
		case reply.Rcode == dns.RcodeNameError && len(reply.Answer) == 0:
			return sets, nil
		case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
			return nil, r.refused(zone, reply.Rcode)
		case !reply.Authoritative:
			return slices.DeleteFunc(setsOf(reply.Ns), func(set RecordSet) bool { return set.Type != NS }), nil
		}
		set, found := Pick(setsOf(reply.Answer), name, recordType)
		if !found {
			continue
		}
		// An answer may be a wildcard's. The prerequisite of an update that changes nothing can tell.
		probe := new(dns.Msg).SetUpdate(zone.Name)
		probe.RRsetUsed(header(set))
		if reply, err = r.exchange(ctx, probe); err != nil {
			return nil, err
		}
		switch reply.Rcode {
		case dns.RcodeSuccess:
			sets = append(sets, set)
		case dns.RcodeNXRrset:
		default:
			return nil, r.refused(zone, reply.Rcode)
		}
	}
	return sets, nil
}

// Change is made only if the sets to remove are as they were read, and the others are absent.
func (r RFC2136) Change(ctx context.Context, zone Zone, remove, add []RecordSet) error {
	update := new(dns.Msg).SetUpdate(zone.Name)
	for _, set := range remove {
		records, err := recordsOf(set)
		if err != nil {
			return err
		}
		update.Used(records)
		update.RemoveRRset(header(set))
	}
	for _, set := range add {
		records, err := recordsOf(set)
		if err != nil {
			return err
		}
		if _, replaces := Pick(remove, set.Name, set.Type); !replaces {
			update.RRsetNotUsed(header(set))
		}
		update.Insert(records)
	}
	switch reply, err := r.exchange(ctx, update); {
	case err != nil:
		return err
	case reply.Rcode == dns.RcodeYXRrset, reply.Rcode == dns.RcodeNXRrset:
		return unsettled("the DNS server at "+r.Server, zone.Name)
	case reply.Rcode != dns.RcodeSuccess:
		return r.refused(zone, reply.Rcode)
	}
	return nil
}

func (r RFC2136) refused(zone Zone, code int) *resource.Problem {
	name := strings.TrimSuffix(zone.Name, ".")
	switch code {
	case dns.RcodeRefused:
		return resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "%s does not let the key in %s update %s. Grant it the types A, AAAA, NS and TXT there.", r, r.KeyFrom, name)
	case dns.RcodeNotAuth, dns.RcodeNotZone:
		return noParentZone(r.String(), name)
	case dns.RcodeServerFailure:
		return resource.Transient(v1alpha1.ReasonDNSUnreachable, "%s answers SERVFAIL for %s, and is asked again. If that lasts, check the server.", r, name)
	}
	return resource.Blocked(v1alpha1.ReasonDNSRefused, "%s answers %s for %s. It must be the zone's primary, and take dynamic updates.", r, dns.RcodeToString[code], name)
}

// exchange signs even a query, since a server may choose its view by the key.
func (r RFC2136) exchange(ctx context.Context, message *dns.Msg) (*dns.Msg, error) {
	key := dns.CanonicalName(r.KeyName)
	message.SetTsig(key, dns.CanonicalName(r.Algorithm), clockSlack, time.Now().Unix())
	client := dns.Client{Net: "tcp", Timeout: updateTimeout, TsigSecret: map[string]string{key: r.Secret}}
	reply, _, err := client.ExchangeContext(ctx, message, r.Server)

	var signature *dns.TSIG
	if reply != nil {
		signature = reply.IsTsig()
	}
	switch {
	case signature != nil && signature.Error == dns.RcodeBadTime, errors.Is(err, dns.ErrTime):
		return nil, resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "%s rejects the signature, because its clock and the operator's differ by over %d s. Correct the clocks.", r, clockSlack)
	case signature != nil && signature.Error != 0:
		return nil, resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "%s rejects the key in %s (%s). Give it the name, algorithm and secret that the server has.",
			r, r.KeyFrom, dns.RcodeToString[int(signature.Error)])
	case reply != nil && reply.Rcode == dns.RcodeNotAuth:
		// The library verifies no such reply.
		return reply, nil
	case err != nil && signature == nil:
		return nil, unreachable(r.String(), whyUnanswered(err))
	case err != nil, signature == nil && (reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError):
		return nil, resource.Blocked(v1alpha1.ReasonDNSUntrusted, "%s does not sign its answer with the key in %s. Check that it is the right server.", r, r.KeyFrom)
	}
	return reply, nil
}

// whyUnanswered is the same from one try to the next.
func whyUnanswered(err error) string {
	if _, garbled := errors.AsType[*dns.Error](err); garbled {
		return "its answer is no DNS message"
	}
	return https.Unanswered(err)
}

func question(name string, recordType uint16) *dns.Msg {
	message := new(dns.Msg).SetQuestion(name, recordType)
	message.RecursionDesired = false
	return message
}

func header(set RecordSet) []dns.RR {
	return []dns.RR{&dns.ANY{Hdr: dns.RR_Header{Name: set.Name, Rrtype: dns.StringToType[set.Type]}}}
}

func recordsOf(set RecordSet) (records []dns.RR, _ error) {
	for _, value := range set.Values {
		record, err := dns.NewRR(fmt.Sprintf("%s %d IN %s %s", set.Name, set.TTL, set.Type, value))
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", set, err)
		}
		records = append(records, record)
	}
	return records, nil
}

func setsOf(records []dns.RR) (sets []RecordSet) {
	for _, record := range records {
		head := record.Header()
		one := NewSet(head.Name, dns.TypeToString[head.Rrtype], head.Ttl, strings.TrimPrefix(record.String(), head.String()))
		if at := slices.IndexFunc(sets, func(set RecordSet) bool { return set.Name == one.Name && set.Type == one.Type }); at >= 0 {
			sets[at] = NewSet(one.Name, one.Type, one.TTL, append(one.Values, sets[at].Values...)...)
		} else {
			sets = append(sets, one)
		}
	}
	return sets
}
