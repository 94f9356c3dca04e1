package step

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// reportTime is kept back from an activity's time, to tell of a request that hung.
	reportTime = 2 * time.Second
	// raceTries bounds how often a step that lost a race is repeated within one attempt.
	raceTries = 5
	// observeDeadline is how long the live state may be unreadable before the resource is Stalled.
	observeDeadline = 10 * time.Minute
	observeRetry    = 10 * time.Second
)

// Runner turns the steps of one kind into activities.
type Runner[T v1alpha1.Resource] struct {
	Kind[T]
	Env        *Env
	Operations Operations
	// Observing, if set, is told that a resource is being observed by an attempt that began at some time, which answers all changes before.
	Observing func(key resource.Key, began time.Time)
}

// Activities gives all the kind's activities by type. observe is the type of the one that plans.
func (r *Runner[T]) Activities(observe string) map[string]any {
	activities := map[string]any{}
	if r.ChildActivities != nil {
		activities = r.ChildActivities(r)
	}
	activities[observe] = r.plan
	for name, step := range r.Steps {
		activities[name] = r.activity(step)
	}
	if _, protectable := resource.DeletionProtection(resource.New[T]()); protectable {
		activities[protect[T]().Name] = r.activity(holdDeletion[T])
	}
	return activities
}

// Store writes the kind's resources.
func (r *Runner[T]) Store() resource.Store {
	return resource.Store{Client: r.Env.Client, Events: r.Env.Events, Rules: r.Rules}
}

// FirstPlan gives the plan with which a workflow can begin at once, or nil.
func (r *Runner[T]) FirstPlan(object T) *Plan {
	if r.Opening == nil || object.GetProgress().Operation != nil || resource.Terminating(object) || resource.Applied.Text(object) != "" {
		return nil
	}
	return new(r.complete(object, r.Opening(object)))
}

func (r *Runner[T]) complete(object T, plan Plan) Plan {
	plan.Generation = object.GetGeneration()
	plan.Steps = r.Operations.Of(plan)
	if plan.Operation == v1alpha1.OperationDelete && resource.Protected(object) {
		plan.Steps = slices.Insert(plan.Steps, 0, protect[T]())
	}
	plan.Child = r.Child != nil && r.Child(object)
	plan.Worked = object.GetProgress().Operation != nil
	plan.RequestTimeout = r.Env.RequestTimeout
	return plan
}

func idle(plan Plan) bool { return plan.Operation == "" }

// plan is the activity that decides what a workflow does next. When that is nothing,
// it closes the last operation, which is what lets a resource become Ready.
func (r *Runner[T]) plan(ctx context.Context, call Call) (Plan, error) {
	for try := 1; ; try++ {
		plan, err := r.planOnce(ctx, call)
		if resource.IsRace(err) && try < raceTries {
			continue
		}
		if err != nil || plan.Error != "" {
			metrics.StepFailed(string(v1alpha1.OperationObserve), string(v1alpha1.OperationObserve))
		}
		return plan, err
	}
}

func (r *Runner[T]) planOnce(ctx context.Context, call Call) (Plan, error) {
	work, cancel := workTime(ctx)
	defer cancel()
	run, err := r.Begin(work, call)
	if run == nil {
		return Plan{Gone: err == nil}, err
	}

	plan, err := run.planNext(work)
	switch {
	case err == nil && idle(plan):
		return plan, resource.WriteStatus(ctx, run.Store, run.Resource, func(object T) {
			if run.report(object) {
				run.echo(object.GetProgress())
				closeOperation(object.GetProgress().Operation, run.began)
			}
		})
	case err == nil || run.observation != nil || activity.GetInfo(ctx).Attempt < Attempts:
		return plan, err
	}
	// A result, not an error, so that the workflow learns of the child whatever else is wrong.
	plan = r.complete(run.Resource, Plan{Error: err.Error()})
	name := string(v1alpha1.OperationObserve)
	run.Call = Call{Operation: v1alpha1.OperationObserve, Generation: plan.Generation, Steps: []string{name}, Step: name, First: true, Deadline: observeDeadline}
	run.Log.Error(err, "Could not read the live state; will retry")
	_, err = run.record(ctx, Result{}, err)
	return plan, err
}

func (r *Run[T]) planNext(ctx context.Context) (Plan, error) {
	if err := r.observe(ctx, idle); err != nil {
		return Plan{}, err
	}
	if idle(r.observation.Plan) && r.runner.OnRetry != nil && retried(r.handled, r.Resource, r.Call.Requests) {
		// A retry may make work due.
		if err := cmp.Or(r.runner.OnRetry(ctx, r), r.observe(ctx, idle)); err != nil {
			return Plan{}, err
		}
	}
	plan := r.observation.Plan
	if !idle(plan) {
		r.Log.Info("Starting "+string(plan.Operation), "next", plan.Operation, "generation", plan.Generation, "resumed", plan.Recorded)
	}
	return plan, r.acknowledge(ctx, idle(plan))
}

func (r *Runner[T]) activity(step Func[T]) func(context.Context, Call) (Result, error) {
	return func(ctx context.Context, call Call) (_ Result, failure error) {
		defer heartbeat(ctx)()
		work, cancel := workTime(ctx)
		defer cancel()
		defer func() {
			if failure != nil {
				metrics.StepFailed(string(call.Operation), call.Step)
			}
		}()
		for try := 1; ; try++ {
			run, err := r.Begin(work, call)
			if run == nil {
				return Superseded(), err
			}
			// The cache may be what made the last try lose.
			run.live = run.live || try > 1
			result, err := outcomeOf(run.attempt(work, step))
			if resource.IsRace(err) && try < raceTries {
				continue
			}
			result, err = run.conclude(ctx, work, result, err)
			result.Retried = activity.GetInfo(ctx).Attempt > 1
			return result, err
		}
	}
}

func (r *Run[T]) attempt(ctx context.Context, step Func[T]) (Result, error) {
	// A deletion pre-empts all other operations.
	if resource.Terminating(r.Resource) != (r.Call.Operation == v1alpha1.OperationDelete) && !r.Call.Uninterruptible || r.bypassesProtection() {
		return Superseded(), nil
	}
	if err := r.acknowledge(ctx, false); err != nil {
		return Result{}, err
	}
	if r.Aborted() && !r.Call.Uninterruptible {
		return Result{
			Outcome: OutcomeAborted,
			Reason:  v1alpha1.ReasonAborted,
			Message: string(r.Call.Operation) + " was aborted before step " + r.Call.Step +
				" finished. Nothing was rolled back. To go on, retry it or edit the spec.",
		}, nil
	}
	return step(ctx, r)
}

// conclude records a step's end. A step that did not succeed observes first,
// so that status follows the cluster during a long wait, and a newer spec can take over.
func (r *Run[T]) conclude(ctx, work context.Context, result Result, failure error) (Result, error) {
	attempt := activity.GetInfo(ctx).Attempt
	if failure != nil {
		r.Log.Error(failure, "Step failed; will retry", "attempt", attempt)
	}
	switch {
	case failure == nil && result.Outcome == OutcomeSuperseded:
		return result, nil
	case failure != nil || result.Outcome != OutcomeDone:
		if r.observation == nil {
			if err := r.observe(work, func(plan Plan) bool { return plan.Matches(r.Call) }); err != nil && failure == nil {
				r.Log.Error(err, "Could not read the live state")
				// No signal will come for the changes that this was to see.
				result = result.After(cmp.Or(min(result.RecheckAfter, observeRetry), observeRetry))
			}
		}
		// After a failure, the first attempt passes it on: the workflow must learn that a write may be under way.
		if r.superseded(result) && (failure == nil || attempt > 1) {
			return Superseded(), nil
		}
	case r.Call.Closes && r.Call.Operation != v1alpha1.OperationDelete:
		// If this fails, the workflow observes as usual, and tells of the error.
		if plan, err := r.planNext(work); err == nil {
			result.Next = &plan
		}
	}

	result, err := r.record(ctx, result, failure)
	if failure != nil {
		return Result{}, failure
	}
	return result, err
}

// Begin reads the resource that a call is about. It gives no run if the resource is gone, or no longer held for us.
func (r *Runner[T]) Begin(ctx context.Context, call Call) (*Run[T], error) {
	run := &Run[T]{Env: r.Env, Store: r.Store(), Resource: resource.New[T](), Call: call, runner: r, began: time.Now()}
	object := run.Resource
	object.SetNamespace(call.Ref.Namespace)
	object.SetName(call.Ref.Name)
	object.SetUID(call.Ref.UID)
	if exists, err := run.Store.Refresh(ctx, object); !exists {
		return nil, err
	}
	if !controllerutil.ContainsFinalizer(object, v1alpha1.Finalizer) {
		if resource.Terminating(object) {
			return nil, nil
		}
		return nil, errors.New(resource.Describe(object) + " has lost its finalizer, and nothing is made without it")
	}

	run.Log = r.Env.Log.WithValues(string(r.Noun), resource.KeyOf(object).String(), "workflowID", activity.GetInfo(ctx).WorkflowExecution.ID)
	if call.Step != "" {
		run.Log = run.Log.WithValues("operation", call.Operation, "step", call.Step)
	}
	run.handled = resource.ReadRequests(object)
	run.live = retried(run.handled, object, call.Requests)
	return run, nil
}

func workTime(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-reportTime))
}

// heartbeat tells Temporal that the worker is alive, until stop is called.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	if limit := activity.GetInfo(ctx).HeartbeatTimeout; limit > 0 {
		go func() {
			// A quick step sends none.
			_ = wait.PollUntilContextCancel(ctx, limit/5, false, func(ctx context.Context) (bool, error) {
				activity.RecordHeartbeat(ctx)
				return false, nil
			})
		}()
	}
	return stop
}
