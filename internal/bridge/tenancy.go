package bridge

import (
	"cmp"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/tenancy"
)

// tenancyInputs say what the bridge may claim.
type tenancyInputs struct {
	strict bool
	vips   tenancy.Addresses
}

func (l loading) loadTenancy(desired *State) {
	l.tenancy.strict = l.StrictTenancy
	if !l.bridge.Spec.ExposeThroughLoadBalancer {
		return
	}
	// Only a new claim depends on the answer. For one that stands, it changes no more than status.
	reader := l.Lists
	if l.state == nil || l.state.VIP != desired.VIP {
		reader = l.Reader
	}
	l.objects.Load(l.ctx, reader, namespaceRef(l.bridge.Namespace))
	l.tenancy.vips = tenancy.Addresses{
		Bound: tenancy.BoundOn(l.namespace(l.bridge.Namespace), v1alpha1.AnnotationAllowedVIPs), Namespace: l.bridge.Namespace, Strict: l.StrictTenancy,
	}
}

// checkTenancy refuses what the spec would newly claim out of bounds, and only reports what the cluster has already.
func (p *planner) checkTenancy() {
	var refused []*resource.Problem
	for _, claim := range ClaimsOf(p.bridge, p.desired.VIP, cmp.Or(p.state, p.desired).VIP) {
		switch problem := p.notAllowed(claim); {
		case problem == nil:
		case p.uses(claim):
			problem.Message += " The cluster has it already, and keeps it."
			p.report(problem)
		case claim.Kind != claimVIP || claim.Key == p.desired.VIP || p.cluster != nil:
			refused = append(refused, problem)
		}
	}
	// Whose the thing is matters less than that the bridge could never have it.
	p.out.Problems = append(refused, p.out.Problems...)
}

// trespasses says that a repair would take something out of bounds. The state is no proof of a claim: tenants can write it.
func (s *Snapshot) trespasses(state *State) bool {
	return slices.ContainsFunc(ClaimsOf(s.bridge, state.VIP), func(claim resource.Claim) bool { return s.notAllowed(claim) != nil && !s.uses(claim) })
}

func (s *Snapshot) notAllowed(claim resource.Claim) *resource.Problem {
	switch {
	case claim.Kind == claimVIP:
		return s.tenancy.vips.Check("The VIP", claim.Key).On(v1alpha1.ConditionMetalLBConfigured)
	case claim.Kind == claimDPUCluster && s.dpuCluster != nil:
		return tenancy.CheckDPUCluster(s.dpuCluster, s.bridge.Namespace, s.tenancy.strict).On(v1alpha1.ConditionDPUClusterValid)
	}
	return nil
}

// uses says that the bridge's cluster has what a claim is for. A backup brings back no Leases, so the objects count too.
func (s *Snapshot) uses(claim resource.Claim) bool {
	switch {
	case s.cluster == nil:
		return false
	case s.me.Inherits(s.claim(claim).Lease):
		return true
	case claim.Kind == claimVIP:
		pool := s.pool(cmp.Or(s.state, s.inherited, &State{Pool: Name(s.bridge)}).Pool)
		return s.me.Inherits(pool) && metallb.Only(pool) == claim.Key
	}
	return s.me.Inherits(s.injectedSecret())
}
