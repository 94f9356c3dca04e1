package clusterdns

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// leaveParent is ownParent for a deletion. ours is false if the records are another's, or the zone is gone.
// A server may deny a zone for a while, so that counts only once the parent has dropped it too.
func (s *scope) leaveParent(ctx context.Context) (p parent, ours bool, _ error) {
	p, foreign, err := s.ownParent(ctx)
	if reasonOf(err) == v1alpha1.ReasonParentZoneNotFound && !s.Offers(s.State.ParentZone) {
		s.Event(corev1.EventTypeWarning, v1alpha1.ReasonParentZoneNotFound, "The parent's server has no zone %s, so no record was removed there.", clusterdns.Plain(s.State.ParentZone))
		return p, false, nil
	}
	return p, err == nil && foreign == nil, err
}

func absent(name, recordType string) dnsprovider.RecordSet {
	return dnsprovider.RecordSet{Name: name, Type: recordType}
}

func (s *scope) undelegate(ctx context.Context) (step.Result, error) {
	name := clusterdns.NamesOf(s.State.Domain).Delegated
	p, ours, err := s.leaveParent(ctx)
	delegation, found := dnsprovider.Pick(p.have, name, dnsprovider.NS)
	if !ours || !found {
		return step.Done("The parent's zone has no delegation of ours."), err
	}
	s.State.DelegationTTL, s.State.CachedUntil = max(s.State.DelegationTTL, delegation.TTL, 1), time.Time{}
	if err := s.save(ctx); err != nil {
		return step.Result{}, err
	}
	return step.Done("Removed the delegation of %s.", clusterdns.Plain(name)), s.apply(ctx, p.server, p.zone, p.have, sets{absent(name, dnsprovider.NS)})
}

// confirmUndelegation waits only for a server that still delegates. One that is silent sends nobody anywhere.
func (s *scope) confirmUndelegation(ctx context.Context) (step.Result, error) {
	if s.State.DelegationTTL == 0 || !s.State.CachedUntil.IsZero() {
		return step.Done("There is nothing to confirm."), nil
	}
	p, ours, err := s.leaveParent(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if name := clusterdns.NamesOf(s.State.Domain).Delegated; ours {
		if _, back := dnsprovider.Pick(p.have, name, dnsprovider.NS); back {
			return step.Superseded(), nil
		}
		if problem, wrong := s.settings.Asker.Check(ctx, p.zone.NameServers, absent(name, dnsprovider.NS)); wrong {
			return step.Result{}, problem
		}
	}
	s.State.CachedUntil = time.Now().Add(time.Duration(s.State.DelegationTTL) * time.Second)
	return step.Done("No server of the parent's zone delegates any more."), s.save(ctx)
}

func (s *scope) waitOutTTL(context.Context) (step.Result, error) {
	if left := time.Until(s.State.CachedUntil); left > 0 {
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting until %s, when no resolver has the delegation any more.", s.State.CachedUntil.UTC().Format(time.RFC3339)).After(left), nil
	}
	return step.Done("No resolver has the delegation."), nil
}

func (s *scope) deleteZones(ctx context.Context) (step.Result, error) {
	// The provider's address may have been corrected since the last write.
	s.State.Record(s.WantedZones())
	left := s.State.Left
	for _, entry := range s.State.Zones {
		if entry.Former != "" && entry.Former != entry.Place {
			left = append(left, entry.ID+" at "+entry.Former)
		}
	}
	err := s.dropZones(ctx, func(clusterdns.Role) bool { return true })
	if err == nil && len(left) > 0 {
		s.Event(corev1.EventTypeWarning, v1alpha1.ReasonZoneLeftBehind, "The provider has changed. If the old one still has %s, delete them there.", resource.Few(left))
	}
	return step.Done("None of the cluster's zones is left."), err
}

func (s *scope) removeParentRecords(ctx context.Context) (step.Result, error) {
	p, ours, err := s.leaveParent(ctx)
	if !ours {
		return step.Done("The parent's zone has no record of ours."), err
	}
	names := clusterdns.NamesOf(s.State.Domain)
	return step.Done("Removed the API's record and the mark."), s.apply(ctx, p.server, p.zone, p.have, sets{
		absent(names.Delegated, dnsprovider.NS), absent(names.API, dnsprovider.A), absent(names.API, dnsprovider.AAAA), absent(names.Mark, dnsprovider.TXT),
	})
}
