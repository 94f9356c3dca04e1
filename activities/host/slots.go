package host

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// labelSlotIn, on a slot's Lease, identifies the DPUCluster.
const labelSlotIn = "dpfhcp.io/seat-in"

// capacity is a DPUCluster as a row of slots.
type capacity struct {
	cluster resource.Key
	size    int
}

func (c capacity) id() string { return resource.Digest(c.cluster.String()) }

// takeSlots claims, for each DPU, one of the maxNodes slots of the DPUCluster.
// The API server thus keeps the count, and no host has to read all the others.
func (s *scope) takeSlots(ctx context.Context, published *v1alpha1.PublishedProfile, held []client.Object) error {
	in := capacity{resource.Key{Namespace: published.DPUCluster.Namespace, Name: published.DPUCluster.Name}, int(published.MaxNodes)}
	claims := s.Claims()
	claims.Labels[labelSlotIn] = in.id()
	missing := len(s.Host.Spec.DPUs)
	for _, lease := range held {
		if lease.GetLabels()[labelSlotIn] == in.id() {
			missing--
		}
	}
	for missing > 0 {
		offered, err := s.slots.offer(in, missing, func() ([]*metav1.PartialObjectMetadata, error) { return s.takenSlots(ctx, in) })
		if err != nil {
			return err
		}
		if len(offered) == 0 {
			if freed, err := s.freeAbandonedSlots(ctx, in); err != nil {
				return err
			} else if freed {
				continue
			}
			return resource.Blocked(v1alpha1.ReasonDPUClusterFull,
				"%s takes %d DPUs, and other hosts leave no room for the %d of this one; raise its maxNodes, or delete a host.",
				resource.Name[dpf.DPUCluster](in.cluster), in.size, len(s.Host.Spec.DPUs))
		}
		for _, slot := range offered {
			if err := claims.Take(ctx, s.Client, resource.ClaimState{Claim: slot}); err == nil {
				missing--
			} else if !resource.IsRace(err) {
				return err
			}
		}
	}
	return nil
}

func (s *scope) takenSlots(ctx context.Context, in capacity) ([]*metav1.PartialObjectMetadata, error) {
	leases, err := resource.ListMetadata(ctx, s.Client, &coordinationv1.Lease{}, client.InNamespace(s.Namespaces.Own), client.MatchingLabels{labelSlotIn: in.id()})
	return slices.DeleteFunc(leases, func(lease *metav1.PartialObjectMetadata) bool { return !host.IsClaim(lease) }), err
}

// freeAbandonedSlots gives back those of hosts that were removed by force, once their DPUs have left DPF too.
func (s *scope) freeAbandonedSlots(ctx context.Context, in capacity) (freed bool, err error) {
	// Slots are listed first, so that each one's host is in the second list unless it is gone.
	leases, err := s.takenSlots(ctx, in)
	if err != nil {
		return false, err
	}
	hosts, err := resource.ListMetadata(ctx, s.Client, &v1alpha1.DPUHost{}, client.InNamespace(s.Host.Namespace))
	if err != nil {
		return false, err
	}
	for _, lease := range leases {
		key, made := host.Noun.OwnerOf(lease)
		if !made || key.Namespace != s.Host.Namespace || resource.Terminating(lease) ||
			slices.ContainsFunc(hosts, func(one *metav1.PartialObjectMetadata) bool { return one.Name == key.Name }) {
			continue
		}
		node, err := resource.Get[dpf.DPUNode](ctx, s.Client, resource.Key{Namespace: s.Namespaces.DPF, Name: host.NodeName(key)})
		if err == nil && node == nil {
			err, freed = resource.Delete(ctx, s.Client, lease), true
		}
		if err != nil {
			return false, err
		}
	}
	return freed, nil
}

// slots remembers which slots were free when last listed. It is only a hint: creating the Lease decides.
type slots struct {
	lock sync.Mutex
	free map[capacity][]resource.Claim
}

// offer gives count slots that are probably free, or none if the cluster does not have so many.
func (s *slots) offer(in capacity, count int, listTaken func() ([]*metav1.PartialObjectMetadata, error)) ([]resource.Claim, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	free := s.free[in]
	if len(free) < count {
		leases, err := listTaken()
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
			// Slots beyond a maxNodes that was lowered are still taken.
			if slot := (resource.Claim{Kind: host.ClaimSlot, Key: in.cluster.String() + "#" + strconv.Itoa(number)}); !taken[slot.LeaseName()] && len(free)+len(taken) < in.size {
				free = append(free, slot)
			}
		}
	}
	if s.free == nil {
		s.free = map[capacity][]resource.Claim{}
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
