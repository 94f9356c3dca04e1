package step

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

const (
	// reportTime is kept back from an activity's time, to tell of a request that hung.
	reportTime = 2 * time.Second
	// raceTries bounds how often a step that lost a race is repeated within one attempt.
	raceTries = 5
	// observeDeadline is how long the live state may be unreadable before the resource is Stalled.
	observeDeadline = 10 * time.Minute
)

// Findings are the result of a full look at a resource and its surroundings.
type Findings[T status.Resource] struct {
	Plan Plan
	// Report writes what was found into the status. It must set every condition that Ready needs.
	Report func(T)
	// Note tells of something that is held behind the running operation.
	Note string
}

// Func is a step. It must be safe to repeat, and must not wait.
type Func[T status.Resource] func(context.Context, *Run[T]) (Result, error)

// Runner turns the steps of one kind into activities.
type Runner[T status.Resource] struct {
	Store *status.Store[T]
	Log   logr.Logger
	// Survey looks at the live state and changes nothing. For a resource that is being deleted it plans Delete.
	Survey func(context.Context, T) (Findings[T], error)
	// Opening, if set, may spare a new resource's first Survey, by naming an operation that begins with one anyway.
	Opening func(context.Context, T) (Plan, error)
	// Child, if set, says whether the resource needs its child workflow.
	Child func(T) bool
	// OnRetry, if set, runs when a person asks for a retry, before the request counts as handled. It must be safe to repeat.
	OnRetry        func(context.Context, *Run[T]) error
	RequestTimeout time.Duration
}

// Observe is the activity that decides what a workflow does next. When that is nothing,
// it closes the last operation, which is what lets a resource become Ready.
func (r *Runner[T]) Observe(ctx context.Context, call Call) (Plan, error) {
	for try := 1; ; try++ {
		plan, err := r.observe(ctx, call)
		if kube.IsRace(err) && try < raceTries {
			continue
		}
		if err != nil || plan.Error != "" {
			metrics.StepFailed(string(v1alpha1.OperationObserve), string(v1alpha1.OperationObserve))
		}
		return plan, err
	}
}

func (r *Runner[T]) observe(ctx context.Context, call Call) (Plan, error) {
	work, cancel := workTime(ctx)
	defer cancel()
	if r.Store.Observing != nil {
		r.Store.Observing(kube.Key{Namespace: call.Ref.Namespace, Name: call.Ref.Name})
	}
	run, err := r.Begin(work, call)
	if run == nil {
		return Plan{Gone: err == nil}, err
	}
	found, err := r.look(work, run.Resource)
	plan := found.Plan
	plan.Generation = run.Resource.GetGeneration()
	plan.Child = r.Child != nil && r.Child(run.Resource)
	plan.Worked = r.Store.Progress(run.Resource).Operation != nil
	plan.RequestTimeout = r.RequestTimeout
	if err != nil {
		if activity.GetInfo(ctx).Attempt < Attempts {
			return Plan{}, err
		}
		// A result, not an error, so that the workflow learns of the child whatever else is wrong.
		plan.Operation, plan.Error = "", err.Error()
		name := string(v1alpha1.OperationObserve)
		run.Call = Call{Operation: v1alpha1.OperationObserve, Generation: plan.Generation, Steps: []string{name}, Step: name, First: true, Deadline: observeDeadline}
		run.Log.Error(err, "Could not read the live state; will retry")
		_, err = run.record(ctx, Result{}, err)
		return plan, err
	}
	idle := plan.Operation == ""
	if !idle {
		run.Log.Info("Starting "+string(plan.Operation), "operation", plan.Operation, "generation", plan.Generation, "resumed", plan.Recorded)
	}
	if err := run.acknowledge(work, idle); err != nil || !idle {
		return plan, err
	}
	return plan, r.Store.Write(ctx, run.Resource, func(resource T) {
		progress := r.Store.Progress(resource)
		if progress.ObservedGeneration > plan.Generation {
			return
		}
		progress.ObservedGeneration = plan.Generation
		found.Report(resource)
		run.handled.echo(progress)
		closeOperation(progress.Operation, run.began)
	})
}

func (r *Runner[T]) look(ctx context.Context, resource T) (Findings[T], error) {
	if r.Opening != nil && r.Store.Progress(resource).Operation == nil && resource.GetDeletionTimestamp() == nil {
		if plan, err := r.Opening(ctx, resource); err != nil || plan.Operation != "" {
			return Findings[T]{Plan: plan}, err
		}
	}
	return r.Survey(ctx, resource)
}

// Activity makes an activity of a step.
func (r *Runner[T]) Activity(step Func[T]) func(context.Context, Call) (Result, error) {
	return func(ctx context.Context, call Call) (_ Result, failure error) {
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
			result, err := r.attempt(work, run, step)
			if kube.IsRace(err) && try < raceTries {
				continue
			}
			result, err = r.conclude(ctx, work, run, result, err)
			result.Retried = activity.GetInfo(ctx).Attempt > 1
			return result, err
		}
	}
}

func (r *Runner[T]) attempt(ctx context.Context, run *Run[T], step Func[T]) (Result, error) {
	// A deletion pre-empts all other operations.
	deleting := run.Resource.GetDeletionTimestamp() != nil
	if deleting != (run.Call.Operation == v1alpha1.OperationDelete) && !run.Call.Finishing {
		return Superseded(), nil
	}
	if err := run.acknowledge(ctx, false); err != nil {
		return Result{}, err
	}
	if run.Aborted() && !run.Call.Finishing {
		return Result{
			Outcome: OutcomeAborted,
			Reason:  v1alpha1.ReasonAborted,
			Message: string(run.Call.Operation) + " was aborted before step " + run.Call.Step +
				" finished. Nothing was rolled back. To go on, retry it or edit the spec.",
		}, nil
	}
	return step(ctx, run)
}

// conclude records a step's end. A step that did not succeed takes a full look first,
// so that status follows the cluster during a long wait, and a newer wish can take over.
func (r *Runner[T]) conclude(ctx, work context.Context, run *Run[T], result Result, failure error) (Result, error) {
	if failure == nil && result.Outcome == OutcomeSuperseded {
		return result, nil
	}
	if failure != nil {
		run.Log.Error(failure, "Step failed; will retry", "attempt", activity.GetInfo(ctx).Attempt)
	}
	if failure != nil || result.Outcome != OutcomeDone {
		if run.found == nil {
			found, err := r.Survey(work, run.Resource)
			if err == nil {
				run.Found(found)
			} else if failure == nil {
				run.Log.Error(err, "Could not read the live state")
			}
		}
		// After a failure, the first attempts pass it on: the workflow must learn that a write may be under way.
		firstFailure := failure != nil && activity.GetInfo(ctx).Attempt == 1
		if run.superseded(result) && !firstFailure {
			return Superseded(), nil
		}
	}
	result, err := run.record(ctx, result, failure)
	if failure != nil {
		return Result{}, failure
	}
	return result, err
}

// Begin reads the resource that a call is about. It gives no run if the resource is gone, or no longer held for us.
func (r *Runner[T]) Begin(ctx context.Context, call Call) (*Run[T], error) {
	began := time.Now()
	key := kube.Key{Namespace: call.Ref.Namespace, Name: call.Ref.Name}
	resource, found, err := r.Store.Get(ctx, key)
	if err != nil || !found || resource.GetUID() != call.Ref.UID {
		return nil, err
	}
	if !slices.Contains(resource.GetFinalizers(), v1alpha1.Finalizer) {
		if resource.GetDeletionTimestamp() != nil {
			return nil, nil
		}
		return nil, errors.New(r.Store.Kind.Describe(key) + " has lost its finalizer, and nothing is made without it")
	}
	// DPFHCPBridge logs as bridge, DPUHost as host.
	noun := strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(r.Store.Kind.Name, "DPFHCP"), "DPU"))
	log := r.Log.WithValues(noun, key.String(), "workflowID", activity.GetInfo(ctx).WorkflowExecution.ID)
	if call.Step != "" {
		log = log.WithValues("operation", call.Operation, "step", call.Step)
	}
	return &Run[T]{Resource: resource, Call: call, Log: log, store: r.Store, onRetry: r.OnRetry, began: began, handled: readHandled(resource)}, nil
}

// Destructive makes a step that only the resource's own deletionTimestamp lets run, whatever its call claims.
func Destructive[T status.Resource](step Func[T]) Func[T] {
	return func(ctx context.Context, run *Run[T]) (Result, error) {
		if run.Resource.GetDeletionTimestamp() == nil {
			return Superseded(), nil
		}
		return step(ctx, run)
	}
}

// AwaitLateWrites is a step that waits until no write of unknown outcome can land any more.
func AwaitLateWrites[T status.Resource](_ context.Context, run *Run[T]) (Result, error) {
	if run.Call.Unsettled > 0 {
		return Waiting(v1alpha1.ReasonDeleting,
			"An earlier write has an unknown outcome and may still land; waiting out its timeout, so that nothing is left behind.",
		).After(run.Call.Unsettled), nil
	}
	return Done("No write is under way."), nil
}

// RemoveFinalizer is the last step of a deletion.
func RemoveFinalizer[T status.Resource](ctx context.Context, run *Run[T]) (Result, error) {
	if run.Resource.GetDeletionTimestamp() == nil {
		return Superseded(), nil
	}
	if err := run.store.SetFinalizer(ctx, run.Resource, false); err != nil {
		return Result{}, err
	}
	run.Event(corev1.EventTypeNormal, "Deleted", "Clean-up is complete.")
	return Done("Removed the finalizer."), nil
}

func workTime(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-reportTime))
}
