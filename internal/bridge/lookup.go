package bridge

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// LookUp is a question for a registry.
type LookUp struct{}

func (p *planner) planLookUp() {}

// Preview is Plan for a dry run.
func (l Loader) Preview(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (*Plan, error) {
	return l.Plan(ctx, bridge)
}
