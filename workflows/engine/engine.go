// Package engine is the loop that every one of our workflows runs: look at the live state,
// go through the steps of the operation that it calls for, and wait for a signal.
//
// Running workflows replay this code. A change in the order or kind of its commands, or in a list
// of steps, needs workflow.GetVersion; the recorded histories under test/ catch a slip.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Definition is a kind's workflow.
type Definition struct {
	// Name is the workflow type.
	Name string
	// IDPrefix begins the workflow IDs.
	IDPrefix string
	// Observe is the activity that makes the plan.
	Observe    string
	Operations map[v1alpha1.OperationType][]Step
	// Child, if it has a name, is a workflow that runs beside the operations.
	Child Child
}

// ID is the workflow ID for a resource. The UID keeps a new resource's signals from the dying run of an old one.
func (d Definition) ID(ref step.Ref) string {
	return fmt.Sprintf("%s/%s/%s/%s", d.IDPrefix, ref.Namespace, ref.Name, ref.UID)
}

// Registry is a worker or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

// Step is one activity of an operation.
type Step struct {
	// Name is the activity type.
	Name string
	// Summary is shown in the Temporal UI.
	Summary string
	// Deadline is how long the step may wait or fail before the resource is Stalled.
	Deadline time.Duration
	// Timeout replaces the usual limit on one attempt.
	Timeout time.Duration
	// RecordsIntent marks the step that stores the intent. A plan that is Recorded resumes after it.
	RecordsIntent bool
	// Finishing marks a step that neither an abort, a deletion nor a newer wish may cut off.
	Finishing bool
	// Quiet lets a step that succeeds at once share the next step's status write, which is its main cost.
	Quiet bool
	// IfUnsettled includes the step only while a write of unknown outcome may still land.
	IfUnsettled bool
	// StartsChild and StopsChild act just before the activity.
	StartsChild, StopsChild bool
}

// Input starts a workflow. All but Ref is carried over continue-as-new.
type Input struct {
	Ref      step.Ref      `json:"ref"`
	Requests step.Requests `json:"requests,omitzero"`
	Child    bool          `json:"child,omitempty"`
	// UnsureSince is when a write's outcome was last unknown.
	UnsureSince time.Time `json:"unsureSince,omitzero"`
}

// errRenew unwinds to the top of the loop, which then continues as new.
var errRenew = errors.New("time to continue as new")

type engine struct {
	Definition
	Input
	requestTimeout time.Duration
	signals        signals
	child          child
	pace           pace
}

// Run is the body of a workflow.
func Run(ctx workflow.Context, definition Definition, input Input) error {
	e := &engine{Definition: definition, Input: input, signals: listen(ctx)}
	e.child = child{Child: definition.Child, ref: input.Ref}
	e.child.want(ctx, input.Child)

	err := e.loop(ctx)
	e.Input.Child = e.child.wanted
	e.child.stop(ctx)
	if !errors.Is(err, errRenew) {
		return err
	}
	// Nothing may block after this, or a signal could slip in and be lost.
	e.absorb()
	return workflow.NewContinueAsNewError(ctx, e.Name, e.Input)
}

func (e *engine) loop(ctx workflow.Context) error {
	first := workflow.GetInfo(ctx).ContinuedExecutionRunID == ""
	for ; ; first = false {
		plan, err := e.observe(ctx)
		if err != nil || plan.Gone {
			return err
		}
		if first && plan.Worked {
			// An earlier workflow was lost, perhaps in the middle of a write.
			e.UnsureSince = workflow.Now(ctx)
		}
		if plan.Operation == "" {
			err = e.wait(ctx, "Idle: watching for changes", sooner(idleRecheck, plan.RecheckAfter))
		} else {
			err = e.operate(ctx, plan)
		}
		if err != nil {
			return err
		}
	}
}

func (e *engine) observe(ctx workflow.Context) (step.Plan, error) {
	for failures := 0; ; failures++ {
		var plan step.Plan
		call := step.Call{Ref: e.Ref, Requests: e.absorb()}
		err := execute(ctx, Step{Name: e.Observe, Summary: "Compare the live state with the spec"}, call, &plan)
		if err == nil && !plan.Gone {
			e.requestTimeout = plan.RequestTimeout
			e.child.want(ctx, plan.Child)
		}
		if err == nil && plan.Error == "" {
			e.Requests = step.Requests{}
			return plan, nil
		}
		if err := e.wait(ctx, "Back off: the live state could not be read", Backoff(failures)); err != nil {
			return plan, err
		}
	}
}

func (e *engine) operate(ctx workflow.Context, plan step.Plan) error {
	if pause := e.pace.pause(workflow.Now(ctx)); pause > 0 {
		return Sleep(ctx, "Slow down: something keeps undoing the work", pause)
	}
	steps := slices.DeleteFunc(slices.Clone(e.Operations[plan.Operation]), func(s Step) bool {
		return slices.Contains(plan.Skip, s.Name) || s.IfUnsettled && e.unsettled(ctx) == 0
	})
	if len(steps) == 0 {
		// During a rolling upgrade, a newer worker may plan what this one does not know.
		return e.wait(ctx, fmt.Sprintf("Waiting for a worker that knows %s", plan.Operation), firstRecheck)
	}
	call := step.Call{Ref: e.Ref, Operation: plan.Operation, Generation: plan.Generation, First: true}
	for _, s := range steps {
		call.Steps = append(call.Steps, s.Name)
	}
	intent := slices.IndexFunc(steps, func(s Step) bool { return s.RecordsIntent })
	for at, s := range steps {
		if plan.Recorded && at <= intent {
			continue
		}
		call.Step, call.Deadline, call.Finishing, call.Quiet = s.Name, s.Deadline, s.Finishing, s.Quiet
		call.Recorded = plan.Recorded || intent >= 0 && at > intent
		done, err := e.perform(ctx, s, &call)
		if err != nil {
			return err
		}
		if !done {
			break
		}
	}
	return e.renewIfDue(ctx)
}

// perform repeats a step until it is done, or its operation is no longer the one to do.
func (e *engine) perform(ctx workflow.Context, s Step, call *step.Call) (done bool, err error) {
	if s.StartsChild || s.StopsChild {
		e.child.want(ctx, s.StartsChild)
	}
	s.Summary = fmt.Sprintf("%s: %s", call.Operation, s.Summary)
	workflow.SetCurrentDetails(ctx, s.Summary)
	for failures, rechecks := 0, 0; err == nil; call.First = false {
		var result step.Result
		call.Requests, call.Unsettled = e.absorb(), e.unsettled(ctx)
		failure := execute(ctx, s, *call, &result)
		if failure != nil || result.Retried {
			e.UnsureSince = workflow.Now(ctx)
		}
		if failure != nil {
			err = e.wait(ctx, "Back off: "+s.Name+" failed", Backoff(failures))
			failures++
			continue
		}
		if result.Outcome == step.OutcomeSuperseded {
			// The requests stay: they may be meant for the operation that follows.
			return false, nil
		}
		e.Requests, failures = step.Requests{}, 0
		if result.Unreported != nil {
			call.Unreported = append(call.Unreported, *result.Unreported)
			return true, nil
		}
		call.First, call.Unreported = false, nil
		if result.Outcome == step.OutcomeDone {
			return true, nil
		}
		err = e.wait(ctx, waitSummary(result), sooner(recheck(rechecks), result.RecheckAfter))
		rechecks++
	}
	return false, err
}

// waitSummary labels a wait in the UI. Many messages already start with "Waiting".
func waitSummary(result step.Result) string {
	if strings.HasPrefix(result.Message, string(result.Outcome)) {
		return result.Message
	}
	return fmt.Sprintf("%s: %s", result.Outcome, result.Message)
}

func (e *engine) unsettled(ctx workflow.Context) time.Duration {
	if e.UnsureSince.IsZero() {
		return 0
	}
	return max(0, e.UnsureSince.Add(e.requestTimeout+settleMargin).Sub(workflow.Now(ctx)))
}

func (e *engine) renewIfDue(ctx workflow.Context) error {
	if DueForRenewal(ctx) {
		return errRenew
	}
	return nil
}

func execute(ctx workflow.Context, s Step, call step.Call, result any) error {
	return workflow.ExecuteActivity(WithActivity(ctx, s.Summary, s.Timeout), s.Name, call).Get(ctx, result)
}

// WithActivity sets the options that all our activities share. A zero timeout means the usual one.
func WithActivity(ctx workflow.Context, summary string, timeout time.Duration) workflow.Context {
	if timeout == 0 {
		timeout = attemptTimeout
	}
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: timeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: attemptPause, MaximumAttempts: step.Attempts},
	})
}
