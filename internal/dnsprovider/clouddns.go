package dnsprovider

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	clouddns "google.golang.org/api/dns/v1"
	"google.golang.org/api/googleapi"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	ownerLabel = "dpfhcp-owner"
	// setsPerChange is within Cloud DNS's quota on one change.
	setsPerChange = 100
)

// CloudDNS is one project of Google Cloud DNS.
type CloudDNS struct {
	project string
	service *clouddns.Service
	login   *googleLogin
}

func (c *CloudDNS) String() string { return "Cloud DNS of project " + c.project }

// Existing finds the one public zone of a name.
func (c *CloudDNS) Existing(ctx context.Context, name string) (Zone, error) {
	var zones []*Zone
	err := c.service.ManagedZones.List(c.project).DnsName(name).Pages(ctx, func(page *clouddns.ManagedZonesListResponse) error {
		for _, managed := range page.ManagedZones {
			if zone := fromCloud(managed); !zone.Private {
				zones = append(zones, zone)
			}
		}
		return nil
	})
	switch {
	case err != nil && !hasStatus(err, http.StatusNotFound):
		return Zone{}, c.explain(err, name)
	case len(zones) == 0:
		return Zone{}, noParentZone(c.String(), name)
	case len(zones) > 1:
		return Zone{}, resource.Blocked(v1alpha1.ReasonDNSParentInvalid, "%s has several public zones called %s, such as %s and %s. Delete those that are not delegated.", c, name, zones[0].ID, zones[1].ID)
	}
	return *zones[0], nil
}

// Find gives the zone that has the ID, or nil.
func (c *CloudDNS) Find(ctx context.Context, zone Zone) (*Zone, error) {
	managed, err := c.service.ManagedZones.Get(c.project, zone.ID).Context(ctx).Do()
	if hasStatus(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, c.explain(err, zone.Name)
	}
	return fromCloud(managed), nil
}

// Create leaves the choice of name servers to Google.
func (c *CloudDNS) Create(ctx context.Context, zone Zone) (*Zone, error) {
	wanted := &clouddns.ManagedZone{
		Name: zone.ID, DnsName: zone.Name, Visibility: "public", Labels: map[string]string{ownerLabel: zone.Owner},
		Description: "Made for a ClusterDNS by dpf-hcp-bridge, and deleted with it.",
	}
	if zone.Private {
		wanted.Visibility, wanted.PrivateVisibilityConfig = "private", visibleTo(zone.Networks)
	}
	managed, err := c.service.ManagedZones.Create(c.project, wanted).Context(ctx).Do()
	if hasStatus(err, http.StatusNotFound) {
		return nil, c.refusal(v1alpha1.ReasonDNSRefused, err, "Check the project and the networks.")
	} else if err != nil {
		return nil, c.explain(err, zone.Name)
	}
	return fromCloud(managed), nil
}

// Configure sets the networks of a private zone.
func (c *CloudDNS) Configure(ctx context.Context, zone Zone) error {
	_, err := c.service.ManagedZones.Patch(c.project, zone.ID, &clouddns.ManagedZone{PrivateVisibilityConfig: visibleTo(zone.Networks)}).Context(ctx).Do()
	return c.explain(err, zone.Name)
}

// Delete first removes every set but the zone's own SOA and NS, as Cloud DNS demands.
func (c *CloudDNS) Delete(ctx context.Context, zone Zone) error {
	all, err := c.list(ctx, c.service.ResourceRecordSets.List(c.project, zone.ID))
	all = slices.DeleteFunc(all, func(set *clouddns.ResourceRecordSet) bool {
		return strings.EqualFold(set.Name, zone.Name) && (set.Type == NS || set.Type == "SOA")
	})
	for sets := range slices.Chunk(all, setsPerChange) {
		if err == nil {
			_, err = c.service.Changes.Create(c.project, zone.ID, &clouddns.Change{Deletions: sets}).Context(ctx).Do()
		}
	}
	if err == nil {
		err = c.service.ManagedZones.Delete(c.project, zone.ID).Context(ctx).Do()
	}
	return c.explain(err, zone.Name)
}

// Read gives the sets at a name.
func (c *CloudDNS) Read(ctx context.Context, zone Zone, name string) (sets []RecordSet, _ error) {
	listed, err := c.list(ctx, c.service.ResourceRecordSets.List(c.project, zone.ID).Name(name))
	for _, stored := range listed {
		set := NewSet(stored.Name, stored.Type, uint32(stored.Ttl), stored.Rrdatas...) //nolint:gosec // The API's TTL has 32 bits.
		set.stored = stored
		sets = append(sets, set)
	}
	return sets, c.explain(err, name)
}

func (c *CloudDNS) list(ctx context.Context, call *clouddns.ResourceRecordSetsListCall) (sets []*clouddns.ResourceRecordSet, _ error) {
	err := call.Pages(ctx, func(page *clouddns.ResourceRecordSetsListResponse) error {
		sets = append(sets, page.Rrsets...)
		return nil
	})
	return sets, err
}

// Change deletes sets exactly as they were stored, or Cloud DNS would refuse for ever.
func (c *CloudDNS) Change(ctx context.Context, zone Zone, remove, add []RecordSet) error {
	change := &clouddns.Change{}
	for _, set := range remove {
		change.Deletions = append(change.Deletions, set.stored.(*clouddns.ResourceRecordSet))
	}
	for _, set := range add {
		change.Additions = append(change.Additions, &clouddns.ResourceRecordSet{Name: set.Name, Type: set.Type, Ttl: int64(set.TTL), Rrdatas: set.Values})
	}
	made, err := c.service.Changes.Create(c.project, zone.ID, change).Context(ctx).Do()
	if err == nil && made.Status != "done" {
		return unsettled(c.String(), zone.Name)
	}
	return c.explain(err, zone.Name)
}

func (c *CloudDNS) explain(err error, what string) error {
	refusal, answered := errors.AsType[*googleapi.Error](err)
	if err == nil {
		return nil
	} else if !answered {
		return unanswered(c.String(), err)
	}
	gives := func(reasons ...string) bool {
		return slices.ContainsFunc(refusal.Errors, func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) })
	}
	switch status := refusal.Code; {
	case gives("quotaExceeded"):
		return c.refusal(v1alpha1.ReasonDNSQuotaExceeded, err, "Raise the project's quota, or delete what it no longer needs.")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, gives("rateLimitExceeded", "userRateLimitExceeded"):
		return overloaded(c.String(), status)
	case gives("accessNotConfigured"):
		return c.refusal(v1alpha1.ReasonDNSRefused, err, "Enable the Cloud DNS API in the project.")
	case gives("verifyManagedZoneDnsNameOwnership"):
		return c.refusal(v1alpha1.ReasonDNSRefused, err, "Verify with Google that the service account owns the domain.")
	case gives("managedZoneDnsNameNotAvailable"):
		return c.refusal(v1alpha1.ReasonDNSRefused, err, "Delete other zones of that name, or use another domain.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		defer c.login.forget()
		return c.refusal(v1alpha1.ReasonDNSLoginRejected, err, "Give the identity of workloadIdentity the role roles/dns.admin in the project.")
	case status == http.StatusConflict, status == http.StatusPreconditionFailed, status == http.StatusNotFound, gives("containerNotEmpty"):
		return unsettled(c.String(), what)
	}
	return c.refusal(v1alpha1.ReasonDNSRefused, err, "Correct that, and retry.")
}

func (c *CloudDNS) refusal(reason string, err error, advice string) *resource.Problem {
	refusal, _ := errors.AsType[*googleapi.Error](err)
	return resource.Blocked(reason, "%s refuses a request with HTTP status %d: %s. %s", c, refusal.Code, quote(refusal.Message, c.login.sent), advice)
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*googleapi.Error](err)
	return ok && refusal.Code == status
}

func fromCloud(managed *clouddns.ManagedZone) *Zone {
	zone := &Zone{
		ID: managed.Name, Name: strings.ToLower(managed.DnsName), Private: strings.EqualFold(managed.Visibility, "private"),
		Owner: managed.Labels[ownerLabel], NameServers: NewSet(managed.DnsName, NS, 0, managed.NameServers...).Values,
	}
	if managed.PrivateVisibilityConfig != nil {
		for _, network := range managed.PrivateVisibilityConfig.Networks {
			zone.Networks = append(zone.Networks, network.NetworkUrl)
		}
	}
	slices.Sort(zone.Networks)
	return zone
}

func visibleTo(networks []string) *clouddns.ManagedZonePrivateVisibilityConfig {
	config := &clouddns.ManagedZonePrivateVisibilityConfig{}
	for _, network := range networks {
		config.Networks = append(config.Networks, &clouddns.ManagedZonePrivateVisibilityConfigNetwork{NetworkUrl: network})
	}
	return config
}

// NetworkURL gives the one form that Cloud DNS takes, for a network's name, path or URL.
func NetworkURL(project, network string) string {
	if at := strings.Index(network, "projects/"); at >= 0 {
		return "https://www.googleapis.com/compute/v1/" + network[at:]
	}
	return NetworkURL(project, "projects/"+project+"/global/networks/"+network)
}
