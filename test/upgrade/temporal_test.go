package upgrade

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// lookAfresh makes a workflow replay its history and read the live state, and waits until it has nothing more to do.
func (s *site) lookAfresh(workflowID string) {
	s.T.Helper()
	temporal := s.Lab.Temporal.Client
	known := len(s.History(workflowID))
	require.NoError(s.T, temporal.SignalWorkflow(s.Ctx, workflowID, "", "changed", nil))
	s.Eventually(func() error {
		// The events that must follow one another.
		awaited := []enums.EventType{
			enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED, enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED,
		}
		history := s.History(workflowID)
		for _, event := range history[min(known, len(history)):] {
			if len(awaited) > 0 && event.GetEventType() == awaited[0] {
				awaited = awaited[1:]
			}
		}
		if len(awaited) > 0 {
			return fmt.Errorf("workflow %s has no new event %s", workflowID, awaited[0])
		}
		described, err := temporal.DescribeWorkflow(s.Ctx, workflowID, "")
		if err != nil {
			return err
		}
		if now := described.RawResponse; len(now.GetPendingActivities()) > 0 || now.GetPendingWorkflowTask() != nil {
			return fmt.Errorf("workflow %s is still at work: %v", workflowID, now.GetPendingActivities())
		}
		return nil
	})
}

// checkRuns checks that no run failed a task, or was put out of the way.
func checkRuns(f *labtest.Fixture) {
	list, err := f.Lab.Temporal.Client.ListWorkflow(f.Ctx, &workflowservice.ListWorkflowExecutionsRequest{})
	require.NoError(f.T, err)
	require.NotEmpty(f.T, list.GetExecutions())
	for _, info := range list.GetExecutions() {
		run := info.GetExecution()
		events := f.Lab.Temporal.Client.GetWorkflowHistory(f.Ctx, run.GetWorkflowId(), run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(f.T, err)
			switch event.GetEventType() {
			case enums.EVENT_TYPE_WORKFLOW_TASK_FAILED:
				// The server gives this cause when a signal arrives just as a run ends, and repeats the task.
				if event.GetWorkflowTaskFailedEventAttributes().GetCause() != enums.WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND {
					assert.Fail(f.T, "a workflow task failed", "%s: %v", run.GetWorkflowId(), event)
				}
			case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
				assert.Fail(f.T, "a run did not end by itself", "%s: %v", run.GetWorkflowId(), event)
			}
		}
	}
}
