package engine

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
)

const (
	firstChildPause = time.Second
	// maxChildPause is short, as the child's work stands still meanwhile.
	maxChildPause = time.Minute
	// healthyChildRun is how long a child must have run for the pauses to begin anew.
	healthyChildRun = time.Minute
	// childStopLimit ends the wait for a child whose close the parent will never hear of, as after a reset.
	childStopLimit = 10 * time.Second
)

// Child is a workflow that runs beside its parent's operations. Its input is the parent's step.Ref.
type Child struct {
	// Name is the workflow type.
	Name string
	// IDSuffix is added to the parent's workflow ID.
	IDSuffix string
	Summary  string
	Workflow func(workflow.Context, step.Ref) error
}

// child keeps the child workflow running for as long as it is wanted.
type child struct {
	Child
	ref    step.Ref
	wanted bool
	// running is true until keep has seen the child close, and answered once Temporal has answered its start.
	running, answered bool
}

func (c *child) want(ctx workflow.Context, wanted bool) {
	if !wanted {
		c.stop(ctx)
		return
	}
	c.wanted = true
	if !c.running {
		c.running, c.answered = true, false
		workflow.Go(ctx, c.keep)
	}
}

func (c *child) awaitStart(ctx workflow.Context) {
	_ = workflow.Await(ctx, func() bool { return c.answered })
}

func (c *child) stop(ctx workflow.Context) {
	c.wanted = false
	// A cancelled parent does not wait: its close policy ends the child.
	_ = workflow.Await(ctx, func() bool { return !c.running })
}

func (c *child) keep(ctx workflow.Context) {
	defer func() { c.running = false }()
	lost := workflow.GetSignalChannel(ctx, SignalChildLost)
	id := workflow.GetInfo(ctx).WorkflowExecution.ID + c.IDSuffix
	for restarts := 0; c.wanted && ctx.Err() == nil; restarts++ {
		began := workflow.Now(ctx)
		future := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:    id,
			StaticSummary: c.Summary,
		}), c.Name, c.ref)
		startErr := future.GetChildWorkflowExecution().Get(ctx, nil)
		c.answered = true
		Drain(lost)
		if workflow.Await(ctx, func() bool { return future.IsReady() || !c.wanted || lost.Len() > 0 }) != nil {
			return
		}
		if workflow.Now(ctx).Sub(began) >= healthyChildRun {
			restarts = 0
		}
		// "Already started" is a stray from an earlier run, which may be about to die; it is never taken for ours.
		if !future.IsReady() || temporal.IsWorkflowExecutionAlreadyStartedError(startErr) {
			if workflow.RequestCancelExternalWorkflow(ctx, id, "").Get(ctx, nil) == nil {
				_ = Await(ctx, "Stopping: "+c.Summary, childStopLimit, future.IsReady)
			}
		}
		_ = Await(ctx, "Restarting: "+c.Summary, doubled(firstChildPause, restarts, maxChildPause), func() bool { return !c.wanted })
	}
}
