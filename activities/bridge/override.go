package activities

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
)

// writeOverride writes the override for the record's release and, during an upgrade, the one that the NodePool still serves.
func (t *task) writeOverride(ctx context.Context) (step.Result, error) {
	if served := t.record.NodePoolRelease; served.Image != "" {
		if err := t.ensure(ctx, t.build.Override(served)); err != nil {
			return step.Result{}, err
		}
	}
	err := t.ensure(ctx, t.build.Override(t.record.Release))
	return t.done(), err
}
