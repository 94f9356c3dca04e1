package compat

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

type workflowRegistry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}

// registered is a worker that only notes names.
type registered struct {
	worker.ActivityRegistry
	workflows, activities []string
}

func (r *registered) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) {
	r.workflows = append(r.workflows, options.Name)
}

func (r *registered) RegisterActivityWithOptions(_ any, options activity.RegisterOptions) {
	r.activities = append(r.activities, options.Name)
}

func activityNames(t *testing.T) (names []string) {
	require.NoError(t, json.Unmarshal(golden(t, "activities"), &names))
	return names
}

func TestEveryWorkflowAndActivityIsStillRegistered(t *testing.T) {
	var now registered
	registerWorkflows(&now)
	registerActivities(&now)
	assert.Subset(t, now.workflows, []string{"Bridge", "CSRApproval", "DPUProfile", "DPUHost"})
	require.Len(t, activityNames(t), 64)
	assert.Subset(t, now.activities, activityNames(t))
}

// command is an activity or a timer, as a history would have it.
type command struct {
	name  string
	input facts
	at    time.Duration
}

// play runs a workflow on the results of 0.1.0's activities: the answers in turn to its first
// activity, and then that the resource is gone. Every step succeeds.
type play struct {
	*testsuite.TestWorkflowEnvironment
	lock     sync.Mutex
	commands []command
}

func newPlay(t *testing.T, answers ...facts) *play {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	p := &play{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	p.SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	registerWorkflows(p)
	began := p.Now()
	note := func(name string, input facts) facts {
		p.lock.Lock()
		defer p.lock.Unlock()
		p.commands = append(p.commands, command{name, input, p.Now().Sub(began)})
		switch {
		case name != p.commands[0].name:
			return facts{"outcome": "Done"}
		case len(answers) == 0:
			return facts{"gone": true}
		}
		next := answers[0]
		answers = answers[1:]
		return next
	}
	p.SetOnTimerScheduledListener(func(string, time.Duration) { note("timer", nil) })
	for _, name := range activityNames(t) {
		p.RegisterActivityWithOptions(func(_ context.Context, input facts) (facts, error) { return note(name, input), nil }, activity.RegisterOptions{Name: name})
	}
	return p
}

// run gives the names of the commands.
func (p *play) run(t *testing.T, workflowType string) (names []string) {
	p.ExecuteWorkflow(workflowType, facts{})
	require.NoError(t, p.GetWorkflowError())
	for _, c := range p.commands {
		names = append(names, c.name)
	}
	return names
}

// A plan of 0.1.0 names only its operation, so the lists of that release are part of its meaning.
func TestAnOldPlanRunsTheOldSteps(t *testing.T) {
	for name, want := range parse(t, golden(t, "steps")).(facts) {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, stepsOf(t, name)) })
	}
}

// stepsOf takes a workflow type and an operation, as in "Bridge Create".
func stepsOf(t *testing.T, name string) facts {
	workflowType, operation, _ := strings.Cut(name, " ")
	steps := func(flag string, keep func(command) bool) string {
		p := newPlay(t, facts{"operation": operation, "requestTimeout": time.Minute, flag: true})
		p.run(t, workflowType)
		var names []string
		for _, c := range p.commands {
			if c.input["step"] != nil && keep(c) {
				names = append(names, c.name)
			}
		}
		return strings.Join(names, " ")
	}
	all := func(command) bool { return true }
	usual := steps("none", all)
	found := facts{"steps": usual}
	for what, list := range map[string]string{"once recorded": steps("recorded", all), "with a write in doubt": steps("worked", all)} {
		if list != usual {
			found[what] = list
		}
	}
	if list := steps("none", func(c command) bool { return c.input["finishing"] == true }); list != "" {
		found["finishing"] = list
	}
	return found
}

func TestTheChildsID(t *testing.T) {
	p := newPlay(t, facts{"child": true})
	var started []string
	p.SetOnChildWorkflowStartedListener(func(child *workflow.Info, _ workflow.Context, _ converter.EncodedValues) {
		started = append(started, child.WorkflowType.Name+" "+strings.TrimPrefix(child.WorkflowExecution.ID, child.ParentWorkflowExecution.ID))
	})
	p.run(t, "Bridge")
	assert.Equal(t, []string{"CSRApproval /csr"}, started)
}

// The recorded histories are too short to cross these limits, on each side of which a run issues other commands.
func TestLimitsThatDecideCommands(t *testing.T) {
	const tick = time.Millisecond
	prune := facts{"operation": "Prune"}
	idle := func(wait time.Duration) facts { return facts{"recheckAfter": wait} }
	thirty := slices.Repeat([]facts{prune}, 30)
	lost := func(wait time.Duration) []facts {
		return []facts{{"worked": true, "recheckAfter": wait}, {"operation": "Delete", "requestTimeout": 10 * time.Second}}
	}
	const removal = "RemoveDPUSet SweepProfile RemoveProfileFinalizer ObserveProfile"
	for name, tc := range map[string]struct {
		workflow string
		answers  []facts
		wantEnd  string
	}{
		"thirty operations are not slowed": {"DPUProfile", thirty, strings.Repeat("ObserveProfile PruneRevisions ", 30) + "ObserveProfile"},
		"every other one after them is": {
			"DPUProfile", slices.Concat(thirty, []facts{prune, prune, prune}),
			"PruneRevisions ObserveProfile timer ObserveProfile PruneRevisions ObserveProfile timer ObserveProfile",
		},
		"for twenty seconds":                      {"DPUProfile", slices.Concat(thirty, []facts{idle(20 * time.Second), prune}), "timer ObserveProfile timer ObserveProfile"},
		"and no longer":                           {"DPUProfile", slices.Concat(thirty, []facts{idle(20*time.Second + tick), prune}), "timer ObserveProfile PruneRevisions ObserveProfile"},
		"a write may land a second after timeout": {"DPUProfile", lost(11*time.Second - tick), "WaitForHosts WaitForLateProfileWrites " + removal},
		"and no later":                            {"DPUProfile", lost(11 * time.Second), "WaitForHosts " + removal},
		"500 held CSRs get a second look":         {"CSRApproval", []facts{{"held": 500}}, "ApproveCSRs timer ApproveCSRs"},
		"more get a pause before it":              {"CSRApproval", []facts{{"held": 501}}, "ApproveCSRs timer timer ApproveCSRs"},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := newPlay(t, tc.answers...).run(t, tc.workflow), strings.Fields(tc.wantEnd)
			assert.Equal(t, want, got[max(0, len(got)-len(want)):])
		})
	}

	const week = 7 * 24 * time.Hour
	for name, tc := range map[string]struct{ firstWait, wantLast time.Duration }{
		"a run ends when it is a week old": {time.Hour, week},
		"and no sooner":                    {time.Hour - tick, week + time.Hour - tick},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlay(t, append([]facts{idle(tc.firstWait)}, slices.Repeat([]facts{idle(time.Hour)}, 200)...)...)
			p.ExecuteWorkflow("DPUProfile", facts{})
			require.True(t, workflow.IsContinueAsNewError(p.GetWorkflowError()), p.GetWorkflowError())
			assert.Equal(t, tc.wantLast, p.commands[len(p.commands)-1].at)
		})
	}
}
