package watcher

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// blockedAttempts is how many workflow tasks in a row must fail before a workflow counts as blocked.
	blockedAttempts = 3
	listPage        = 1000
	// reportedProblems is the search attribute with which Temporal marks a workflow whose tasks keep failing.
	reportedProblems = "TemporalReportedProblems"
)

// listing is what one list of the running workflows showed. It lags, so it only says which ones to describe.
type listing struct {
	// runs gives the run of each workflow ID that shows no problem.
	runs map[string]string
	// interrupted says that Temporal was briefly away, and may have come back with an older database.
	interrupted bool
}

func (t *Temporal) check(ctx context.Context, interrupted bool) {
	if t.current().reason == v1alpha1.ReasonTemporalUnreachable {
		return
	}
	listed := listing{runs: map[string]string{}, interrupted: interrupted}
	if err := t.list(ctx, listed.runs); err != nil && ctx.Err() == nil {
		t.Log.Error(err, "Cannot list the workflows; describing each instead")
	}
	for _, check := range t.checks {
		check(listed)
	}
}

func (t *Temporal) list(ctx context.Context, runs map[string]string) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: listPage, Query: "ExecutionStatus = 'Running' AND TaskQueue = " + strconv.Quote(t.TaskQueue),
	}
	for {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		page, err := t.Client.ListWorkflow(call, request)
		cancel()
		for _, workflow := range page.GetExecutions() {
			if workflow.GetSearchAttributes().GetIndexedFields()[reportedProblems] == nil {
				runs[workflow.GetExecution().GetWorkflowId()] = workflow.GetExecution().GetRunId()
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return err
		}
	}
}

// checkAll picks the workflows that may be missing, closed, stuck or set back.
func (c *Controller[T]) checkAll(listed listing) {
	if !c.running() {
		return
	}
	for _, object := range c.Referring(Everyone) {
		key, id := resource.KeyOf(object), c.Definition.ID(refOf(object))
		run, childRun := listed.runs[id], listed.runs[id+c.Definition.Child.IDSuffix]

		c.lock.Lock()
		tracked := c.track(key)
		// A reset, or a database restored from a copy, believes old facts.
		stale := run != "" && tracked.runID != "" && run != tracked.runID || listed.interrupted && !resource.Ready(object)
		missedByChild := listed.interrupted && tracked.childUnanswered
		overdue := tracked.unanswered && time.Since(tracked.signalled) >= c.backlog.allowance(time.Now())
		tracked.suspect = tracked.suspect || run == "" || overdue || tracked.childUnanswered ||
			childRun == "" && c.needsChild(object) || meta.IsStatusConditionFalse(object.GetProgress().Conditions, v1alpha1.ConditionOrchestratorHealthy)
		if tracked.runID = run; tracked.suspect {
			c.queue.Add(reconcile.Request{NamespacedName: key})
		}
		c.lock.Unlock()

		if stale {
			c.notify(key, 0, true)
		}
		if missedByChild {
			// If it fails, so does the next probe, and the end of that outage signals all.
			_ = c.SignalChild(context.Background(), refOf(object))
		}
	}
}

func (c *Controller[T]) needsChild(object T) bool {
	return c.Runner.Child != nil && !resource.Leaving(object) && c.Runner.Child(object)
}

// describe says whether a workflow or its child is missing, and notes one that is stuck.
func (c *Controller[T]) describe(ctx context.Context, object T, tracked *track) (missing bool, err error) {
	id := c.Definition.ID(refOf(object))
	parent, err := c.Temporal.running(ctx, id)
	if err != nil {
		return false, err
	}
	var child *client.WorkflowExecutionDescription
	if parent != nil && c.needsChild(object) {
		if child, err = c.Temporal.running(ctx, id+c.Definition.Child.IDSuffix); err != nil {
			return false, err
		}
	}

	if tracked.fault.reason == v1alpha1.ReasonWorkflowBlocked {
		tracked.fault = health{}
	}
	c.lock.Lock()
	tracked.unanswered, tracked.childUnanswered = tracked.hasTask(parent), tracked.hasTask(child)
	c.lock.Unlock()

	switch {
	case parent == nil:
		c.Temporal.Log.Info("The workflow is not running; starting it again", c.Definition.IDPrefix, resource.KeyOf(object).String(), "workflowID", id)
		return true, nil
	case child == nil && c.needsChild(object):
		return true, c.Temporal.signal(ctx, id, engine.SignalChildLost)
	}
	return false, nil
}

// hasTask says whether a workflow has yet to finish a task, and notes the fault if it keeps failing it.
func (t *track) hasTask(workflow *client.WorkflowExecutionDescription) bool {
	if workflow == nil {
		return false
	}
	task := workflow.RawResponse.GetPendingWorkflowTask()
	if task.GetAttempt() >= blockedAttempts {
		t.fault = health{v1alpha1.ReasonWorkflowBlocked, fmt.Sprintf(
			"The workflow %s fails every task, as happens after a rollback to an older release. Terminate it in Temporal: it is started again from the live state, and only its history is lost.",
			workflow.WorkflowExecution.ID)}
	}
	return task != nil
}

// running describes a workflow, or gives nil if it is missing or closed.
func (t *Temporal) running(ctx context.Context, id string) (*client.WorkflowExecutionDescription, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	description, err := t.Client.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return nil, ignoreMissing(err)
	}
	// A run that has continued as new this instant has a successor.
	if description.Status != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING && description.Status != enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return nil, nil
	}
	return description, nil
}

// signal signals a workflow if it is running.
func (t *Temporal) signal(ctx context.Context, id, name string) error {
	if t.current().reason == v1alpha1.ReasonTemporalUnreachable {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return ignoreMissing(t.Client.SignalWorkflow(ctx, id, "", name, nil))
}

func ignoreMissing(err error) error {
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil
	}
	return err
}
