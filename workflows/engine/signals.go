package engine

import (
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Signals from the watcher. Like all signals they are only hints, and their payload is never read.
const (
	// SignalChanged says that something the workflow reads may have changed.
	SignalChanged = "changed"
	// SignalChildLost says that the child is not running, whatever the parent believes.
	SignalChildLost = "child-lost"
)

// maxSummary is Temporal's limit on a timer's summary.
const maxSummary = 200

type signals struct {
	changed, childLost, retry, abort workflow.ReceiveChannel
}

func listen(ctx workflow.Context) signals {
	return signals{
		changed:   workflow.GetSignalChannel(ctx, SignalChanged),
		childLost: workflow.GetSignalChannel(ctx, SignalChildLost),
		retry:     workflow.GetSignalChannel(ctx, v1alpha1.SignalRetry),
		abort:     workflow.GetSignalChannel(ctx, v1alpha1.SignalAbort),
	}
}

// Drain empties a signal channel, and says whether it held any.
func Drain(channel workflow.ReceiveChannel) (any bool) {
	for channel.ReceiveAsync(nil) {
		any = true
	}
	return any
}

// drainSignals takes in the signals just before an activity reads the live state, and gives the open requests.
func (e *engine) drainSignals() step.Requests {
	Drain(e.signals.changed)
	if Drain(e.signals.retry) {
		e.Requests = step.Requests{Retry: true}
	}
	if Drain(e.signals.abort) {
		e.Requests.Abort = true
	}
	return e.Requests
}

// wait is the one place where a workflow waits for a change: a signal, or else a slow timer.
func (e *engine) wait(ctx workflow.Context, why string, limit time.Duration) error {
	if err := e.continueAsNewIfDue(ctx); err != nil {
		return err
	}
	return Await(ctx, why, limit, func() bool {
		return e.signals.changed.Len()+e.signals.retry.Len()+e.signals.abort.Len() > 0 || ShouldContinueAsNew(ctx)
	})
}

// Await blocks until woken is true or the limit has passed. A zero limit sets no timer.
// It fails only when the workflow is cancelled.
func Await(ctx workflow.Context, why string, limit time.Duration, woken func() bool) error {
	if ctx.Err() != nil || woken() {
		return ctx.Err()
	}
	workflow.SetCurrentDetails(ctx, why)
	if limit == 0 {
		return workflow.Await(ctx, woken)
	}
	// AwaitWithTimeout would leave its timer running, to wake the workflow for nothing.
	timerCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	timer := workflow.NewTimerWithOptions(timerCtx, limit, workflow.TimerOptions{Summary: shorten(why)})
	return workflow.Await(ctx, func() bool { return timer.IsReady() || woken() })
}

// Sleep pauses, whatever signals arrive.
func Sleep(ctx workflow.Context, why string, pause time.Duration) error {
	return Await(ctx, why, pause, func() bool { return false })
}

func shorten(text string) string {
	if len(text) <= maxSummary {
		return text
	}
	return strings.ToValidUTF8(text[:maxSummary-3], "") + "..."
}
