package bridge

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// takeClaims takes claims that were found free, in order. The DPUCluster's owner, who may not see the bridge's namespace, gets an event.
func (s *scope) takeClaims(ctx context.Context, claims ...resource.ClaimState) error {
	for _, claim := range claims {
		if err := s.claims().Take(ctx, s.Client, claim); err != nil {
			return err
		}
		if claim.Held || claim.Claim != bridge.DPUClusterClaim(s.bridge) {
			continue
		}
		// Only the event depends on it.
		if cluster, _ := resource.Get[dpf.DPUCluster](ctx, s.Cache, bridge.DPUClusterKey(s.bridge)); cluster != nil {
			s.Events.Eventf(cluster, corev1.EventTypeNormal, "Claimed", "%s has claimed this DPUCluster, and provides its control plane.", resource.Describe(s.bridge))
		}
	}
	return nil
}
