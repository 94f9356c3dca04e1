package provisioning

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

// runOperation runs one operation of the host's workflow on skipped time, and gives the calls of its steps.
func runOperation(t *testing.T, plan step.Plan, answer func(*testsuite.TestWorkflowEnvironment, step.Call) (step.Result, error)) []step.Call {
	env := (&testsuite.WorkflowTestSuite{}).NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	Register(env)
	var calls []step.Call
	env.RegisterActivityWithOptions(func(context.Context, step.Call) (step.Plan, error) {
		return step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, Gone: len(calls) > 0}, nil
	}, activity.RegisterOptions{Name: Host.Observe})
	for _, one := range Host.Operations[plan.Operation] {
		env.RegisterActivityWithOptions(func(_ context.Context, call step.Call) (step.Result, error) {
			calls = append(calls, call)
			return answer(env, call)
		}, activity.RegisterOptions{Name: one.Name})
	}
	env.ExecuteWorkflow(Host.Name, engine.Input{})
	require.NoError(t, env.GetWorkflowError())
	return calls
}

func finishing(calls []step.Call) (names []string) {
	for _, call := range calls {
		if call.Finishing && (len(names) == 0 || names[len(names)-1] != call.Step) {
			names = append(names, call.Step)
		}
	}
	return names
}

func TestANewWorkflowFinishesARecordedCycleWithoutBeginningAnother(t *testing.T) {
	calls := runOperation(t, step.Plan{Operation: v1alpha1.OperationPowerCycle, Recorded: true},
		func(*testsuite.TestWorkflowEnvironment, step.Call) (step.Result, error) {
			return step.Done("done"), nil
		})
	require.Len(t, calls, 3)
	require.Equal(t, []string{steps.PowerOff, steps.PowerOn, steps.AcknowledgeReboot}, finishing(calls))
}

func TestPowerOnIsTriedForHoursAndNeverGoesBackToOff(t *testing.T) {
	var began time.Time
	calls := runOperation(t, step.Plan{Operation: v1alpha1.OperationPowerCycle}, func(env *testsuite.TestWorkflowEnvironment, call step.Call) (step.Result, error) {
		if began.IsZero() {
			began = env.Now()
		}
		if call.Step == steps.PowerOn && env.Now().Sub(began) < 2*time.Hour {
			return step.Result{}, errors.New("the API server is away")
		}
		return step.Done("done"), nil
	})
	require.Equal(t, steps.RecordRebootRequest, calls[0].Step)
	require.False(t, calls[0].Finishing, "an abort must still stop a cycle that has not begun")
	require.Equal(t, []string{steps.PowerOff, steps.PowerOn, steps.AcknowledgeReboot}, finishing(calls))
}

func TestThePauseWhileOffIsATimer(t *testing.T) {
	var tries []time.Time
	runOperation(t, step.Plan{Operation: v1alpha1.OperationPowerCycle}, func(env *testsuite.TestWorkflowEnvironment, call step.Call) (step.Result, error) {
		if call.Step == steps.PowerOn {
			if tries = append(tries, env.Now()); len(tries) == 1 {
				return step.Waiting(v1alpha1.ReasonPowerCycling, "off").After(20 * time.Second), nil
			}
		}
		return step.Done("done"), nil
	})
	require.Len(t, tries, 2)
	require.GreaterOrEqual(t, tries[1].Sub(tries[0]), 20*time.Second)
}

type names struct {
	worker.ActivityRegistry
	seen []string
}

func (n *names) RegisterActivityWithOptions(_ any, options activity.RegisterOptions) {
	n.seen = append(n.seen, options.Name)
}

func TestEveryStepIsAnActivityAndEveryActivityAStep(t *testing.T) {
	registered := &names{}
	steps.New(steps.Options{}).Register(registered)
	listed := map[string]bool{}
	for _, definition := range []engine.Definition{Profile, Host} {
		listed[definition.Observe] = true
		for _, operation := range definition.Operations {
			for _, one := range operation {
				listed[one.Name] = true
			}
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(listed)), registered.seen)
}
