package bridge

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

func TestWhenTheNextPassOverTheCSRsBegins(t *testing.T) {
	const signalAt = 24 * time.Hour
	problem := activities.Pass{Problem: "unreachable"}
	for name, tc := range map[string]struct {
		passes []activities.Pass
		want   []time.Duration
	}{
		"only on a signal when all is done":   {[]activities.Pass{{}}, []time.Duration{0, signalAt}},
		"at once when a batch was full":       {[]activities.Pass{{More: true}}, []time.Duration{0, 0}},
		"once more, and only once, when held": {[]activities.Pass{{Held: 1}, {Held: 1}}, []time.Duration{0, secondLook, signalAt}},
		"after a pause in a flood":            {[]activities.Pass{{Held: 10000}}, []time.Duration{0, floodPause + secondLook}},
		"with back-off for a problem":         {[]activities.Pass{problem, problem, problem}, []time.Duration{0, time.Second, 3 * time.Second, 7 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			env := (&testsuite.WorkflowTestSuite{}).NewTestWorkflowEnvironment()
			env.SetTestTimeout(time.Minute)
			began := env.Now()
			var times []time.Duration
			env.RegisterActivityWithOptions(func(context.Context, step.Ref) (activities.Pass, error) {
				if times = append(times, env.Now().Sub(began)); len(times) > len(tc.passes) {
					return activities.Pass{Gone: true}, nil
				}
				return tc.passes[len(times)-1], nil
			}, activity.RegisterOptions{Name: activities.ApproveCSRs})
			env.RegisterDelayedCallback(func() { env.SignalWorkflow(engine.SignalChanged, nil) }, signalAt)
			env.ExecuteWorkflow(approveCSRs, step.Ref{})

			require.NoError(t, env.GetWorkflowError())
			assert.Equal(t, tc.want, times)
		})
	}
}
