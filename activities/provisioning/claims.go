package provisioning

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// labelSeatIn, on a seat's Lease, identifies the DPUCluster.
const labelSeatIn = "dpfhcp.io/seat-in"

// check tells of the claims that are another's. If there is none, take takes them all.
func (r *hostRun) check(ctx context.Context, claims ...claim.Claim) (take func() error, fault *provisioning.Fault, err error) {
	holder, states := r.Holder(r.options.Client), make([]claim.State, len(claims))
	var faults []*provisioning.Fault
	for i, wanted := range claims {
		if states[i], err = r.ledger.Check(ctx, holder, wanted); err != nil {
			return nil, nil, err
		}
		if states[i].Rival != "" {
			faults = append(faults, host.InUse(wanted, states[i].Rival))
		}
	}
	return func() error {
		for i, wanted := range claims {
			if err := r.ledger.Take(ctx, holder, wanted, states[i]); err != nil {
				return err
			}
		}
		return nil
	}, provisioning.Join(faults...), nil
}

func (r *hostRun) giveBack(ctx context.Context) error {
	return r.ledger.Release(ctx, r.Owner.Selector(), r.Owner.Owns)
}

func (r *hostRun) claimHardware(ctx context.Context) (step.Result, error) {
	if r.Profile == nil || r.Profile.Status.Published == nil {
		return step.Superseded(), nil
	}
	claims := r.Claims()
	held, err := r.options.Client.List(ctx, kube.Lease, r.ledger.Namespace, r.Owner.Selector())
	if err != nil {
		return step.Result{}, err
	}
	// A host that cannot have it all takes nothing: giving a claim back would wake the others that wait, and they this one.
	take, fault, err := r.check(ctx, claims...)
	if fault == nil && err == nil {
		fault, err = r.takeSeats(ctx, r.Profile.Status.Published, held)
	}
	if fault == nil && err == nil {
		err = take()
	}
	if fault != nil && r.Node.Live == nil {
		// A loser gives back what it took. A host that is running keeps what it has.
		err = r.giveBack(ctx)
	}
	if fault != nil || err != nil {
		return r.unregistered(fault, err)
	}

	if bmc := r.Host.Spec.BMC; bmc != nil {
		claims = append(claims, host.SystemClaim(bmc.Address, r.Record.System))
	}
	for _, lease := range held {
		wanted := slices.ContainsFunc(claims, func(one claim.Claim) bool { return one.LeaseName() == lease.GetName() })
		if !wanted && lease.GetLabels()[labelSeatIn] == "" {
			// The spec used to name another BMC.
			if err := r.options.Client.Delete(ctx, kube.Lease, lease); err != nil {
				return step.Result{}, err
			}
		}
	}
	return step.Done("No other host has these DPUs or this BMC, and the DPUCluster has room."), nil
}

// takeSeats claims, for each DPU, one of the maxNodes seats of the DPUCluster.
// The API server thus keeps the count, and no host has to read all the others.
func (r *hostRun) takeSeats(ctx context.Context, published *v1alpha1.PublishedProfile, held []*kube.Object) (*provisioning.Fault, error) {
	hall := hall{kube.Key{Namespace: published.DPUCluster.Namespace, Name: published.DPUCluster.Name}, int(published.MaxNodes)}
	holder := r.Holder(r.options.Client)
	holder.Labels[labelSeatIn] = hall.id()
	missing := len(r.Host.Spec.DPUs)
	for _, lease := range held {
		if lease.GetLabels()[labelSeatIn] == hall.id() {
			missing--
		}
	}
	for missing > 0 {
		offered, err := r.seats.offer(ctx, r.ledger, hall, missing)
		if err != nil {
			return nil, err
		}
		if len(offered) == 0 {
			if freed, err := r.freeAbandonedSeats(ctx, hall); err != nil {
				return nil, err
			} else if freed {
				continue
			}
			return provisioning.Blocked(v1alpha1.ReasonDPUClusterFull,
				"%s takes %d DPUs, and other hosts leave no room for the %d of this one; raise its maxNodes, or delete a host.",
				kube.DPUCluster.Describe(hall.cluster), hall.size, len(r.Host.Spec.DPUs)), nil
		}
		for _, seat := range offered {
			if err := r.ledger.Take(ctx, holder, seat, claim.State{}); err == nil {
				missing--
			} else if !kube.IsRace(err) {
				return nil, err
			}
		}
	}
	return nil, nil
}

// freeAbandonedSeats gives back those of hosts that were removed by force, once their DPUs have left DPF too.
func (r *hostRun) freeAbandonedSeats(ctx context.Context, in hall) (freed bool, err error) {
	client := r.options.Client
	// Seats are listed first, so that each one's host is in the second list unless it is gone.
	leases, err := client.List(ctx, kube.Lease, r.ledger.Namespace, labelSeatIn+"="+in.id())
	if err != nil {
		return false, err
	}
	hosts, err := client.List(ctx, objects.HostKind, r.Host.Namespace, "")
	if err != nil {
		return false, err
	}
	for _, lease := range leases {
		key, made := objects.HostOf(lease.GetLabels())
		if !made || key.Namespace != r.Host.Namespace || slices.ContainsFunc(hosts, func(one *kube.Object) bool { return one.GetName() == key.Name }) {
			continue
		}
		node, err := client.Find(ctx, objects.Node, kube.Key{Namespace: r.options.Namespaces.DPF, Name: objects.NodeName(key)})
		if err == nil && node == nil {
			err, freed = client.Delete(ctx, kube.Lease, lease), true
		}
		if err != nil {
			return false, err
		}
	}
	return freed, nil
}

// hall is a DPUCluster as a row of seats.
type hall struct {
	cluster kube.Key
	size    int
}

func (h hall) id() string { return owner.Digest(h.cluster.String()) }

// seats remembers which seats were free when last listed. It is only a hint: creating the Lease decides.
type seats struct {
	lock sync.Mutex
	free map[hall][]claim.Claim
}

// offer gives count seats that are probably free, or none if the cluster does not have so many.
func (s *seats) offer(ctx context.Context, ledger claim.Ledger, in hall, count int) ([]claim.Claim, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	free := s.free[in]
	if len(free) < count {
		leases, err := ledger.Client.List(ctx, kube.Lease, ledger.Namespace, labelSeatIn+"="+in.id())
		if err != nil {
			return nil, err
		}
		taken := map[string]bool{}
		for _, lease := range leases {
			taken[lease.GetName()] = true
		}
		free = nil
		// Replicas that pick in different orders seldom meet.
		for _, number := range rand.Perm(in.size) {
			// Seats beyond a maxNodes that was lowered are still taken.
			if seat := (claim.Claim{Kind: "seat", Thing: in.cluster.String() + "#" + strconv.Itoa(number)}); !taken[seat.LeaseName()] && len(free)+len(taken) < in.size {
				free = append(free, seat)
			}
		}
	}
	if s.free == nil {
		s.free = map[hall][]claim.Claim{}
	}
	if len(free) < count {
		delete(s.free, in)
		return nil, nil
	}
	if s.free[in] = free[count:]; len(free) == count {
		delete(s.free, in)
	}
	return free[:count], nil
}
