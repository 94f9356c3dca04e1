package provisioning

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	bridges "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
	hosts "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/host"
	profiles "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/profile"
)

func callStep(ctx workflow.Context, queue string, call step.Call) (result step.Result, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{TaskQueue: queue, ScheduleToCloseTimeout: time.Minute})
	err = workflow.ExecuteActivity(ctx, call.Step, call).Get(ctx, &result)
	return result, err
}

// Temporal may be shared, so a step goes by the resource and not by what its caller says.
func TestAStrayCallOfADeletionStepDestroysNothing(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.Up()
	p := s.newProfile()
	h := p.fleet(1)[0]
	queue := s.History(s.WorkflowID())[0].GetWorkflowExecutionStartedEventAttributes().GetTaskQueue().GetName()

	caller, err := temporal.NewClientFromExisting(theLab.Temporal.Client, temporal.Options{Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	defer caller.Close()
	stray := worker.New(caller, "stray", worker.Options{})
	stray.RegisterWorkflow(callStep)
	require.NoError(t, stray.Start())
	defer stray.Stop()

	for object, definition := range map[client.Object]engine.Definition{s.Bridge: bridges.Definition, p.object: profiles.Definition, h.object: hosts.Definition} {
		for _, one := range definition.Operations[v1alpha1.OperationDelete] {
			// These only read.
			if one.IfInDoubt || one.Name == "WaitForDependents" || one.Name == "WaitForHosts" {
				continue
			}
			call := step.Call{
				Ref:       step.Ref{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()},
				Operation: v1alpha1.OperationRepair, Uninterruptible: true, Steps: []string{one.Name}, Step: one.Name,
			}
			run, err := caller.ExecuteWorkflow(s.Ctx, temporal.StartWorkflowOptions{TaskQueue: "stray"}, callStep, queue, call)
			require.NoError(t, err)
			var result step.Result
			require.NoError(t, run.Get(s.Ctx, &result))
			assert.Equal(t, step.OutcomeSuperseded, result.Outcome, one.Name)
		}
	}
	assert.Nil(t, s.HostedCluster().DeletionTimestamp)
	h.waitFlashed(1)
}
