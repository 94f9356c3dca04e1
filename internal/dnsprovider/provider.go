// Package dnsprovider edits zones and records on DNS servers, and asks those servers what they answer.
// Whatever a server does wrong comes back as a *resource.Problem, which quotes no key or token.
package dnsprovider

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The record types in use.
const (
	A     = "A"
	AAAA  = "AAAA"
	CNAME = "CNAME"
	NS    = "NS"
	TXT   = "TXT"
)

// RecordSet is all records of one name and type. Names are in lower case and end in a dot.
type RecordSet struct {
	Name, Type string
	TTL        uint32
	// Values are sorted, and written as in a zone file.
	Values []string
	// stored is the provider's own form of a set that was read.
	stored any
}

// NewSet makes a set in the form in which sets compare.
func NewSet(name, recordType string, ttl uint32, values ...string) RecordSet {
	set := RecordSet{Name: dns.CanonicalName(name), Type: recordType, TTL: ttl}
	for _, value := range values {
		if address, err := netip.ParseAddr(value); err == nil && (recordType == A || recordType == AAAA) {
			value = address.String()
		} else if recordType == NS || recordType == CNAME {
			value = dns.CanonicalName(value)
		}
		set.Values = append(set.Values, value)
	}
	slices.Sort(set.Values)
	set.Values = slices.Compact(set.Values)
	return set
}

// Equal says that two sets give the same answer.
func (s RecordSet) Equal(other RecordSet) bool {
	return s.Name == other.Name && s.Type == other.Type && s.TTL == other.TTL && slices.Equal(s.Values, other.Values)
}

func (s RecordSet) String() string {
	return fmt.Sprintf("%s %s %.200s", strings.TrimSuffix(s.Name, "."), s.Type, resource.Few(s.Values))
}

// Pick gives the set of a name and type, or one without values.
func Pick(sets []RecordSet, name, recordType string) (_ RecordSet, found bool) {
	at := slices.IndexFunc(sets, func(set RecordSet) bool { return set.Name == name && set.Type == recordType })
	if at < 0 {
		return RecordSet{Name: name, Type: recordType}, false
	}
	return sets[at], true
}

// Zone is a zone as it is, or as it should be.
type Zone struct {
	// ID is the provider's name for it. Name ends in a dot.
	ID, Name string
	Private  bool
	// Owner is the mark of the ClusterDNS that made it.
	Owner string
	// NameServers and Networks are sorted. A provider that chooses the one, or has no use for the other, ignores it.
	NameServers, Networks []string
	TTL                   uint32
}

// Records edits the records of zones that exist.
type Records interface {
	// Read gives the sets at a name. Wildcards do not count.
	Read(ctx context.Context, zone Zone, name string) ([]RecordSet, error)
	// Change removes sets that Read gave and adds others, all or none.
	Change(ctx context.Context, zone Zone, remove, add []RecordSet) error
}

// Parent holds the platform's zones.
type Parent interface {
	Records
	// Existing finds a public zone by its name, or gives a problem.
	Existing(ctx context.Context, name string) (Zone, error)
}

// Zones holds clusters' zones.
type Zones interface {
	Records
	// Find gives the zone that has the ID, whoever owns it, or nil.
	Find(ctx context.Context, zone Zone) (*Zone, error)
	Create(ctx context.Context, zone Zone) (*Zone, error)
	// Configure sets the name servers or the networks.
	Configure(ctx context.Context, zone Zone) error
	// Delete empties a zone and deletes it.
	Delete(ctx context.Context, zone Zone) error
}

// unsettled tells of a write that is still being applied, or that lost to another. Reading again is the cure for both.
func unsettled(server, what string) *resource.Problem {
	return resource.Transient(v1alpha1.ReasonProgressing, "Waiting for %s to finish a change to %s.", server, strings.TrimSuffix(what, "."))
}

func unreachable(server, why string) *resource.Problem {
	return resource.Transient(v1alpha1.ReasonDNSUnreachable, "%s cannot be reached: %s. Check its address, and the operator's route to it.", server, why)
}

func noParentZone(server, name string) *resource.Problem {
	return resource.Blocked(v1alpha1.ReasonParentZoneNotFound, "%s has no public zone %s. Create it there, or correct the DNSParent.", server, strings.TrimSuffix(name, "."))
}
