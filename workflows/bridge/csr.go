package bridge

import (
	"time"

	"go.temporal.io/sdk/workflow"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/bridge"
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
	woken := func() bool { return changed.Len() > 0 }
	for failures, first := 0, true; ; first = false {
		signalled := engine.Drain(changed) || first
		if engine.ShouldContinueAsNew(ctx) {
			// The next run begins with a full pass, which answers the signals just drained.
			return workflow.NewContinueAsNewError(ctx, csrWorkflow, ref)
		}
		var pass activities.Pass
		err := workflow.ExecuteActivity(engine.WithActivity(ctx, "Judge and approve the pending CSRs", passTimeout), activities.ApproveCSRs, ref).Get(ctx, &pass)
		if pass.Gone {
			return nil
		}
		if err != nil || pass.Problem != "" && !pass.More {
			err = engine.Await(ctx, "Back off: "+pass.Problem, engine.Backoff(failures), woken)
			failures++
		} else {
			err = afterPass(ctx, pass, signalled, woken)
			failures = 0
		}
		if err != nil {
			return err
		}
	}
}

func afterPass(ctx workflow.Context, pass activities.Pass, signalled bool, woken func() bool) error {
	if pass.More {
		return nil
	}
	if pass.Held > floodSize {
		if err := engine.Sleep(ctx, "Pause: many CSRs are held", floodPause); err != nil {
			return err
		}
	}
	if pass.Held > 0 && signalled {
		return engine.Await(ctx, "Look once more at the held CSRs", secondLook, woken)
	}
	return engine.Await(ctx, "Watching for CSRs", 0, woken)
}
