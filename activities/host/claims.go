package host

import (
	"cmp"
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// checkClaims gives a problem if any of the claims is another's.
func (s *scope) checkClaims(ctx context.Context, claims ...resource.Claim) ([]resource.ClaimState, error) {
	states, err := s.Claims().Check(ctx, s.Client, claims...)
	var problems []*resource.Problem
	for _, state := range states {
		if state.Holder != "" {
			problems = append(problems, host.InUse(state.Claim, state.Holder))
		}
	}
	return states, cmp.Or(err, resource.Join(problems...).Err())
}

func (s *scope) claimHardware(ctx context.Context) (step.Result, error) {
	if s.Profile == nil || s.Profile.Status.Published == nil {
		return step.Superseded(), nil
	}
	claims := s.HardwareClaims()
	held, err := s.Owner.Owned(ctx, s.Client, &coordinationv1.Lease{}, s.Namespaces.Own)
	if err != nil {
		return step.Result{}, err
	}
	// A host that cannot have it all takes nothing: giving a claim back would wake the others that wait, and they this one.
	free, err := s.checkClaims(ctx, claims...)
	if err == nil {
		err = s.takeSlots(ctx, s.Profile.Status.Published, held)
	}
	if err == nil {
		err = s.Claims().Take(ctx, s.Client, free...)
	}
	if reasonOf(err) != "" && s.Node == nil {
		// A loser gives back what it took. A host that is running keeps what it has.
		err = cmp.Or(s.Claims().Release(ctx, s.Client), err)
	}
	if err != nil {
		return s.unregistered(err)
	}

	if bmc := s.Host.Spec.BMC; bmc != nil {
		claims = append(claims, host.SystemClaim(bmc.Address, s.State.System))
	}
	// The spec may have named another BMC before.
	_, err = s.writer().Delete(ctx, slices.DeleteFunc(held, func(lease client.Object) bool {
		return lease.GetLabels()[labelSlotIn] != "" || slices.ContainsFunc(claims, func(one resource.Claim) bool { return one.LeaseName() == lease.GetName() })
	})...)
	return step.Done("No other host has these DPUs or this BMC, and the DPUCluster has room."), err
}
