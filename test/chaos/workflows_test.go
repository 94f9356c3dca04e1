package chaos

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const childSuffix = "/csr"

// meddling is what a person does to a workflow in Temporal.
type meddling struct {
	name   string
	suffix string
	do     func(s *site, id string)
}

func (m meddling) String() string {
	if m.suffix != "" {
		return "the child " + m.name
	}
	return "the parent " + m.name
}

func TestMeddlingWithAWorkflow(t *testing.T) {
	t.Parallel()
	var cases []meddling
	for _, suffix := range []string{"", childSuffix} {
		cases = append(cases,
			meddling{"is terminated", suffix, terminate},
			meddling{"is cancelled", suffix, cancel},
			meddling{"is reset to its start", suffix, func(s *site, id string) { reset(s, id, func(int) int { return 0 }) }},
			meddling{"is reset to its last task", suffix, func(s *site, id string) { reset(s, id, func(tasks int) int { return tasks - 1 }) }},
			meddling{"gets junk signals", suffix, sendJunk},
			meddling{"fails every task", suffix, block},
		)
	}
	together(t, sample(t, cases, 4), func(t *testing.T, m meddling) {
		s := newSite(t)
		s.Up().HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = true })
		upgrade.begin(s)
		s.waitAtStep("WaitForUpgrade")

		m.do(s, s.WorkflowID()+m.suffix)
		// Nothing has changed in Kubernetes, so only the watcher's check or the parent can have seen to these.
		s.WaitWorkflow(s.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
		s.WaitWorkflow(s.WorkflowID()+childSuffix, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)

		s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = false })
		s.requireWorking()
		s.Delete()
		s.requireGone()
		s.WaitWorkflow(s.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
		s.Eventually(func() error {
			if child := s.describe(s.WorkflowID() + childSuffix); child.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
				return fmt.Errorf("%s outlives its bridge", child.WorkflowExecution.ID)
			}
			return nil
		})
	})
}

func (s *site) describe(id string) *client.WorkflowExecutionDescription {
	s.T.Helper()
	description, err := theLab.Temporal.Client.DescribeWorkflow(s.Ctx, id, "")
	require.NoError(s.T, err)
	return description
}

func terminate(s *site, id string) {
	require.NoError(s.T, theLab.Temporal.Client.TerminateWorkflow(s.Ctx, id, "", "test"))
}

func cancel(s *site, id string) {
	run := s.describe(id).WorkflowExecution.RunID
	require.NoError(s.T, theLab.Temporal.Client.CancelWorkflow(s.Ctx, id, run))
	s.Eventually(func() error {
		if s.describe(id).WorkflowExecution.RunID == run {
			return fmt.Errorf("%s has no new run", id)
		}
		return nil
	})
}

// reset goes back to the workflow task that choose picks, given their number.
func reset(s *site, id string, choose func(tasks int) int) {
	var tasks []int64
	for _, event := range s.History(id) {
		if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			tasks = append(tasks, event.GetEventId())
		}
	}
	_, err := theLab.Temporal.Client.ResetWorkflowExecution(s.Ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id},
		Reason: "test", WorkflowTaskFinishEventId: tasks[choose(len(tasks))],
	})
	require.NoError(s.T, err)
}

func sendJunk(s *site, id string) {
	junk := &commonpb.Payloads{Payloads: []*commonpb.Payload{
		{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: []byte(`{"unfinished`)},
		{Metadata: map[string][]byte{"encoding": []byte("unknown")}, Data: []byte{0xff, 0}},
	}}
	send := func(name string) {
		_, err := theLab.Temporal.Client.WorkflowService().SignalWorkflowExecution(s.Ctx, &workflowservice.SignalWorkflowExecutionRequest{
			Namespace: client.DefaultNamespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id}, SignalName: name, Input: junk,
		})
		require.NoError(s.T, err)
	}
	send("delete")
	send(engine.SignalChanged)
	// A request counts whatever its payload.
	send(v1alpha1.SignalAbort)
	if id == s.WorkflowID() {
		s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAborted)
	}
	send(v1alpha1.SignalRetry)
	send(engine.SignalChildLost)
}

// block puts a run that this release cannot execute in the workflow's place, as a rollback leaves behind.
func block(s *site, id string) {
	queue := s.describe(id).RawResponse.GetExecutionConfig().GetTaskQueue().GetName()
	_, err := theLab.Temporal.Client.ExecuteWorkflow(s.Ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queue, WorkflowTaskTimeout: time.Second,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}, "FromALaterRelease")
	require.NoError(s.T, err)
	s.WaitFalse(v1alpha1.ConditionOrchestratorHealthy, v1alpha1.ReasonWorkflowBlocked, id, "Terminate")
	terminate(s, id)
}
