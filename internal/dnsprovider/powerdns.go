package dnsprovider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// PowerDNS is the HTTP API of a PowerDNS Authoritative Server. A zone's ID is its name, and its owner is kept as its account.
type PowerDNS struct {
	URL, Key string
	// KeyFrom names the key's Secret, for messages.
	KeyFrom string
	Client  *http.Client
}

type powerZone struct {
	Name    string     `json:"name,omitempty"`
	Kind    string     `json:"kind,omitempty"`
	Account string     `json:"account,omitempty"`
	Sets    []powerSet `json:"rrsets"`
}

type powerSet struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	TTL     uint32        `json:"ttl,omitempty"`
	Change  string        `json:"changetype,omitempty"`
	Records []powerRecord `json:"records"`
}

type powerRecord struct {
	Content  string `json:"content"`
	Disabled bool   `json:"disabled"`
}

var errNoZone = errors.New("no such zone")

func (p PowerDNS) String() string { return "PowerDNS at " + p.URL }

// Existing finds a zone by its name.
func (p PowerDNS) Existing(ctx context.Context, name string) (Zone, error) {
	switch zone, err := p.Find(ctx, Zone{ID: name, Name: name}); {
	case err != nil:
		return Zone{}, err
	case zone == nil:
		return Zone{}, noParentZone(p.String(), name)
	default:
		return *zone, nil
	}
}

// Find gives the zone of that name, or nil.
func (p PowerDNS) Find(ctx context.Context, zone Zone) (*Zone, error) {
	found, sets, err := p.get(ctx, zone, zone.Name)
	if errors.Is(err, errNoZone) {
		// Whatever stands in front of the server says 404 too, when it has no route there.
		return nil, p.noAPI(p.call(ctx, http.MethodGet, "?zone="+url.QueryEscape(zone.Name), nil, &[]powerZone{}))
	} else if err != nil {
		return nil, err
	}
	apex, _ := Pick(sets, zone.Name, NS)
	return &Zone{ID: zone.ID, Name: zone.Name, Private: zone.Private, Owner: found.Account, NameServers: apex.Values, TTL: apex.TTL}, nil
}

// Read gives the sets at a name.
func (p PowerDNS) Read(ctx context.Context, zone Zone, name string) ([]RecordSet, error) {
	_, sets, err := p.get(ctx, zone, name)
	return sets, p.vanished(zone, err)
}

func (p PowerDNS) get(ctx context.Context, zone Zone, name string) (found powerZone, sets []RecordSet, err error) {
	err = p.call(ctx, http.MethodGet, "/"+url.PathEscape(zone.ID)+"?rrset_name="+url.QueryEscape(name), nil, &found)
	for _, set := range found.Sets {
		var values []string
		for _, record := range set.Records {
			if !record.Disabled {
				values = append(values, record.Content)
			}
		}
		if read := NewSet(set.Name, set.Type, set.TTL, values...); read.Name == name && len(set.Records) > 0 {
			sets = append(sets, read)
		}
	}
	return found, sets, err
}

// Change has no precondition, since the API knows none.
func (p PowerDNS) Change(ctx context.Context, zone Zone, remove, add []RecordSet) error {
	var change powerZone
	for _, set := range remove {
		if _, replaced := Pick(add, set.Name, set.Type); !replaced {
			change.Sets = append(change.Sets, powerSet{Name: set.Name, Type: set.Type, Change: "DELETE", Records: []powerRecord{}})
		}
	}
	for _, set := range add {
		change.Sets = append(change.Sets, toPower(set, "REPLACE"))
	}
	return p.vanished(zone, p.call(ctx, http.MethodPatch, "/"+url.PathEscape(zone.ID), change, nil))
}

// Create writes its own SOA: the default one names no server, and has a missing name remembered for an hour.
func (p PowerDNS) Create(ctx context.Context, zone Zone) (*Zone, error) {
	soa := fmt.Sprintf("%s hostmaster.%s 1 3600 600 1209600 %d", zone.NameServers[0], zone.Name, zone.TTL)
	err := p.call(ctx, http.MethodPost, "", powerZone{Name: zone.Name, Kind: "Master", Account: zone.Owner, Sets: []powerSet{
		toPower(NewSet(zone.Name, "SOA", zone.TTL, soa), ""), toPower(NewSet(zone.Name, NS, zone.TTL, zone.NameServers...), ""),
	}}, nil)
	return &zone, p.noAPI(err)
}

func (p PowerDNS) noAPI(err error) error {
	if errors.Is(err, errNoZone) {
		return resource.Blocked(v1alpha1.ReasonDNSRefused, "%s has no API there. Give the URL without /api/v1, and set api=yes on the server.", p)
	}
	return err
}

// Configure sets the zone's own NS records.
func (p PowerDNS) Configure(ctx context.Context, zone Zone) error {
	return p.Change(ctx, zone, nil, []RecordSet{NewSet(zone.Name, NS, zone.TTL, zone.NameServers...)})
}

// Delete takes the records along.
func (p PowerDNS) Delete(ctx context.Context, zone Zone) error {
	if err := p.call(ctx, http.MethodDelete, "/"+url.PathEscape(zone.ID), nil, nil); !errors.Is(err, errNoZone) {
		return err
	}
	return nil
}

func (p PowerDNS) vanished(zone Zone, err error) error {
	if errors.Is(err, errNoZone) {
		return unsettled(p.String(), zone.Name)
	}
	return err
}

func toPower(set RecordSet, change string) powerSet {
	converted := powerSet{Name: set.Name, Type: set.Type, TTL: set.TTL, Change: change}
	for _, value := range set.Values {
		converted.Records = append(converted.Records, powerRecord{Content: value})
	}
	return converted
}

func (p PowerDNS) call(ctx context.Context, method, path string, body, into any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(p.URL, "/")+"/api/v1/servers/localhost/zones"+path, &sent)
	if err != nil {
		return resource.Blocked(v1alpha1.ReasonDNSRefused, "%q is no valid URL. Correct it.", p.URL)
	}
	request.Header = http.Header{"X-Api-Key": {p.Key}, "Accept": {"application/json"}, "Content-Type": {"application/json"}}
	response, err := p.Client.Do(request)
	if err != nil {
		return unanswered(p.String(), err)
	}
	defer func() { _ = response.Body.Close() }()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))

	switch status := response.StatusCode; {
	case status/100 == 2:
		if into != nil && answer.Decode(into) != nil {
			return unreachable(p.String(), "its answer is cut short, or is not PowerDNS's")
		}
		return nil
	case status == http.StatusNotFound:
		return errNoZone
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "%s rejects the key in %s. Put the server's api-key there.", p, p.KeyFrom)
	case status == http.StatusConflict:
		return unsettled(p.String(), "the zone")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return overloaded(p.String(), status)
	default:
		var refusal struct{ Error string }
		_ = answer.Decode(&refusal) // Not every refusal is JSON.
		return resource.Blocked(v1alpha1.ReasonDNSRefused, "%s refuses a request with HTTP status %d: %s. Correct that, and retry.", p, status, quote(refusal.Error, p.Key))
	}
}
