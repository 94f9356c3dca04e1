package host

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// labelPlaceOf, on a place's Lease, identifies the profile.
const labelPlaceOf = "dpfhcp.io/install-of"

// admit comes before every disruption. It gives a problem until a person, if one must, and the profile's limit allow it.
func (s *scope) admit(ctx context.Context, purpose string) (step.Result, error) {
	switch {
	case !s.Permitted():
		asked := s.askPermission(purpose)
		return asked, resource.Blocked(asked.Reason, "%s", asked.Message)
	case s.NeedsPlace():
		// The watcher tells of a place that comes free. This is for one that did so before status said that the host waits.
		return step.Result{}.After(min(max(time.Since(s.Began()), 2*time.Second), 10*time.Minute)), s.takePlace(ctx)
	}
	return step.Result{}, nil
}

// takePlace has every host try the lowest free place, so that of those who saw the same, the API server admits one.
func (s *scope) takePlace(ctx context.Context) error {
	claims, profile := s.Claims(), host.ProfileKey(s.Host)
	claims.Labels[labelPlaceOf] = resource.Digest(profile.String())
	for {
		leases, holders, err := s.takenPlaces(ctx, claims.Labels[labelPlaceOf])
		if err != nil || slices.ContainsFunc(leases, s.Owner.Owns) {
			return err
		}
		// Places beyond a limit that was lowered are still taken.
		if len(leases) >= s.MaxInstalling() {
			slices.Sort(holders)
			return resource.Transient(v1alpha1.ReasonQueued, "Waiting for a turn to install: rollout.maxInstalling of %s is %d, and is taken up by %s.",
				resource.Name[v1alpha1.DPUProfile](profile), s.MaxInstalling(), resource.Few(holders))
		}
		number := 0
		for slices.ContainsFunc(leases, func(lease client.Object) bool { return lease.GetName() == s.Place(number).LeaseName() }) {
			number++
		}
		free, err := claims.Check(ctx, s.Client, s.Place(number))
		switch {
		case err != nil:
			return err
		case free[0].Holder != "" && (!host.IsClaim(free[0].Lease) || free[0].Lease.Labels[labelPlaceOf] != claims.Labels[labelPlaceOf]):
			// No list would ever show it.
			return host.NameTaken(free[0].Lease)
		case free[0].Holder == "":
			if err := claims.Take(ctx, s.Client, free...); !resource.IsRace(err) {
				return err
			}
		}
	}
}

// takenPlaces leaves out, and gives back, those of hosts that were removed by force.
func (s *scope) takenPlaces(ctx context.Context, profile string) (taken []client.Object, holders []string, _ error) {
	leases, err := resource.ListMetadata(ctx, s.Client, &coordinationv1.Lease{}, client.InNamespace(s.Namespaces.Own), client.MatchingLabels{labelPlaceOf: profile})
	if err != nil {
		return nil, nil, err
	}
	for _, lease := range leases {
		if host.ClaimKind(lease) != host.ClaimInstall {
			continue
		}
		key, made := host.Noun.OwnerOf(lease)
		holder, err := resource.Get[v1alpha1.DPUHost](ctx, s.Cache, key)
		if holder == nil {
			holder, err = resource.Get[v1alpha1.DPUHost](ctx, s.Client, key)
		}
		switch {
		case err != nil:
		case holder != nil:
			taken, holders = append(taken, lease), append(holders, resource.Describe(holder))
		case !made || resource.Terminating(lease):
			taken, holders = append(taken, lease), append(holders, resource.Describe(lease))
		default:
			err = resource.Delete(ctx, s.Client, lease)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return taken, holders, nil
}

func (s *scope) releasePlace(ctx context.Context) error {
	return s.releaseWhere(ctx, func(lease client.Object) bool { return host.ClaimKind(lease) == host.ClaimInstall })
}
