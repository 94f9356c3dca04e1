// Package clusterdns reads a ClusterDNS's surroundings and decides what is to be done for it. It changes nothing.
package clusterdns

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun names the kind in labels, logs and metrics.
const Noun resource.Noun = "domain"

// State is what a ClusterDNS remembers. It is stored in an annotation, so fields may be added but never renamed.
// Its author can edit it, so nothing in it may prove a right to a name: only the marks on the servers and the claim do.
type State struct {
	// Installation identifies the management cluster in which the domain was first claimed.
	Installation string `json:"installation,omitempty"`
	// Domain and ParentZone end in a dot.
	Domain     string      `json:"domain,omitempty"`
	ParentZone string      `json:"parentZone,omitempty"`
	Zones      []ZoneState `json:"zones,omitempty"`
	// Left names the zones that a change of server or project has left behind.
	Left []string `json:"left,omitempty"`

	// Synced identifies the inputs that the servers were last seen to follow, and CheckedAt says when.
	Synced    string    `json:"synced,omitempty"`
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	Drifted   bool      `json:"drifted,omitempty"`
	// UnansweredAt is when a write last got no answer. It may yet land.
	UnansweredAt time.Time `json:"unansweredAt,omitzero"`

	// DelegationTTL is that of the NS records that a deletion has removed. Resolvers may have them until CachedUntil.
	DelegationTTL uint32    `json:"delegationTTL,omitempty"`
	CachedUntil   time.Time `json:"cachedUntil,omitzero"`
}

// wellFormed keeps a second spelling of a name, or text that is no name, from the claims and the servers.
func (s *State) wellFormed() bool {
	for _, name := range []string{s.Domain, s.ParentZone} {
		if s.Domain != "" && (!strings.HasSuffix(name, ".") || len(validation.IsDNS1123Subdomain(Plain(name))) > 0) {
			return false
		}
	}
	return s.Domain == "" || strings.HasSuffix(s.Domain, "."+s.ParentZone)
}

// Role says which of a cluster's zones one is.
type Role string

// The roles.
const (
	Public  Role = "public"
	Private Role = "private"
	Local   Role = "local"
)

// ZoneState is a zone that is wanted, or may exist.
type ZoneState struct {
	Role Role   `json:"role"`
	Name string `json:"name"`
	ID   string `json:"id"`
	// Place is the server's URL or the project. Former is the one before, until it is known whether that is another.
	Place  string `json:"place"`
	Former string `json:"former,omitempty"`
	// MayExist is saved before the zone is made, so that only a deletion that has something to delete needs credentials.
	MayExist    bool     `json:"mayExist,omitempty"`
	NameServers []string `json:"nameServers,omitempty"`
	// Wildcards are the types of *.apps that are ours. An ingress operator may have the others.
	Wildcards []string `json:"wildcards,omitempty"`
}

// Zone gives the entry of a role, or nil.
func (s *State) Zone(role Role) *ZoneState {
	at := slices.IndexFunc(s.Zones, func(zone ZoneState) bool { return zone.Role == role })
	if at < 0 {
		return nil
	}
	return &s.Zones[at]
}

// Record enters the zones that are wanted. One that no longer is stays until it has been deleted.
func (s *State) Record(wanted []ZoneState) {
	for _, zone := range wanted {
		known := s.Zone(zone.Role)
		if known == nil {
			s.Zones = append(s.Zones, zone)
			continue
		}
		if known.Place != zone.Place && known.MayExist && known.Former == "" {
			known.Former = known.Place
		}
		known.Name, known.ID, known.Place = zone.Name, zone.ID, zone.Place
	}
}

// Intend notes that a zone was not found, and is about to be made.
func (s *State) Intend(zone *ZoneState) {
	// An old address may lead to the same server, so nothing is ever deleted through one.
	if left := zone.ID + " at " + zone.Former; zone.Former != "" && zone.Former != zone.Place && !slices.Contains(s.Left, left) {
		s.Left = append(s.Left, left)
	}
	zone.MayExist, zone.Former, zone.NameServers = true, "", nil
}

// mark fits in a PowerDNS account and a Google label, with a letter to spare, and is too long for anyone to find a name with the same.
func mark(installation string, key resource.Key) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s", key, installation))
	return fmt.Sprintf("dpfhcp-%x", sum[:16])
}
