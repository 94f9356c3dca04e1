package clusterdns

import (
	"cmp"
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// zone is one of the cluster's, and where it is.
type zone struct {
	*clusterdns.ZoneState
	server dnsprovider.Zones
	// found is nil if it does not exist.
	found *dnsprovider.Zone
}

func (s *scope) findZone(ctx context.Context, entry *clusterdns.ZoneState) (z zone, err error) {
	z.ZoneState = entry
	if z.server, err = s.zoneServer(ctx, entry); err == nil {
		z.found, err = z.server.Find(ctx, s.Zone(entry))
	}
	return z, err
}

func (s *scope) ours(z zone) bool {
	return z.found != nil && z.found.Owner == s.Zone(z.ZoneState).Owner && z.found.Name == z.Name
}

// openZone is for the steps after CreateZones. If the zone is not as that left it, the operation starts over.
func (s *scope) openZone(ctx context.Context, entry *clusterdns.ZoneState) (zone, error) {
	z, err := s.findZone(ctx, entry)
	if err == nil && (!s.ours(z) || !slices.Equal(z.found.NameServers, z.NameServers)) {
		err = step.ErrSuperseded
	}
	return z, err
}

func (s *scope) createZones(ctx context.Context) (step.Result, error) {
	var zones []zone
	for _, wanted := range s.WantedZones() {
		entry := s.State.Zone(wanted.Role)
		if entry == nil {
			return step.Superseded(), nil
		}
		z, err := s.findZone(ctx, entry)
		switch {
		case err != nil:
			return step.Result{}, err
		case s.ours(z):
			z.MayExist, z.Former, z.NameServers = true, "", z.found.NameServers
		case z.found != nil:
			return step.Result{}, resource.Blocked(v1alpha1.ReasonNameTaken, "The zone %s at %s is not marked as this resource's, and is left alone. Delete it if nothing needs it, and retry.",
				clusterdns.Plain(z.ID), z.Place)
		case s.looking:
			return step.Result{}, errDiffers
		default:
			s.State.Intend(entry)
			// Where the spec chooses the name servers, this spares a second save.
			z.NameServers = s.Zone(entry).NameServers
		}
		zones = append(zones, z)
	}
	if err := s.save(ctx); err != nil {
		return step.Result{}, err
	}

	for _, z := range zones {
		if err := s.ensureZone(ctx, z); err != nil {
			return step.Result{}, err
		}
	}
	if err := s.dropZones(ctx, func(role clusterdns.Role) bool { return !s.Wants(role) }); err != nil {
		return step.Result{}, err
	}
	return step.Done("The cluster has its zones."), s.save(ctx)
}

func (s *scope) ensureZone(ctx context.Context, z zone) error {
	wanted, name := s.Zone(z.ZoneState), string(z.Role)+" zone "+clusterdns.Plain(z.Name)
	switch {
	case z.found == nil:
		return s.write("made the "+name, func() error {
			made, err := z.server.Create(ctx, wanted)
			if err == nil {
				z.NameServers = made.NameServers
			}
			return err
		})
	case !clusterdns.Configured(*z.found, wanted):
		if len(wanted.NameServers) > 0 && !s.looking {
			z.NameServers = wanted.NameServers
		}
		return s.write("configured the "+name, func() error { return z.server.Configure(ctx, wanted) })
	}
	return nil
}

// dropZones deletes those of some zones that are ours, and forgets them all.
func (s *scope) dropZones(ctx context.Context, unwanted func(clusterdns.Role) bool) error {
	var failure error
	for i := range s.State.Zones {
		entry := &s.State.Zones[i]
		if !unwanted(entry.Role) || !entry.MayExist {
			continue
		}
		z, err := s.findZone(ctx, entry)
		if err == nil && s.ours(z) {
			err = s.write("deleted the "+string(z.Role)+" zone "+clusterdns.Plain(z.Name), func() error { return z.server.Delete(ctx, *z.found) })
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil {
		s.State.Zones = slices.DeleteFunc(s.State.Zones, func(entry clusterdns.ZoneState) bool { return unwanted(entry.Role) })
	}
	return failure
}

// writeRecords goes on past a zone that is held up, so that their waits overlap.
func (s *scope) writeRecords(ctx context.Context) (step.Result, error) {
	var held error
	for i := range s.State.Zones {
		err := s.writeZone(ctx, &s.State.Zones[i])
		if err != nil && reasonOf(err) == "" {
			return step.Result{}, err
		}
		held = cmp.Or(held, err)
	}
	return step.Done("The zones have their records."), held
}

func (s *scope) writeZone(ctx context.Context, entry *clusterdns.ZoneState) error {
	wanted := s.Records(entry)
	if len(wanted) == 0 {
		return nil
	}
	z, err := s.openZone(ctx, entry)
	if err != nil {
		return err
	}
	var names []string
	for _, set := range wanted {
		names = append(names, set.Name)
	}
	have, err := read(ctx, z.server, *z.found, slices.Compact(names)...)
	if err = cmp.Or(err, s.CheckRecords(entry, have, wanted).Err()); err != nil {
		return err
	}

	// A wildcard is ours from before it is written until after it is removed.
	wildcards := clusterdns.Wildcards(entry, wanted)
	entry.Wildcards = slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Wildcards, wildcards))))
	if err := s.save(ctx); err != nil {
		return err
	}
	if err := s.apply(ctx, z.server, *z.found, have, wanted); err != nil {
		return err
	}
	entry.Wildcards = wildcards
	return s.save(ctx)
}
