package engine_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

var definition = engine.Definition{
	Name:    "Example",
	Observe: "Observe",
	Child:   engine.Child{Name: "Child", IDSuffix: "/child"},
	Operations: step.Operations{
		v1alpha1.OperationCreate: {{Name: "Check"}, {Name: "Record", RecordsIntent: true}, {Name: "Make"}, {Name: "Settle", Added: true}, {Name: "Finish"}},
		v1alpha1.OperationDelete: {{Name: "Settle", IfInDoubt: true}, {Name: "Remove", StopsChild: true}},
	},
}

var (
	create = step.Plan{Operation: v1alpha1.OperationCreate}
	remove = step.Plan{Operation: v1alpha1.OperationDelete, RequestTimeout: 10 * time.Second}
	idle   = step.Plan{}
)

type seen struct {
	step.Call
	name string
	at   time.Duration
}

// script plays a workflow against plans and results that are given in advance.
// Once the plans run out the resource is gone, and once a step's results do it succeeds.
type script struct {
	*testsuite.TestWorkflowEnvironment
	lock    sync.Mutex
	plans   []step.Plan
	results map[string][]any
	calls   []seen
	child   func(workflow.Context) error
}

func newScript(plans ...step.Plan) *script {
	s := &script{TestWorkflowEnvironment: (&testsuite.WorkflowTestSuite{}).NewTestWorkflowEnvironment(), plans: plans, results: map[string][]any{}}
	s.SetTestTimeout(time.Minute)
	began := s.Now()
	s.RegisterActivityWithOptions(func(_ context.Context, call step.Call) (step.Plan, error) {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.calls = append(s.calls, seen{call, "Observe", s.Now().Sub(began)})
		if len(s.plans) == 0 {
			return step.Plan{Gone: true}, nil
		}
		plan := s.plans[0]
		s.plans = s.plans[1:]
		return plan, nil
	}, activity.RegisterOptions{Name: "Observe"})
	for _, name := range []string{"Check", "Record", "Make", "Finish", "Settle", "Remove"} {
		s.RegisterActivityWithOptions(func(_ context.Context, call step.Call) (step.Result, error) {
			s.lock.Lock()
			defer s.lock.Unlock()
			s.calls = append(s.calls, seen{call, name, s.Now().Sub(began)})
			if len(s.results[name]) == 0 {
				return step.Done("done"), nil
			}
			next := s.results[name][0]
			s.results[name] = s.results[name][1:]
			if err, failed := next.(error); failed {
				return step.Result{}, err
			}
			return next.(step.Result), nil
		}, activity.RegisterOptions{Name: name})
	}
	s.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ step.Ref) error { return s.child(ctx) }, workflow.RegisterOptions{Name: "Child"})
	s.RegisterWorkflowWithOptions(func(ctx workflow.Context, input engine.Input) error {
		return engine.Run(ctx, definition, input)
	}, workflow.RegisterOptions{Name: definition.Name})
	return s
}

func (s *script) signalAt(at time.Duration, name string, payload any) {
	s.RegisterDelayedCallback(func() { s.SignalWorkflow(name, payload) }, at)
}

func (s *script) play(t *testing.T) []string {
	t.Helper()
	s.ExecuteWorkflow(definition.Name, engine.Input{})
	require.NoError(t, s.GetWorkflowError())
	names := make([]string, len(s.calls))
	for i, call := range s.calls {
		names[i] = call.name
	}
	return names
}

func (s *script) callsOf(name string) (calls []seen) {
	for _, call := range s.calls {
		if call.name == name {
			calls = append(calls, call)
		}
	}
	return calls
}

func TestAPlanChoosesTheSteps(t *testing.T) {
	for name, tc := range map[string]struct {
		plan step.Plan
		want []string
	}{
		"all in order":            {create, []string{"Check", "Record", "Make", "Finish"}},
		"after a recorded intent": {step.Plan{Operation: v1alpha1.OperationCreate, Recorded: true}, []string{"Make", "Finish"}},
		"less those to skip":      {step.Plan{Operation: v1alpha1.OperationCreate, Skip: []string{"Make"}}, []string{"Check", "Record", "Finish"}},
		"no wait for late writes": {remove, []string{"Remove"}},
		"none for an unknown one": {step.Plan{Operation: "FromANewerRelease"}, []string{}},
		"a wait after a lost run": {step.Plan{Operation: v1alpha1.OperationDelete, Worked: true}, []string{"Settle", "Remove"}},
	} {
		t.Run(name, func(t *testing.T) {
			names := newScript(tc.plan).play(t)
			assert.Equal(t, tc.want, names[1:len(names)-1])
		})
	}
}

func TestAWaitEndsOnASignalOrOnATimerThatSlowsDown(t *testing.T) {
	s := newScript(create)
	waiting := step.Waiting("Progressing", "not yet")
	s.results["Make"] = []any{waiting, waiting, waiting, waiting.After(time.Second)}
	s.signalAt(100*time.Second, engine.SignalChanged, nil)
	s.play(t)

	var times []time.Duration
	for _, call := range s.callsOf("Make") {
		times = append(times, call.at)
	}
	assert.Equal(t, []time.Duration{0, 30 * time.Second, 90 * time.Second, 100 * time.Second, 101 * time.Second}, times)
}

func TestASupersededStepEndsItsOperation(t *testing.T) {
	s := newScript(create, remove)
	s.results["Make"] = []any{step.Superseded()}
	assert.Equal(t, []string{"Observe", "Check", "Record", "Make", "Observe", "Remove", "Observe"}, s.play(t))
}

func TestAFailingStepBacksOffForEverAndRetryCutsThatShort(t *testing.T) {
	const rounds = 12
	s := newScript(create)
	for range rounds * step.Attempts {
		s.results["Make"] = append(s.results["Make"], errors.New("refused"))
	}
	const retryAt = 19 * time.Minute
	s.signalAt(retryAt, v1alpha1.SignalRetry, nil)
	s.play(t)

	calls := s.callsOf("Make")
	require.Len(t, calls, rounds*step.Attempts+1)
	pauseBefore := func(round int) time.Duration {
		return calls[round*step.Attempts].at - calls[round*step.Attempts-1].at
	}
	assert.Equal(t, time.Second, pauseBefore(1))
	assert.Equal(t, 2*time.Second, pauseBefore(2))
	assert.Equal(t, 5*time.Minute, pauseBefore(rounds-1))
	last := calls[len(calls)-1]
	assert.Equal(t, retryAt, last.at)
	assert.True(t, last.Requests.Retry)
}

func TestDeletionWaitsOutAWriteOfUnknownOutcome(t *testing.T) {
	s := newScript(create, remove)
	retried := step.Superseded()
	retried.Retried = true
	s.results["Make"] = []any{retried}
	s.play(t)

	require.Len(t, s.callsOf("Settle"), 1)
	assert.Equal(t, 11*time.Second, s.callsOf("Settle")[0].InDoubt)
}

func TestARequestReachesOneStepWhateverItsPayload(t *testing.T) {
	for name, payload := range map[string]any{"none": nil, "junk": []byte{0xff, 0}, "an object": map[string]int{"x": 1}} {
		t.Run(name, func(t *testing.T) {
			s := newScript(create)
			s.results["Make"] = []any{step.Waiting("Progressing", "not yet")}
			s.signalAt(time.Second, v1alpha1.SignalAbort, payload)
			s.play(t)

			assert.Equal(t, step.Requests{Abort: true}, s.callsOf("Make")[1].Requests)
			assert.Zero(t, s.callsOf("Finish")[0].Requests)
		})
	}
}

func TestAnIdleWorkflowLooksOnceAnHour(t *testing.T) {
	s := newScript(idle, idle)
	s.play(t)
	assert.Equal(t, 2*time.Hour, s.callsOf("Observe")[2].at)
}

func TestContinueAsNewCarriesAnUnreadRequest(t *testing.T) {
	s := newScript(create)
	s.results["Make"] = []any{step.Waiting("Progressing", "not yet")}
	s.RegisterDelayedCallback(func() {
		s.SetContinueAsNewSuggested(true)
		s.SignalWorkflow(v1alpha1.SignalAbort, nil)
	}, time.Second)
	// The step fails, so nothing has acted on the request when the run ends.
	for range step.Attempts {
		s.results["Make"] = append(s.results["Make"], errors.New("refused"))
	}
	s.ExecuteWorkflow(definition.Name, engine.Input{Ref: step.Ref{Name: "example"}})

	var next *workflow.ContinueAsNewError
	require.ErrorAs(t, s.GetWorkflowError(), &next)
	var input engine.Input
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &input))
	assert.Equal(t, "example", input.Ref.Name)
	assert.True(t, input.Requests.Abort)
	assert.False(t, input.InDoubtSince.IsZero())
}

func TestARunEndsAfterAWeek(t *testing.T) {
	s := newScript(make([]step.Plan, 200)...)
	s.ExecuteWorkflow(definition.Name, engine.Input{})

	assert.True(t, workflow.IsContinueAsNewError(s.GetWorkflowError()))
	assert.Equal(t, 7*24*time.Hour, s.calls[len(s.calls)-1].at)
}

func TestTheChildIsRestartedWhenItClosesEvenIfTheLookFails(t *testing.T) {
	s := newScript(step.Plan{Child: true, Error: "the API is down"}, step.Plan{Child: true})
	starts := 0
	s.child = func(ctx workflow.Context) error {
		if starts++; starts < 3 {
			return errors.New("terminated")
		}
		return workflow.Await(ctx, func() bool { return false })
	}
	var startsAtFirst int
	s.RegisterDelayedCallback(func() { startsAtFirst = starts }, 500*time.Millisecond)
	s.play(t)

	assert.Equal(t, 1, startsAtFirst)
	assert.Equal(t, 3, starts)
}

func TestAFightWithAnotherControllerIsSlowedDown(t *testing.T) {
	plans := make([]step.Plan, 40)
	for i := range plans {
		plans[i] = remove
	}
	s := newScript(plans...)
	s.play(t)
	assert.GreaterOrEqual(t, s.calls[len(s.calls)-1].at, 20*time.Second)
}

func TestAPlanCarriesItsSteps(t *testing.T) {
	later := step.Plan{Operation: "FromANewerRelease", Steps: []step.Spec{{Name: "Finish"}, {Name: "Make"}}}
	current := create
	current.Steps = definition.Operations.Of(create)
	for name, tc := range map[string]struct {
		plan    step.Plan
		results map[string][]any
		want    []string
	}{
		"that this worker has no list for": {plan: later, want: []string{"Observe", "Finish", "Make", "Observe"}},
		"with one that was added":          {plan: current, want: []string{"Observe", "Check", "Record", "Make", "Settle", "Finish", "Observe"}},
		"and its last step makes the next": {
			plan: later, results: map[string][]any{"Make": {step.Result{Outcome: step.OutcomeDone, Next: &remove}}},
			want: []string{"Observe", "Finish", "Make", "Remove", "Observe"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(tc.plan)
			s.results = tc.results
			assert.Equal(t, tc.want, s.play(t))
		})
	}
}
