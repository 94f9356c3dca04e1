package clusterdns

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// candidates is how many default domains are tried in a zone.
const candidates = 8

func (s *scope) validate(context.Context) (step.Result, error) {
	return step.Done("The namespace may use the parent, and its Secret can be read."), s.Validate().Err()
}

func (s *scope) claimDomain(ctx context.Context) (step.Result, error) {
	if s.Validate() != nil {
		return step.Superseded(), nil
	}
	if s.State.Installation == "" {
		system, err := resource.Get[corev1.Namespace](ctx, s.Cache, resource.Key{Name: "kube-system"})
		if system == nil {
			return step.Result{}, cmp.Or(err, errors.New("there is no Namespace kube-system, whose UID tells this cluster's marks from another's"))
		}
		s.State.Installation = resource.Digest(string(system.UID))
	}
	domain, err := s.Domain(), error(nil)
	if domain == "" {
		domain, err = s.HeldDomain(ctx, s.Client)
	}
	switch {
	case err != nil:
	case domain != "":
		err = s.take(ctx, domain)
	default:
		err = s.choose(ctx)
	}
	if err != nil {
		return step.Result{}, err
	}
	return step.Done("The domain is %s.", clusterdns.Plain(s.State.Domain)), s.save(ctx)
}

// choose takes the default domain that a predecessor has left, or else one in the first zone that has room.
func (s *scope) choose(ctx context.Context) error {
	for _, zone := range s.Parent.Spec.Zones[1:] {
		domain := s.Candidate(zone, 0)
		_, name, _ := strings.Cut(domain, ".")
		parent, err := s.readParent(ctx, name, domain)
		if s.Marked(domain, parent.have) {
			return s.take(ctx, domain)
		} else if err != nil && reasonOf(err) != v1alpha1.ReasonParentZoneNotFound {
			return err
		}
	}
	for _, zone := range s.Parent.Spec.Zones {
		err := s.take(ctx, s.Candidate(zone, 0))
		for n := 1; n < candidates && (reasonOf(err) == v1alpha1.ReasonDomainInUse || reasonOf(err) == v1alpha1.ReasonNameTaken); n++ {
			err = s.take(ctx, s.Candidate(zone, n))
		}
		if reasonOf(err) != v1alpha1.ReasonParentZonesFull {
			return err
		}
	}
	return s.Full()
}

// take claims a domain whose names in the parent's zone are free, or ours already.
func (s *scope) take(ctx context.Context, domain string) error {
	zone, invalid := s.ZoneOf(domain)
	if invalid != nil {
		return invalid
	}
	claims := s.Claims(string(zone.Name))
	states, err := claims.Check(ctx, s.Client, clusterdns.ClaimOn(domain))
	if err != nil {
		return err
	}
	claim := states[0]
	if claim.Holder != "" {
		return clusterdns.InUse(claim)
	}
	counted := false
	if !claim.Held || s.State.Domain == "" {
		parent, err := s.readParent(ctx, string(zone.Name), domain)
		if err = cmp.Or(err, resource.Join(clusterdns.Hidden(domain, parent.have), s.Owns(domain, parent.have, claim.Held)).Err()); err != nil {
			return err
		}
		// A domain that is in use already keeps its place, whatever has become of the limit.
		counted = zone.MaxClusters != nil && !s.Marked(domain, parent.have)
	}
	if counted && !claim.Held {
		if room, err := s.HasRoom(ctx, s.Client, zone); !room || err != nil {
			return cmp.Or(err, error(s.Full()))
		}
	}
	if counted {
		s.settings.counting.Lock()
		defer s.settings.counting.Unlock()
	}
	if !claim.Held {
		if err := claims.Take(ctx, s.Client, claim); err != nil {
			return err
		}
	}
	// Of those who took a claim at once, the last to count sees all.
	if counted {
		if room, err := s.HasRoom(ctx, s.Client, zone); err != nil {
			return err
		} else if !room {
			return cmp.Or(claims.Release(ctx, s.Client), error(s.Full()))
		}
	}
	s.State.Domain, s.State.ParentZone = domain, string(zone.Name)
	return nil
}

func (s *scope) recordZones(ctx context.Context) (step.Result, error) {
	wanted := s.WantedZones()
	s.State.Record(wanted)
	var ids []string
	for _, zone := range wanted {
		ids = append(ids, clusterdns.Plain(zone.ID)+" ("+string(zone.Role)+")")
	}
	return step.Done("The zones are %s.", resource.Few(ids)), s.save(ctx)
}

func releaseDomain(ctx context.Context, r *run) (step.Result, error) {
	claims := resource.Claims{Namespace: r.Namespaces.Own, Owner: clusterdns.Owner(resource.KeyOf(r.Resource))}
	return step.Done("The domain is not claimed any more."), claims.Release(ctx, r.Client)
}

// reasonOf gives the reason of an error that is a problem, or "".
func reasonOf(err error) string {
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return problem.Reason
	}
	return ""
}
