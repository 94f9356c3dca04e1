package dnsprovider

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	askTimeout = 2 * time.Second
	// udpSize fits in one packet on any network.
	udpSize = 1232
	// maxAddresses bounds the addresses of one server that are asked.
	maxAddresses = 4
)

// Asker asks authoritative servers themselves, so that no cache can answer for them.
type Asker struct {
	// Resolver, as host and port, finds the servers' addresses. If it is empty the system's does.
	Resolver string
	Port     int
}

// Check gives a problem unless each of the servers answers with the sets. A set without values must be absent.
// wrong says that a server gave another answer, as against none.
func (a Asker) Check(ctx context.Context, servers []string, sets ...RecordSet) (problem *resource.Problem, wrong bool) {
	problems, answered := make([]*resource.Problem, len(servers)), make([]bool, len(servers))
	var all sync.WaitGroup
	for i, server := range servers {
		all.Go(func() {
			var fault string
			if fault, answered[i] = a.checkServer(ctx, server, sets); fault != "" {
				problems[i] = resource.Transient(v1alpha1.ReasonDNSNotAnswering, "The name server %s %s.", strings.TrimSuffix(server, "."), fault)
			}
		})
	}
	all.Wait()
	if len(servers) == 0 {
		return resource.Transient(v1alpha1.ReasonDNSNotAnswering, "The zone of %s has no NS record. Give it one.", sets[0].Name), false
	}
	for i := range servers {
		wrong = wrong || answered[i] && problems[i] != nil
	}
	return resource.Join(problems...), wrong
}

// checkServer needs an answer from one address only, as the operator may have no route to the other family.
func (a Asker) checkServer(ctx context.Context, server string, sets []RecordSet) (fault string, answered bool) {
	lookup, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()
	addresses, _ := a.resolver().LookupHost(lookup, server) // Whatever went wrong, the advice is the same.
	if len(addresses) == 0 {
		return "has no address that the operator can find. Give it an A or AAAA record, or check --dns-resolver", false
	}
	slices.Sort(addresses)
	for _, host := range addresses[:min(len(addresses), maxAddresses)] {
		address := net.JoinHostPort(host, strconv.Itoa(a.Port))
		difference, err := compare(ctx, address, sets)
		if err == nil {
			return difference, true
		}
		fault = cmp.Or(fault, fmt.Sprintf("does not answer at %s. Check that it runs, and the operator's route to it", address))
	}
	return fault, false
}

func (a Asker) resolver() *net.Resolver {
	if a.Resolver == "" {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, a.Resolver)
	}}
}

// compare says how a server's answers differ from the sets, or gives "".
func compare(ctx context.Context, address string, sets []RecordSet) (string, error) {
	for _, want := range sets {
		query := question(want.Name, dns.StringToType[want.Type]).SetEdns0(udpSize, false)
		reply, _, err := (&dns.Client{Timeout: askTimeout}).ExchangeContext(ctx, query, address)
		if err == nil && reply.Truncated {
			reply, _, err = (&dns.Client{Net: "tcp", Timeout: askTimeout}).ExchangeContext(ctx, query, address)
		}
		if err != nil {
			return "", err
		}
		got, _ := Pick(setsOf(reply.Answer), want.Name, want.Type)
		// A delegation is no answer, but a pointer to the authority.
		referral, refers := Pick(setsOf(reply.Ns), want.Name, NS)
		// A server that has the child zone too answers from that, which says nothing against a removal.
		if refers = refers && want.Type == NS; refers && len(got.Values) == 0 || want.Type == NS && len(want.Values) == 0 {
			got = referral
		}
		asked := strings.TrimSuffix(want.Name, ".") + " " + want.Type
		switch {
		case !reply.Authoritative && !refers:
			return fmt.Sprintf("is not authoritative for %s (%s). If that lasts, check that it serves the zone, and that no other delegation covers the name", asked, dns.RcodeToString[reply.Rcode]), nil
		case !slices.Equal(got.Values, want.Values):
			return fmt.Sprintf("still gives %s for %s, and not %s. If that lasts, check its zone transfers", listed(got), asked, listed(want)), nil
		}
	}
	return "", nil
}

func listed(set RecordSet) string {
	return fmt.Sprintf("%.200s", cmp.Or(resource.Few(set.Values), "nothing"))
}
