package step

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Run is one attempt at a step.
type Run[T status.Resource] struct {
	// Resource was read live when the attempt began.
	Resource T
	Call     Call
	// Log carries the resource, the workflow ID and the step.
	Log logr.Logger

	store   *status.Store[T]
	onRetry func(context.Context, *Run[T]) error
	began   time.Time
	handled handled
	found   *Findings[T]
	reports []func(T)
}

// Found hands over a full look that the step took, so that it reaches status and is not taken again.
// It says whether the step's operation is still the one to do.
func (r *Run[T]) Found(found Findings[T]) bool {
	found.Plan.Generation = r.Resource.GetGeneration()
	r.found = &found
	return found.Plan.Matches(r.Call)
}

// Report adds a change to the one status write that ends the step.
func (r *Run[T]) Report(change func(T)) {
	r.reports = append(r.reports, change)
}

// Annotate stores an annotation at once. A step uses it to record an intent before its effect.
func (r *Run[T]) Annotate(ctx context.Context, key, value string) error {
	return r.store.Annotate(ctx, r.Resource, key, value)
}

// Event tells of something that happened, as a Kubernetes event and in the log.
func (r *Run[T]) Event(kind, reason, format string, args ...any) {
	message := status.Trim(fmt.Sprintf(format, args...))
	r.store.Events.Event(r.Resource, kind, reason, message)
	r.Log.Info(message, "reason", reason)
}

func (r *Run[T]) superseded(result Result) bool {
	switch {
	case r.found == nil || r.Call.Finishing:
		return false
	case result.Outcome == OutcomeAborted:
		// An abort holds whatever else there is to do, repairs too.
		return r.found.Plan.Operation == ""
	default:
		return !r.found.Plan.Matches(r.Call)
	}
}

// record writes the step's end to status. It gives the result back with the time of the step's deadline in it.
func (r *Run[T]) record(ctx context.Context, result Result, failure error) (Result, error) {
	if r.found != nil && r.found.Note != "" && failure == nil && result.Outcome == OutcomeWaiting {
		result.Message += " " + r.found.Note
	}
	if failure == nil && result.Outcome == OutcomeDone && r.mayStayQuiet() {
		result.Unreported = &v1alpha1.Step{
			Name: r.Call.Step, State: v1alpha1.StepSucceeded, Attempts: 1,
			StartedAt: stamp(r.began), FinishedAt: stamp(time.Now()), Message: status.Trim(result.Message),
		}
		r.tell(*result.Unreported)
		return result, nil
	}
	var entry entry
	err := r.store.Write(ctx, r.Resource, func(resource T) {
		progress := r.store.Progress(resource)
		if r.found != nil && r.found.Plan.Generation >= progress.ObservedGeneration {
			progress.ObservedGeneration = r.found.Plan.Generation
			r.found.Report(resource)
		}
		for _, report := range r.reports {
			report(resource)
		}
		progress.ObservedGeneration = max(progress.ObservedGeneration, r.Call.Generation)
		r.handled.echo(progress)
		entry = recordStep(progress, r.Call, result, failure, r.began, time.Now())
	})
	if err != nil {
		return result, err
	}
	if entry.news && failure == nil {
		r.tell(entry.step)
	}
	if entry.timeLeft > 0 && (result.RecheckAfter == 0 || entry.timeLeft < result.RecheckAfter) {
		result.RecheckAfter = entry.timeLeft
	}
	return result, nil
}

// mayStayQuiet is false while status shows anything that the step's success would make untrue.
func (r *Run[T]) mayStayQuiet() bool {
	progress := r.store.Progress(r.Resource)
	if !r.Call.Quiet || progress.LastHandledRetry != r.handled.Retry || progress.LastHandledAbort != r.handled.Abort {
		return false
	}
	current := status.CurrentStep(progress)
	return progress.Operation == nil || current != nil && current.State == v1alpha1.StepRunning && continues(progress.Operation, r.Call)
}

func (r *Run[T]) tell(step v1alpha1.Step) {
	r.Log.Info("Step "+string(step.State), "reason", step.Reason, "detail", step.Message)
	if step.State == v1alpha1.StepSucceeded {
		metrics.StepFinished(string(r.Call.Operation), step.Name, step.FinishedAt.Sub(step.StartedAt.Time))
	}
}
