package host

import (
	"cmp"
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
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
		claims = append(claims, host.SystemClaim(bmc.Address, s.State.System), host.UUIDClaim(s.State.UUID))
	}
	// The spec may have named another BMC before.
	_, err = s.writer().Delete(ctx, slices.DeleteFunc(held, func(lease client.Object) bool {
		return lease.GetLabels()[labelSlotIn] != "" || slices.ContainsFunc(claims, func(one resource.Claim) bool { return one.LeaseName() == lease.GetName() })
	})...)
	return step.Done("No other host has these DPUs or this BMC, and the DPUCluster has room."), err
}

// claimSystem makes sure that no other host has the system that a BMC has reported, under any name.
func (s *scope) claimSystem(ctx context.Context, address string, system *redfish.System) error {
	claims := []resource.Claim{host.SystemClaim(address, system.ID)}
	if system.UUID != "" {
		claims = append(claims, host.UUIDClaim(system.UUID))
	}
	free, err := s.checkClaims(ctx, claims...)
	if err == nil {
		err = s.Claims().Take(ctx, s.Client, free...)
	}
	if err == nil && s.State.UUID != "" && s.State.UUID != host.NoUUID && s.State.UUID != system.UUID {
		var former []resource.ClaimState
		if former, err = s.Claims().Check(ctx, s.Client, host.UUIDClaim(s.State.UUID)); err == nil {
			_, err = s.writer().Delete(ctx, former[0].Lease)
		}
	}
	if err != nil {
		return err
	}
	return s.save(ctx, func(state *host.State) { state.System, state.UUID = system.ID, cmp.Or(system.UUID, host.NoUUID) })
}
