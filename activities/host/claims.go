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

// claimSystem makes sure that a BMC has reported the same system as before, and that no other host has it, under any name.
func (s *scope) claimSystem(ctx context.Context, system *redfish.System) error {
	bmc, former, found := *s.Host.Spec.BMC, s.State.UUID, s.State
	same := found.Identify(bmc, system.ID, system.UUID)
	note := func(state *host.State) { state.Identify(bmc, system.ID, system.UUID) }
	if !same {
		return cmp.Or(s.save(ctx, note), error(resource.Blocked(v1alpha1.ReasonBMCUnsuitable,
			"BMC %s now reports the server with UUID %s, and this host's has %s, so its power is left alone. Correct the address, or its DNS or DHCP entry. "+
				"Retry this host only if its mainboard was replaced: that accepts the new UUID.", bmc.Address, system.UUID, former)))
	}

	claims := []resource.Claim{host.SystemClaim(bmc.Address, system.ID)}
	if system.UUID != "" {
		claims = append(claims, host.UUIDClaim(system.UUID))
	}
	free, err := s.checkClaims(ctx, claims...)
	if err == nil && system.UUID != "" && found.UUID != former && s.Call.Operation == v1alpha1.OperationRegister {
		err = s.checkEarlierHosts(ctx, system)
	}
	if err == nil {
		err = s.Claims().Take(ctx, s.Client, free...)
	}
	if err == nil {
		err = s.save(ctx, note)
	}
	if err == nil && former != "" && former != found.UUID {
		err = s.releaseUnused(ctx)
	}
	return err
}
