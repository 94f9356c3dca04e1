package clouddns

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/dns/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

var (
	zoneID     = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	labelValue = regexp.MustCompile(`^[-_a-z0-9]{0,63}$`)
	networkURL = regexp.MustCompile(`^https://www\.googleapis\.com/compute/v1/projects/[^/]+/global/networks/[^/]+$`)
	invalid    = &Error{http.StatusBadRequest, "invalid"}
)

func (p *project) add(managed api.ManagedZone, server string) *zone {
	server = cmp.Or(server, "ns-private.example.com") + "."
	managed.NameServers = []string{server}
	z := &zone{ManagedZone: managed, sets: []*api.ResourceRecordSet{
		{Name: managed.DnsName, Type: "NS", Ttl: 21600, Rrdatas: managed.NameServers},
		{Name: managed.DnsName, Type: "SOA", Ttl: 21600, Rrdatas: []string{server + " hostmaster.example.com. 1 21600 3600 259200 300"}},
	}}
	z.served, p.zones[managed.Name] = z.sets, z
	return z
}

func listZones(r *http.Request, p *project, _ *zone) any {
	var all []*api.ManagedZone
	for _, id := range slices.Sorted(maps.Keys(p.zones)) {
		if name := r.URL.Query().Get("dnsName"); name == "" || name == p.zones[id].DnsName {
			all = append(all, &p.zones[id].ManagedZone)
		}
	}
	zones, next := page(r, all)
	return &api.ManagedZonesListResponse{ManagedZones: zones, NextPageToken: next}
}

func validNetworks(config *api.ManagedZonePrivateVisibilityConfig) bool {
	return config == nil || !slices.ContainsFunc(config.Networks, func(network *api.ManagedZonePrivateVisibilityConfigNetwork) bool {
		return !networkURL.MatchString(network.NetworkUrl)
	})
}

func createZone(r *http.Request, p *project, _ *zone) any {
	var wanted api.ManagedZone
	switch err := json.NewDecoder(r.Body).Decode(&wanted); {
	case err != nil, !zoneID.MatchString(wanted.Name), !strings.HasSuffix(wanted.DnsName, "."), wanted.Description == "", !validNetworks(wanted.PrivateVisibilityConfig),
		slices.ContainsFunc(slices.Collect(maps.Values(wanted.Labels)), func(value string) bool { return !labelValue.MatchString(value) }):
		return invalid
	case p.zones[wanted.Name] != nil:
		return &Error{http.StatusConflict, "alreadyExists"}
	case wanted.Visibility == "private":
		return &p.add(wanted, "").ManagedZone
	}
	return &p.add(wanted, nameservers.Cloud).ManagedZone
}

func getZone(_ *http.Request, _ *project, z *zone) any { return &z.ManagedZone }

func patchZone(r *http.Request, _ *project, z *zone) any {
	var patch api.ManagedZone
	if json.NewDecoder(r.Body).Decode(&patch) != nil || !validNetworks(patch.PrivateVisibilityConfig) || z.Visibility != "private" {
		return invalid
	}
	z.PrivateVisibilityConfig = cmp.Or(patch.PrivateVisibilityConfig, z.PrivateVisibilityConfig)
	return &api.Operation{Status: "done"}
}

func (z *zone) isApex(set *api.ResourceRecordSet) bool {
	return set.Name == z.DnsName && (set.Type == "NS" || set.Type == "SOA")
}

func deleteZone(_ *http.Request, p *project, z *zone) any {
	if slices.ContainsFunc(z.sets, func(set *api.ResourceRecordSet) bool { return !z.isApex(set) }) {
		return &Error{http.StatusBadRequest, "containerNotEmpty"}
	}
	delete(p.zones, z.Name)
	return fields{}
}

func listSets(r *http.Request, _ *project, z *zone) any {
	name, recordType := r.URL.Query().Get("name"), r.URL.Query().Get("type")
	if name == "" && recordType != "" || name != "" && !strings.HasSuffix(name, ".") {
		return invalid
	}
	sets, next := page(r, slices.DeleteFunc(slices.Clone(z.sets), func(set *api.ResourceRecordSet) bool {
		return name != "" && set.Name != name || recordType != "" && set.Type != recordType
	}))
	return &api.ResourceRecordSetsListResponse{Rrsets: sets, NextPageToken: next}
}

func (g *Google) change(r *http.Request, p *project, z *zone) any {
	var change api.Change
	if json.NewDecoder(r.Body).Decode(&change) != nil || len(change.Additions)+len(change.Deletions) == 0 {
		return invalid
	}
	sets, refusal := z.changed(&change)
	switch {
	case refusal != nil:
		return refusal
	case z.busy:
		return &Error{http.StatusPreconditionFailed, "conditionNotMet"}
	case p.Pending:
		z.busy, change.Status = true, "pending"
	default:
		z.sets, change.Status = sets, "done"
	}
	time.AfterFunc(lag, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if change.Status == "pending" {
			z.sets, z.busy = sets, false
		}
		z.served = z.sets
	})
	return &change
}

// changed gives the sets after a change, which is made whole or not at all.
func (z *zone) changed(change *api.Change) ([]*api.ResourceRecordSet, *Error) {
	sets := slices.Clone(z.sets)
	find := func(like *api.ResourceRecordSet) int {
		return slices.IndexFunc(sets, func(set *api.ResourceRecordSet) bool { return set.Name == like.Name && set.Type == like.Type })
	}
	if len(change.Deletions) > maxDeletions {
		return nil, &Error{http.StatusForbidden, "quotaExceeded"}
	}
	for _, set := range change.Deletions {
		switch at := find(set); {
		case at < 0:
			return nil, &Error{http.StatusNotFound, "notFound"}
		case !reflect.DeepEqual(sets[at], set):
			return nil, &Error{http.StatusPreconditionFailed, "conditionNotMet"}
		case z.isApex(set):
			return nil, &Error{http.StatusBadRequest, "invalidZoneApex"}
		default:
			sets = slices.Delete(sets, at, at+1)
		}
	}
	for _, set := range change.Additions {
		undotted := slices.ContainsFunc(set.Rrdatas, func(value string) bool { return !strings.HasSuffix(value, ".") })
		switch {
		case !strings.HasSuffix("."+set.Name, "."+z.DnsName), len(set.Rrdatas) == 0, undotted && (set.Type == "NS" || set.Type == "CNAME"):
			return nil, invalid
		case find(set) >= 0:
			return nil, &Error{http.StatusConflict, "alreadyExists"}
		}
		sets = append(sets, set)
	}
	return sets, nil
}
