package host

import (
	"cmp"
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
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
	claims := s.WantedClaims()
	held, err := s.Owner.Owned(ctx, s.Client, &coordinationv1.Lease{}, s.Namespaces.Own)
	if err != nil {
		return step.Result{}, err
	}
	// A host that cannot have it all takes nothing: giving a claim back would wake the others that wait, and they this one.
	free, err := s.checkClaims(ctx, claims...)
	if err == nil {
		err = s.CheckAddresses(ctx, s.Cache, s.Client)
	}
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

	if slices.ContainsFunc(held, s.unused) {
		err = s.releaseUnused(ctx)
	}
	return step.Done("No other host has these DPUs or this BMC, and the DPUCluster has room."), err
}

// unused says that a claim is on hardware that the spec named before.
func (s *scope) unused(lease client.Object) bool {
	kind := host.ClaimKind(lease)
	return kind != host.ClaimSlot && kind != host.ClaimInstall && !host.Among(lease, s.KeptClaims())
}

func (s *scope) releaseUnused(ctx context.Context) error { return s.releaseWhere(ctx, s.unused) }

func (s *scope) releaseWhere(ctx context.Context, match func(client.Object) bool) error {
	held, err := s.Owner.Owned(ctx, s.Client, &coordinationv1.Lease{}, s.Namespaces.Own)
	if err == nil {
		_, err = s.writer().Delete(ctx, slices.DeleteFunc(held, func(lease client.Object) bool { return !match(lease) })...)
	}
	return err
}

// claimSystem makes sure that no other host has the system that a BMC has reported, under any name.
func (s *scope) claimSystem(ctx context.Context, address string, system *redfish.System) error {
	claims := []resource.Claim{host.SystemClaim(address, system.ID)}
	if system.UUID != "" {
		claims = append(claims, host.UUIDClaim(system.UUID))
	}
	free, err := s.checkClaims(ctx, claims...)
	uuid, former := cmp.Or(system.UUID, host.NoUUID), s.State.UUID
	if err == nil && system.UUID != "" && uuid != former && s.Call.Operation == v1alpha1.OperationRegister {
		err = s.checkEarlierHosts(ctx, system)
	}
	if err == nil {
		err = s.Claims().Take(ctx, s.Client, free...)
	}
	if err == nil {
		err = s.save(ctx, func(state *host.State) { state.System, state.UUID = system.ID, uuid })
	}
	if err == nil && former != "" && former != uuid {
		err = s.releaseUnused(ctx)
	}
	return err
}
