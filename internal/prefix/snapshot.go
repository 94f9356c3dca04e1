package prefix

import (
	"context"
	"net/netip"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Snapshot is a DynamicPrefix and its surroundings at one moment.
type Snapshot struct {
	Prefix *prefixv1.DynamicPrefix
	State  State
	Now    time.Time
	// Lease is nil if no agent has ever held the prefix.
	Lease *coordinationv1.Lease
	// Followers are the bridges that take their VIP from it, or have yet to leave one that they took.
	Followers []*v1alpha1.DPFHCPBridge

	pools pools.Inventory
}

// Load reads all that a plan needs.
func Load(ctx context.Context, reader client.Reader, namespaces resource.Namespaces, object *prefixv1.DynamicPrefix) (_ *Snapshot, err error) {
	s := &Snapshot{Prefix: object, Now: time.Now()}
	if s.State, err = resource.ReadState[State](object); err != nil {
		return nil, err
	}
	if s.Lease, err = resource.Get[coordinationv1.Lease](ctx, reader, LeaseKey(namespaces.Own, object)); err != nil {
		return nil, err
	}
	s.pools = pools.Load(ctx, reader, namespaces)
	bridges, err := resource.List[v1alpha1.DPFHCPBridge](ctx, reader)
	s.Followers = slices.DeleteFunc(bridges, func(b *v1alpha1.DPFHCPBridge) bool { return !s.followedBy(b) })
	return s, err
}

func (s *Snapshot) followedBy(b *v1alpha1.DPFHCPBridge) bool {
	if bridge.PrefixKey(b).Name == s.Prefix.Name {
		// A new bridge takes no address from a prefix that is being deleted.
		return !resource.Terminating(s.Prefix) || resource.Applied.Text(b) != ""
	}
	state, _ := bridge.ReadState(b) // The bridge reports one that cannot be read.
	if state == nil {
		return false
	}
	leaving, _ := netip.ParseAddr(state.LastGoodVIP)
	return state.VIPPrefix == s.Prefix.Name || s.State.Current.Prefix.Contains(leaving)
}

// Behind gives the followers whose API is, or is still moving from, within a former prefix.
func (s *Snapshot) Behind(former netip.Prefix) []*v1alpha1.DPFHCPBridge {
	return slices.DeleteFunc(slices.Clone(s.Followers), func(follower *v1alpha1.DPFHCPBridge) bool {
		return !slices.ContainsFunc(bridge.VIPs(follower), func(vip netip.Addr) bool {
			return former.Contains(vip) && !s.State.Current.Prefix.Contains(vip)
		})
	})
}
