package bridge

import (
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// writeOverride writes the override for the state's release and, during an upgrade, the one that the NodePool still serves.
func (s *scope) writeOverride(ctx context.Context) (step.Result, error) {
	overrides := []resource.Desired{s.build.Override(s.state.Release)}
	if served := s.state.NodePoolRelease; served.Image != "" {
		overrides = slices.Insert(overrides, 0, s.build.Override(served))
	}
	err := s.ensure(ctx, overrides...)
	return s.done(), err
}
