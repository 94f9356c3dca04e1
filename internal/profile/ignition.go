package profile

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// loadIgnition finds where the ignition is served, and gives its version. That follows an upgrade,
// a rotated Secret and a moved VIP, but not the token, which HyperShift replaces every few hours.
func (s *Snapshot) loadIgnition(ctx context.Context, reader client.Reader) (version string) {
	// A bridge whose state cannot be read says so itself. Until it is Ready, its ignition may be about to change.
	state, _ := bridge.ReadState(s.bridge)
	if state == nil || !bridge.Settled(s.bridge) {
		s.NoIgnition = resource.Transient(v1alpha1.ReasonBridgeNotReady,
			"Waiting for %s to be Ready; its Ready condition says what it needs.", resource.Describe(s.bridge))
		return ""
	}
	var hash string
	if s.Ignition, hash, s.NoIgnition = state.IgnitionOrigin(s.bridge).Locate(ctx, reader, &s.objects); s.NoIgnition != nil {
		return ""
	}
	return resource.Digest(hash, s.Ignition.Image, s.bridge.Status.Endpoint)
}
