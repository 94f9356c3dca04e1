package host

import (
	"context"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/tenancy"
)

// LoadBounds reads which BMCs the host's namespace may use. It is apart from Load, because a cache will do for all but a new claim.
func (s *Snapshot) LoadBounds(ctx context.Context, reader client.Reader, strict bool) error {
	namespace, err := resource.Get[corev1.Namespace](ctx, reader, resource.Key{Name: s.Host.Namespace})
	s.bmcs = tenancy.Addresses{Bound: tenancy.BoundOn(namespace, v1alpha1.AnnotationAllowedBMCNetworks), Namespace: s.Host.Namespace, Strict: strict}
	return err
}

// notAllowed tells of the BMCs that are out of bounds, but for those of some claims.
func (s *Snapshot) notAllowed(except ...resource.Claim) *resource.Problem {
	var problems []*resource.Problem
	if bmc := s.Host.Spec.BMC; bmc != nil && !slices.Contains(except, SystemClaim(bmc.Address, bmc.SystemID)) {
		name, _, _ := net.SplitHostPort(endpoint(bmc.Address)) // The schema has seen to its form.
		problems = append(problems, s.bmcs.Check("The BMC", name))
	}
	for _, dpu := range s.Host.Spec.DPUs {
		if !slices.Contains(except, addressClaim(dpu.BMCAddress)) {
			problems = append(problems, s.bmcs.Check("The DPU BMC", dpu.BMCAddress))
		}
	}
	return resource.Join(problems...)
}

// keptOutOfBounds gives the claims that a running host has, if the bounds have since shut any out. It keeps them, through other edits too.
func (s *Snapshot) keptOutOfBounds(ctx context.Context, reader client.Reader) (kept []resource.Claim, err error) {
	if !s.Owner.Owns(s.Node) || s.notAllowed() == nil {
		return nil, nil
	}
	claims, err := s.Claims().Check(ctx, reader, s.WantedClaims()...)
	for _, claim := range claims {
		if claim.Held {
			kept = append(kept, claim.Claim)
		}
	}
	return kept, err
}

// OutOfBounds is what a registered host reports of its BMCs. It holds nothing.
func (s *Snapshot) OutOfBounds() *resource.Problem {
	problem := s.notAllowed()
	if problem != nil {
		problem.Message += " The host is registered already, and stays so."
	}
	return problem
}
