package host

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

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

// runOperation runs one operation of the host's workflow on skipped time, and gives the calls of its steps.
func runOperation(t *testing.T, plan step.Plan, answer func(*testsuite.TestWorkflowEnvironment, step.Call) (step.Result, error)) []step.Call {
	env := (&testsuite.WorkflowTestSuite{}).NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	Definition.Register(env)
	var calls []step.Call
	env.RegisterActivityWithOptions(func(context.Context, step.Call) (step.Plan, error) {
		return step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, Gone: len(calls) > 0}, nil
	}, activity.RegisterOptions{Name: Definition.Observe})
	for _, one := range Definition.Operations[plan.Operation] {
		env.RegisterActivityWithOptions(func(_ context.Context, call step.Call) (step.Result, error) {
			calls = append(calls, call)
			return answer(env, call)
		}, activity.RegisterOptions{Name: one.Name})
	}
	env.ExecuteWorkflow(Definition.Name, engine.Input{})
	require.NoError(t, env.GetWorkflowError())
	return calls
}

func uninterruptible(calls []step.Call) (names []string) {
	for _, call := range calls {
		if call.Uninterruptible && (len(names) == 0 || names[len(names)-1] != call.Step) {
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
	require.Equal(t, []string{steps.PowerOff, steps.PowerOn, steps.AcknowledgeReboot}, uninterruptible(calls))
}

// That a cycle never goes back to off is a rule of the host's state, and is tested with it.
func TestAFailingPowerOnIsRetriedForHoursAtShortIntervals(t *testing.T) {
	const outage = 6 * time.Hour
	var tries []time.Time
	calls := runOperation(t, step.Plan{Operation: v1alpha1.OperationPowerCycle}, func(env *testsuite.TestWorkflowEnvironment, call step.Call) (step.Result, error) {
		if call.Step == steps.PowerOn {
			if tries = append(tries, env.Now()); env.Now().Sub(tries[0]) < outage {
				return step.Result{}, errors.New("the API server is away")
			}
		}
		return step.Done("done"), nil
	})
	require.NotEmpty(t, tries)
	require.GreaterOrEqual(t, tries[len(tries)-1].Sub(tries[0]), outage)
	for i := 1; i < len(tries); i++ {
		require.LessOrEqual(t, tries[i].Sub(tries[i-1]), 5*time.Minute, "the wait before try %d", i+1)
	}
	require.Equal(t, steps.RecordRebootRequest, calls[0].Step)
	require.False(t, calls[0].Uninterruptible, "an abort must still stop a cycle that has not begun")
	require.Equal(t, []string{steps.PowerOff, steps.PowerOn, steps.AcknowledgeReboot}, uninterruptible(calls))
}

// The step says how much of the pause is left. The workflow's own rechecks come sooner than a long pause ends, and later than a short one.
func TestThePauseWhileOffIsATimer(t *testing.T) {
	for _, pause := range []time.Duration{time.Second, 20 * time.Second, 5 * time.Minute} {
		t.Run(pause.String(), func(t *testing.T) {
			var tries []time.Time
			runOperation(t, step.Plan{Operation: v1alpha1.OperationPowerCycle}, func(env *testsuite.TestWorkflowEnvironment, call step.Call) (step.Result, error) {
				if call.Step == steps.PowerOn {
					tries = append(tries, env.Now())
					if left := pause - env.Now().Sub(tries[0]); left > 0 {
						return step.Waiting(v1alpha1.ReasonPowerCycling, "off").After(left), nil
					}
				}
				return step.Done("done"), nil
			})
			require.NotEmpty(t, tries)
			require.Equal(t, pause, tries[len(tries)-1].Sub(tries[0]), "the host is switched on as the pause ends")
			require.LessOrEqual(t, len(tries), 2+int(pause/time.Minute), "the step is not polled")
		})
	}
}

func TestEveryStepIsAnActivityAndEveryActivityAStep(t *testing.T) {
	listed := map[string]bool{}
	for _, operation := range Definition.Operations {
		for _, one := range operation {
			listed[one.Name] = true
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(listed)), slices.Collect(maps.Keys(steps.Kind().Steps)))
}
