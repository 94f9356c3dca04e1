package engine

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
)

const (
	// attemptTimeout is also how soon Temporal notices a worker that died in a step.
	attemptTimeout = 13 * time.Second
	attemptPause   = 250 * time.Millisecond

	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute

	// Watches end almost every wait. These timers only make up for a change that none of them covers.
	firstRecheck = 30 * time.Second
	maxRecheck   = 30 * time.Minute
	idleRecheck  = time.Hour

	settleMargin = time.Second

	// maxRunAge bounds how long an old release's branches of workflow code must be kept.
	maxRunAge = 7 * 24 * time.Hour

	throttleWindow     = 20 * time.Second
	throttleOperations = 30
	throttlePause      = 5 * time.Second
)

// Backoff is the pause after a number of failures in a row.
func Backoff(failures int) time.Duration { return doubled(firstBackoff, failures, maxBackoff) }

func recheck(rechecks int) time.Duration { return doubled(firstRecheck, rechecks, maxRecheck) }

func doubled(first time.Duration, times int, limit time.Duration) time.Duration {
	return min(first<<min(times, 16), limit)
}

func sooner(usual, asked time.Duration) time.Duration {
	if asked > 0 {
		return min(usual, asked)
	}
	return usual
}

// ShouldContinueAsNew says whether a run is long or old enough to continue as new.
func ShouldContinueAsNew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || workflow.Now(ctx).Sub(info.WorkflowStartTime) >= maxRunAge
}

// throttle keeps a fight with another controller from running at full speed.
type throttle struct {
	since      time.Time
	operations int
}

func (p *throttle) pause(now time.Time) time.Duration {
	if now.Sub(p.since) > throttleWindow {
		*p = throttle{since: now}
	}
	p.operations++
	if p.operations > throttleOperations && p.operations%2 == 1 {
		return throttlePause
	}
	return 0
}

// queueTimeout ends the wait for a queue that nothing polls, as after a return to a release that has none.
func queueTimeout(queue step.Queue) time.Duration {
	if queue == step.QueuePower {
		return time.Minute
	}
	return 10 * time.Minute
}
