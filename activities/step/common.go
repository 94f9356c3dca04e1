package step

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ErrSuperseded is Superseded for the helpers of a step.
var ErrSuperseded = errors.New("the operation is no longer the one to do")

// Held is the result of a step that a problem keeps from going on.
func Held(problem *resource.Problem) Result {
	if problem.Transient {
		return Waiting(problem.Reason, "%s", problem.Message)
	}
	return Blocked(problem.Reason, "%s", problem.Message)
}

// outcomeOf turns the errors that are no failure into results.
func outcomeOf(result Result, err error) (Result, error) {
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return Held(problem).After(result.RecheckAfter), nil
	}
	if errors.Is(err, ErrSuperseded) {
		return Superseded(), nil
	}
	return result, err
}

// PollAfter is the pause before asking a server again that no watch covers. It grows with the time already waited.
func PollAfter(since time.Time) time.Duration {
	return min(max(time.Since(since)/4, 500*time.Millisecond), time.Minute)
}

// Destructive makes a step that only the resource's own deletionTimestamp lets run, whatever its call claims.
func Destructive[T v1alpha1.Resource](step Func[T]) Func[T] {
	return func(ctx context.Context, run *Run[T]) (Result, error) {
		if !resource.Terminating(run.Resource) {
			return Superseded(), nil
		}
		return step(ctx, run)
	}
}

// AwaitLateWrites is a step that waits until no write of unknown outcome can land any more.
func AwaitLateWrites[T v1alpha1.Resource](_ context.Context, run *Run[T]) (Result, error) {
	if run.Call.InDoubt > 0 {
		return Waiting(v1alpha1.ReasonDeleting,
			"An earlier write has an unknown outcome and may still land; waiting out its timeout, so that nothing is left behind.",
		).After(run.Call.InDoubt), nil
	}
	return Done("No write is under way."), nil
}

// AwaitDependents is a step that waits until the resources that depend on this one are gone.
func AwaitDependents[T v1alpha1.Resource](ctx context.Context, run *Run[T]) (Result, error) {
	if run.Dependents == nil {
		return Done("Nothing can depend on the %s.", run.runner.Noun), nil
	}
	dependents, err := run.Dependents(ctx, run.Client, run.Resource)
	if len(dependents) > 0 {
		return Blocked(v1alpha1.ReasonDeletionBlocked, "Waiting for %s to be deleted first.", resource.DescribeAll(dependents)), nil
	}
	return Done("Nothing depends on the %s.", run.runner.Noun), err
}

// RemoveFinalizer is the last step of a deletion.
func RemoveFinalizer[T v1alpha1.Resource](ctx context.Context, run *Run[T]) (Result, error) {
	if !resource.Terminating(run.Resource) {
		return Superseded(), nil
	}
	if err := run.Store.SetFinalizer(ctx, run.Resource, false); err != nil {
		return Result{}, err
	}
	run.Event(corev1.EventTypeNormal, "Deleted", "Clean-up is complete.")
	return Done("Removed the finalizer."), nil
}
