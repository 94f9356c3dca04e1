package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	csrWorkflow = "CSRApproval"

	passTimeout = 15 * time.Second
	// secondLook gives the DPU cache of the replica that ran a pass time to catch up with the watcher's.
	secondLook = 2 * time.Second
	// Above floodSize held CSRs a pass is costly, so a pause follows it that leaves time for other bridges.
	floodSize  = 500
	floodPause = time.Second
)

// approveCSRs makes a full pass, and another whenever the watcher signals. When idle it has no timer.
func approveCSRs(ctx workflow.Context, ref step.Ref) error {
	changed := workflow.GetSignalChannel(ctx, engine.SignalChanged)
	news := func() bool { return changed.Len() > 0 }
	for failures, first := 0, true; ; first = false {
		signalled := engine.Drain(changed) || first
		if engine.DueForRenewal(ctx) {
			// The next run begins with a full pass, which answers the signals just drained.
			return workflow.NewContinueAsNewError(ctx, csrWorkflow, ref)
		}
		var pass activities.Pass
		err := workflow.ExecuteActivity(engine.WithActivity(ctx, "Judge and approve the pending CSRs", passTimeout), activities.ApproveCSRs, ref).Get(ctx, &pass)
		if pass.Gone {
			return nil
		}
		if err != nil || pass.Trouble != "" && !pass.More {
			err = engine.Await(ctx, "Back off: "+pass.Trouble, engine.Backoff(failures), news)
			failures++
		} else {
			err = afterPass(ctx, pass, signalled, news)
			failures = 0
		}
		if err != nil {
			return err
		}
	}
}

func afterPass(ctx workflow.Context, pass activities.Pass, signalled bool, news func() bool) error {
	if pass.More {
		return nil
	}
	if pass.Held > floodSize {
		if err := engine.Sleep(ctx, "Pause: many CSRs are held", floodPause); err != nil {
			return err
		}
	}
	if pass.Held > 0 && signalled {
		return engine.Await(ctx, "Look once more at the held CSRs", secondLook, news)
	}
	return engine.Await(ctx, "Watching for CSRs", 0, news)
}
