package step

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Run is one attempt at a step.
type Run[T v1alpha1.Resource] struct {
	*Env
	Store resource.Store
	// Resource was read live when the attempt began. Writes through Store keep it up to date.
	Resource T
	Call     Call
	// Log carries the resource, the workflow ID and the step.
	Log logr.Logger

	runner  *Runner[T]
	began   time.Time
	handled resource.Requests
	// live keeps the attempt from the cache, as after a retry.
	live        bool
	observation *Observation[T]
	reports     []func(T)
}

// Observed hands over an observation that the step has made, so that it reaches status and is not made again.
// It says whether the step's operation is still the one to do.
func (r *Run[T]) Observed(observation Observation[T]) bool {
	observation.Plan = r.runner.complete(r.Resource, observation.Plan)
	r.observation = &observation
	return observation.Plan.Matches(r.Call)
}

// Observing belongs just before a snapshot is loaded. It spares the signal for any change that came before the attempt began.
func (r *Run[T]) Observing() {
	if r.runner.Observing != nil {
		r.runner.Observing(resource.KeyOf(r.Resource), r.began)
	}
}

// CacheServes says whether an observation may be tried on the cache first.
func (r *Run[T]) CacheServes() bool { return r.Leads() && !r.live }

// observe tries the cache, and believes it if what it shows is harmless and no worse than status. All else is read live.
func (r *Run[T]) observe(ctx context.Context, harmless func(Plan) bool) error {
	through := func(reader client.Reader) error {
		observation, err := r.runner.Kind.Observe(ctx, r.Env, reader, r.Resource.DeepCopyObject().(T))
		if r.observation = nil; err == nil {
			r.Observed(observation)
		}
		return err
	}
	r.Observing()
	if r.CacheServes() && through(r.Cache) == nil && harmless(r.observation.Plan) {
		reported := r.Resource.DeepCopyObject().(T)
		if r.observation.Report(reported); !r.Store.Rules.Worsens(r.Resource.GetProgress(), reported.GetProgress()) {
			return nil
		}
	}
	return through(r.Client)
}

// Report adds a change to the one status write that ends the step.
func (r *Run[T]) Report(change func(T)) {
	r.reports = append(r.reports, change)
}

// Show makes a condition False for a problem, or True if that is nil, in the status write that ends the step.
func (r *Run[T]) Show(condition string, problem *resource.Problem, fine string) {
	generation := r.Resource.GetGeneration()
	r.Report(func(object T) { problem.Report(object.GetProgress(), generation, condition, fine) })
}

// Event tells of something that happened, as a Kubernetes event and in the log.
func (r *Run[T]) Event(kind, reason, format string, args ...any) {
	message := resource.Trim(fmt.Sprintf(format, args...))
	r.Events.Event(r.Resource, kind, reason, message)
	r.Log.Info(message, "reason", reason)
}

// Began is when the step was first tried.
func (r *Run[T]) Began() time.Time {
	if current := resource.CurrentStep(r.Resource.GetProgress()); current != nil && current.Name == r.Call.Step && current.StartedAt != nil {
		return current.StartedAt.Time
	}
	return r.began
}

func (r *Run[T]) superseded(result Result) bool {
	switch {
	case r.observation == nil || r.Call.Uninterruptible:
		return false
	case result.Outcome == OutcomeAborted:
		// An abort holds whatever else there is to do, repairs too.
		return r.observation.Plan.Operation == ""
	default:
		return !r.observation.Plan.Matches(r.Call)
	}
}

// report writes the observation into status, unless that describes a newer generation.
func (r *Run[T]) report(object T) bool {
	progress := object.GetProgress()
	if r.observation == nil || r.observation.Plan.Generation < progress.ObservedGeneration {
		return false
	}
	progress.ObservedGeneration = r.observation.Plan.Generation
	r.observation.Report(object)
	progress.Warnings = slices.Concat(progress.Warnings, protectionWarnings(object))
	return true
}

// record writes the step's end to status. It gives the result back with the time of the step's deadline in it.
func (r *Run[T]) record(ctx context.Context, result Result, failure error) (Result, error) {
	if r.observation != nil && r.observation.Note != "" && failure == nil && result.Outcome == OutcomeWaiting {
		result.Message += " " + r.observation.Note
	}
	if failure == nil && result.Outcome == OutcomeDone && result.Then == nil && r.mayDeferStatus() {
		progress := r.Resource.GetProgress().DeepCopy()
		result.Unreported = new(recordStep(progress, r.Call, result, nil, r.began, time.Now()).step)
		r.tell(*result.Unreported)
		return result, nil
	}

	var entry entry
	err := resource.WriteStatus(ctx, r.Store, r.Resource, func(object T) {
		progress := object.GetProgress()
		reported := r.report(object)
		for _, report := range r.reports {
			report(object)
		}
		progress.ObservedGeneration = max(progress.ObservedGeneration, r.Call.Generation)
		r.echo(progress)
		entry = recordStep(progress, r.Call, result, failure, r.began, time.Now())
		if reported && result.Next != nil && result.Next.Operation == "" {
			closeOperation(progress.Operation, time.Now())
		}
	})
	if err != nil {
		return result, err
	}

	if entry.changed && failure == nil {
		r.tell(entry.step)
	}
	if entry.timeLeft > 0 && (result.RecheckAfter == 0 || entry.timeLeft < result.RecheckAfter) {
		result.RecheckAfter = entry.timeLeft
	}
	return result, nil
}

// mayDeferStatus is false while status asks something of a person, or has yet to answer one.
func (r *Run[T]) mayDeferStatus() bool {
	progress := r.Resource.GetProgress()
	if !r.Call.DeferStatus || r.Call.Closes || progress.LastHandledRetry != r.handled.Retry || progress.LastHandledAbort != r.handled.Abort {
		return false
	}
	current := resource.CurrentStep(progress)
	return progress.Operation == nil || current != nil && continues(progress.Operation, r.Call) &&
		(current.State == v1alpha1.StepRunning || current.State == v1alpha1.StepWaiting && current.Reason != v1alpha1.ReasonDeadlineExceeded)
}

func (r *Run[T]) tell(step v1alpha1.Step) {
	r.Log.Info("Step "+string(step.State), "reason", step.Reason, "detail", step.Message)
	if step.State == v1alpha1.StepSucceeded {
		metrics.StepFinished(string(r.Call.Operation), step.Name, step.FinishedAt.Sub(step.StartedAt.Time))
	}
}
