// Package engine is the loop that every one of our workflows runs: observe the live state,
// go through the steps of the operation that it calls for, and wait for a signal.
//
// Running workflows replay this code. A change in the order or kind of its commands
// needs workflow.GetVersion; the recorded histories under test/ catch a slip.
package engine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
)

// Definition is a kind's workflow.
type Definition struct {
	// Name is the workflow type.
	Name string
	// IDPrefix begins the workflow IDs.
	IDPrefix string
	// Observe is the activity that makes the plan.
	Observe    string
	Operations step.Operations
	// Child, if it has a name, is a workflow that runs beside the operations.
	Child Child
}

// ID is the workflow ID for a resource. The UID keeps a new resource's signals from the dying run of an old one.
func (d Definition) ID(ref step.Ref) string {
	// A kind that belongs to the whole cluster has no namespace.
	return path.Join(d.IDPrefix, ref.Namespace, ref.Name, string(ref.UID))
}

// Register makes the workflow, and its child, known to a worker or replayer.
func (d Definition) Register(registry Registry) {
	registry.RegisterWorkflowWithOptions(d.run, workflow.RegisterOptions{Name: d.Name})
	if d.Child.Name != "" {
		registry.RegisterWorkflowWithOptions(d.Child.Workflow, workflow.RegisterOptions{Name: d.Child.Name})
	}
}

func (d Definition) run(ctx workflow.Context, input Input) error { return Run(ctx, d, input) }

// Registry is a worker or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

// Input starts a workflow. All but Ref is carried over continue-as-new.
type Input struct {
	Ref      step.Ref      `json:"ref"`
	Requests step.Requests `json:"requests,omitzero"`
	Child    bool          `json:"child,omitempty"`
	// InDoubtSince is when a write's outcome was last unknown.
	InDoubtSince time.Time `json:"unsureSince,omitzero"`
	// Plan, if there is one, is followed in place of the next observation.
	Plan *step.Plan `json:"plan,omitempty"`
}

// errContinueAsNew unwinds to the top of the loop, which then continues as new.
var errContinueAsNew = errors.New("time to continue as new")

type engine struct {
	Definition
	Input
	requestTimeout time.Duration
	signals        signals
	child          child
	throttle       throttle
}

// Run is the body of a workflow.
func Run(ctx workflow.Context, definition Definition, input Input) error {
	e := &engine{Definition: definition, Input: input, signals: listen(ctx)}
	e.child = child{Child: definition.Child, ref: input.Ref}
	e.child.want(ctx, input.Child)

	err := e.loop(ctx)
	e.Input.Child = e.child.wanted
	e.child.stop(ctx)
	if !errors.Is(err, errContinueAsNew) {
		return err
	}
	// Nothing may block after this, or a signal could slip in and be lost. The next run observes for itself.
	e.drainSignals()
	e.Plan = nil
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
			e.InDoubtSince = workflow.Now(ctx)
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
	if plan := e.Plan; plan != nil {
		e.Plan = nil
		e.accept(ctx, *plan)
		return *plan, nil
	}
	for failures := 0; ; failures++ {
		var plan step.Plan
		call := step.Call{Ref: e.Ref, Requests: e.drainSignals()}
		err := execute(ctx, step.Spec{Name: e.Observe, Summary: "Compare the live state with the spec"}, call, &plan)
		if err == nil && !plan.Gone {
			e.accept(ctx, plan)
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

func (e *engine) accept(ctx workflow.Context, plan step.Plan) {
	e.requestTimeout = plan.RequestTimeout
	e.child.want(ctx, plan.Child)
}

// stepsOf falls back, for a plan of release 0.1.0, on the lists as that release had them.
func (e *engine) stepsOf(ctx workflow.Context, plan step.Plan) []step.Spec {
	steps := slices.Clone(plan.Steps)
	if steps == nil {
		steps = slices.DeleteFunc(e.Operations.Of(plan), func(s step.Spec) bool { return s.Added })
	}
	return slices.DeleteFunc(steps, func(s step.Spec) bool { return s.IfInDoubt && e.inDoubt(ctx) == 0 })
}

func (e *engine) operate(ctx workflow.Context, plan step.Plan) error {
	if pause := e.throttle.pause(workflow.Now(ctx)); pause > 0 {
		return Sleep(ctx, "Slow down: something keeps undoing the work", pause)
	}
	steps := e.stepsOf(ctx, plan)
	if len(steps) == 0 {
		// Only a plan without steps can name an operation that this worker does not know.
		return e.wait(ctx, fmt.Sprintf("Waiting for a worker that knows %s", plan.Operation), firstRecheck)
	}
	call := step.Call{Ref: e.Ref, Operation: plan.Operation, Generation: plan.Generation, First: true}
	for _, s := range steps {
		call.Steps = append(call.Steps, s.Name)
	}
	intent := slices.IndexFunc(steps, func(s step.Spec) bool { return s.RecordsIntent })
	for at, s := range steps {
		if plan.Recorded && at <= intent {
			continue
		}
		call.Step, call.Deadline, call.Closes = s.Name, s.Deadline, plan.Steps != nil && at == len(steps)-1
		call.RecordsIntent, call.Uninterruptible, call.DeferStatus = s.RecordsIntent, s.Uninterruptible, s.DeferStatus
		call.Recorded = plan.Recorded || intent >= 0 && at > intent
		if plan.Subject != "" {
			s.Summary = plan.Subject + ": " + s.Summary
		}
		done, err := e.perform(ctx, s, &call, plan.Steps != nil)
		if err != nil {
			return err
		}
		if !done {
			break
		}
	}
	return e.continueAsNewIfDue(ctx)
}

// perform repeats a step until it is done, or its operation is no longer the one to do. planned says that the plan carried it.
func (e *engine) perform(ctx workflow.Context, s step.Spec, call *step.Call, planned bool) (done bool, err error) {
	if s.StartsChild || s.StopsChild {
		e.child.want(ctx, s.StartsChild)
	}
	if s.StartsChild && planned {
		e.child.awaitStart(ctx)
	}
	s.Summary = fmt.Sprintf("%s: %s", call.Operation, s.Summary)
	workflow.SetCurrentDetails(ctx, s.Summary)
	for failures, rechecks := 0, 0; err == nil; call.First = false {
		var result step.Result
		call.Requests, call.InDoubt = e.drainSignals(), e.inDoubt(ctx)
		failure := execute(ctx, s, *call, &result)
		if failure != nil || result.Retried {
			e.InDoubtSince = workflow.Now(ctx)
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
		if result.Then != nil {
			return true, e.wait(ctx, waitSummary(*result.Then), sooner(firstRecheck, result.Then.RecheckAfter))
		}
		if result.Outcome == step.OutcomeDone {
			e.Plan = result.Next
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

func (e *engine) inDoubt(ctx workflow.Context) time.Duration {
	if e.InDoubtSince.IsZero() {
		return 0
	}
	return max(0, e.InDoubtSince.Add(e.requestTimeout+settleMargin).Sub(workflow.Now(ctx)))
}

func (e *engine) continueAsNewIfDue(ctx workflow.Context) error {
	if ShouldContinueAsNew(ctx) {
		return errContinueAsNew
	}
	return nil
}

func execute(ctx workflow.Context, s step.Spec, call step.Call, result any) error {
	options := workflow.WithHeartbeatTimeout(WithActivity(ctx, s.Summary, s.Timeout), s.Heartbeat)
	if s.Queue != "" {
		options = workflow.WithTaskQueue(options, workflow.GetInfo(ctx).TaskQueueName+string(s.Queue))
		options = workflow.WithScheduleToStartTimeout(options, queueTimeout(s.Queue))
	}
	return workflow.ExecuteActivity(options, s.Name, call).Get(ctx, result)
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
