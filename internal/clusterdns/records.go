package clusterdns

import (
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Changes gives what turns the sets that are there into those wanted, of which an empty one is to be absent. It leaves all others alone.
func Changes(have, wanted sets) (remove, add sets) {
	for _, want := range wanted {
		there, found := dnsprovider.Pick(have, want.Name, want.Type)
		if found && len(want.Values) > 0 && there.Equal(want) {
			continue
		}
		if found {
			remove = append(remove, there)
		}
		if len(want.Values) > 0 {
			add = append(add, want)
		}
	}
	return remove, add
}

// Marked says that a domain has this resource's mark.
func (s *Snapshot) Marked(domain string, have sets) bool {
	there, _ := dnsprovider.Pick(have, NamesOf(domain).Mark, dnsprovider.TXT)
	return slices.ContainsFunc(there.Values, func(value string) bool { return strings.HasPrefix(value, `"`+s.Mark()+" ") })
}

// Owns says whether the records of a domain in its parent's zone are this resource's, or absent.
// claimed says that it has held the claim since they were, which makes up for a mark that was deleted.
func (s *Snapshot) Owns(domain string, have sets, claimed bool) *resource.Problem {
	if s.Marked(domain, have) {
		return nil
	}
	names, ours := NamesOf(domain), s.MarkRecord(domain)
	if there, marked := dnsprovider.Pick(have, names.Mark, dnsprovider.TXT); marked {
		return resource.Blocked(v1alpha1.ReasonDomainInUse, "The domain %s is another's, as the record %s says, and is left alone. Use another domain, or have its owner's records and zones removed.", Plain(domain), there)
	}
	for _, there := range have {
		inTheWay := there.Name == names.Delegated || there.Name == names.API && slices.Contains([]string{dnsprovider.A, dnsprovider.AAAA}, there.Type)
		wanted, _ := dnsprovider.Pick(append(s.APIRecords(), s.Delegation()), there.Name, there.Type)
		if inTheWay && (!claimed || len(wanted.Values) == 0 || !slices.Equal(there.Values, wanted.Values)) {
			return resource.Blocked(v1alpha1.ReasonNameTaken, "The record %s is not marked as this resource's, and is left alone. Use another domain, or delete it. If it is this resource's, add the record %s.", there, ours)
		}
	}
	return nil
}

// Hidden tells of a record in the parent's zone that would keep a domain's from answering.
func Hidden(domain string, have sets) *resource.Problem {
	names := NamesOf(domain)
	for _, there := range have {
		if there.Type == dnsprovider.NS && there.Name != names.Delegated || there.Type == dnsprovider.CNAME && there.Name != domain {
			return foreign(there)
		}
	}
	return nil
}

// CheckRecords tells of another's record, in one of the cluster's zones, that stands where a wanted one should.
func (s *Snapshot) CheckRecords(zone *ZoneState, have, wanted sets) *resource.Problem {
	for _, want := range wanted {
		for _, there := range have {
			if there.Name != want.Name || len(want.Values) == 0 {
				continue
			}
			// A CNAME shares its name with nothing, but for DNSSEC's own records.
			excludes := (there.Type == dnsprovider.CNAME) != (want.Type == dnsprovider.CNAME) && there.Type != "RRSIG" && there.Type != "NSEC"
			// Only a resource that is applied anew has forgotten which wildcards it wrote.
			forgotten := s.State.Synced == "" && slices.Equal(there.Values, want.Values)
			theirs := there.Type == want.Type && isWildcard(zone, want) && !slices.Contains(zone.Wildcards, want.Type) && !forgotten
			if excludes || theirs {
				return foreign(there)
			}
		}
	}
	return nil
}

// Wildcards gives the types of *.apps among some records that have values.
func Wildcards(zone *ZoneState, records sets) (types []string) {
	for _, set := range records {
		if isWildcard(zone, set) && len(set.Values) > 0 {
			types = append(types, set.Type)
		}
	}
	return types
}

func isWildcard(zone *ZoneState, set dnsprovider.RecordSet) bool {
	return zone.Role != Local && strings.HasPrefix(set.Name, "*.")
}

func foreign(set dnsprovider.RecordSet) *resource.Problem {
	return resource.Blocked(v1alpha1.ReasonNameTaken, "The record %s is someone else's, and is left alone, but it stands in the way. Delete it if nothing needs it, and retry.", set)
}
