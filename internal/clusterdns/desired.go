package clusterdns

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

type sets = []dnsprovider.RecordSet

const defaultTTL = 60

// Names are those that a domain has in its parent's zone.
type Names struct{ Domain, Mark, API, Delegated string }

// NamesOf puts the mark beside the delegation, which would hide it.
func NamesOf(domain string) Names {
	return Names{Domain: domain, Mark: "_dpfhcp." + domain, API: "api." + domain, Delegated: "in." + domain}
}

func (s *Snapshot) ttl() uint32 { return uint32(cmp.Or(s.DNS.Spec.TTL, defaultTTL)) } //nolint:gosec // The schema bounds it.

// MarkRecord says in the parent's zone whose a domain is.
func (s *Snapshot) MarkRecord(domain string) dnsprovider.RecordSet {
	return dnsprovider.NewSet(NamesOf(domain).Mark, dnsprovider.TXT, s.ttl(), fmt.Sprintf(`"%s %s"`, s.Mark(), resource.KeyOf(s.DNS)))
}

// APIRecords has a set for each family, which is empty if that is to be absent.
func (s *Snapshot) APIRecords() sets {
	return s.addresses(NamesOf(s.Domain()).API, s.DNS.Spec.APIAddresses)
}

// APIAddresses are those of the spec, as a server would write them.
func (s *Snapshot) APIAddresses() []string {
	records := s.APIRecords()
	return slices.Concat(records[0].Values, records[1].Values)
}

// Delegation points to the public zone's servers. It is empty until those are known.
func (s *Snapshot) Delegation() dnsprovider.RecordSet {
	zone := cmp.Or(s.State.Zone(Public), &ZoneState{})
	return dnsprovider.NewSet(NamesOf(s.Domain()).Delegated, dnsprovider.NS, s.ttl(), zone.NameServers...)
}

func (s *Snapshot) addresses(name string, all []v1alpha1.IPAddress) sets {
	var four, six []string
	for _, text := range all {
		if address, _ := netip.ParseAddr(string(text)); address.Is4() {
			four = append(four, string(text))
		} else {
			six = append(six, string(text))
		}
	}
	return sets{dnsprovider.NewSet(name, dnsprovider.A, s.ttl(), four...), dnsprovider.NewSet(name, dnsprovider.AAAA, s.ttl(), six...)}
}

// WantedZones lists the public zone, and the private ones if there is a place for them.
func (s *Snapshot) WantedZones() (zones []ZoneState) {
	add := func(role Role, name, place string) {
		zone := ZoneState{Role: role, Name: name, ID: name, Place: place}
		if s.DNS.Spec.Provider.CloudDNS != nil {
			zone.ID = "dpfhcp-" + string(role) + "-" + resource.Digest(s.Mark(), name)
		}
		if place != "" {
			zones = append(zones, zone)
		}
	}
	var public, private string
	if server := s.DNS.Spec.Provider.PowerDNS; server != nil {
		public, private = string(server.URL), string(server.PrivateURL)
	} else if public = s.DNS.Spec.Provider.CloudDNS.Project; len(s.DNS.Spec.Provider.CloudDNS.Networks) > 0 {
		private = public
	}
	add(Public, NamesOf(s.Domain()).Delegated, public)
	add(Private, NamesOf(s.Domain()).Delegated, private)
	add(Local, s.DNS.Spec.ClusterName+".hypershift.local.", private)
	return zones
}

// Wants says that the spec asks for a zone.
func (s *Snapshot) Wants(role Role) bool {
	return slices.ContainsFunc(s.WantedZones(), func(zone ZoneState) bool { return zone.Role == role })
}

// Zone is a zone as it should be.
func (s *Snapshot) Zone(entry *ZoneState) dnsprovider.Zone {
	zone := dnsprovider.Zone{ID: entry.ID, Name: entry.Name, Private: entry.Role != Public, Owner: s.Mark(), TTL: s.ttl()}
	if zone.Private {
		// If both URLs lead to one server, the public zone must not pass for its private twin.
		zone.Owner += "p"
	}
	if server := s.DNS.Spec.Provider.PowerDNS; server != nil {
		for _, name := range server.NameServers {
			zone.NameServers = append(zone.NameServers, absolute(name))
		}
	} else if zone.Private {
		for _, network := range s.DNS.Spec.Provider.CloudDNS.Networks {
			zone.Networks = append(zone.Networks, dnsprovider.NetworkURL(entry.Place, network))
		}
	}
	slices.Sort(zone.NameServers)
	slices.Sort(zone.Networks)
	zone.NameServers, zone.Networks = slices.Compact(zone.NameServers), slices.Compact(zone.Networks)
	return zone
}

// Configured says that a zone has the name servers or the networks that it should.
func Configured(found, wanted dnsprovider.Zone) bool {
	return slices.Equal(found.Networks, wanted.Networks) && (len(wanted.NameServers) == 0 || found.TTL == wanted.TTL && slices.Equal(found.NameServers, wanted.NameServers))
}

// Records are those that a zone is to have, and empty sets for those of ours that are to go.
func (s *Snapshot) Records(zone *ZoneState) sets {
	wildcard := "*.apps." + zone.Name
	if zone.Role == Local {
		return append(s.addresses("api."+zone.Name, s.DNS.Spec.APIAddresses), dnsprovider.NewSet(wildcard, dnsprovider.CNAME, s.ttl(), "api."+zone.Name))
	}
	records := slices.DeleteFunc(s.addresses(wildcard, s.DNS.Spec.IngressAddresses), func(set dnsprovider.RecordSet) bool {
		return len(set.Values) == 0 && !slices.Contains(zone.Wildcards, set.Type)
	})
	if zone.Role == Public {
		records = append(records, dnsprovider.NewSet("_acme-challenge.apps."+zone.Name, dnsprovider.CNAME, s.ttl(), "_acme-challenge."+s.Domain()))
	}
	return records
}
