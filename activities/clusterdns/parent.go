package clusterdns

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// parent is the platform's zone, and what it has under a domain.
type parent struct {
	server dnsprovider.Parent
	zone   dnsprovider.Zone
	have   sets
}

func (s *scope) openParent(ctx context.Context, zone string) (p parent, err error) {
	if p.server, err = s.parentServer(ctx); err == nil {
		p.zone, err = p.server.Existing(ctx, zone)
	}
	return p, err
}

func (s *scope) readParent(ctx context.Context, zone, domain string) (parent, error) {
	p, err := s.openParent(ctx, zone)
	if err == nil {
		names := clusterdns.NamesOf(domain)
		p.have, err = read(ctx, p.server, p.zone, names.Domain, names.Mark, names.API, names.Delegated)
	}
	return p, err
}

// ownParent reads the domain's records in the parent's zone. foreign says that they are not this resource's.
func (s *scope) ownParent(ctx context.Context) (p parent, foreign *resource.Problem, err error) {
	domain := s.State.Domain
	if p, err = s.readParent(ctx, s.State.ParentZone, domain); err != nil || s.Owns(domain, p.have, false) == nil {
		return p, nil, err
	}
	claims, err := s.Claims(s.State.ParentZone).Check(ctx, s.Client, clusterdns.ClaimOn(domain))
	return p, s.Owns(domain, p.have, err == nil && claims[0].Held), err
}

// writeParent writes records together with the mark, so that none is ever there without it.
func (s *scope) writeParent(ctx context.Context, wanted ...dnsprovider.RecordSet) error {
	p, foreign, err := s.ownParent(ctx)
	if err != nil {
		return err
	}
	if problem := resource.Join(foreign, clusterdns.Hidden(s.State.Domain, p.have)); problem != nil {
		return problem
	}
	return s.apply(ctx, p.server, p.zone, p.have, append(wanted, s.MarkRecord(s.State.Domain)))
}

func (s *scope) publishAPIRecord(ctx context.Context) (step.Result, error) {
	return step.Done("%s points to %s.", clusterdns.Plain(clusterdns.NamesOf(s.Domain()).API), resource.Few(s.APIAddresses())), s.writeParent(ctx, s.APIRecords()...)
}

// delegate reads the zone first: a delegation to servers that lack it would let anyone who can make zones there take the name.
func (s *scope) delegate(ctx context.Context) (step.Result, error) {
	zone := s.State.Zone(clusterdns.Public)
	if _, err := s.openZone(ctx, zone); err != nil {
		return step.Result{}, err
	}
	return step.Done("%s is delegated to %s.", clusterdns.Plain(zone.Name), clusterdns.Plain(resource.Few(zone.NameServers))), s.writeParent(ctx, s.Delegation())
}
