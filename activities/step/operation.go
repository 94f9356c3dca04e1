package step

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// entry is what recordStep wrote.
type entry struct {
	step v1alpha1.Step
	// changed says that the step's state or message changed.
	changed bool
	// timeLeft is the time until the deadline of a step that waits.
	timeLeft time.Duration
}

// recordStep puts the end of one attempt into the status' operation.
func recordStep(progress *v1alpha1.Progress, call Call, result Result, failure error, began, now time.Time) entry {
	if !continues(progress.Operation, call) {
		progress.Operation = openOperation(call, began)
	}
	operation := progress.Operation
	at := slices.Index(call.Steps, call.Step)
	for i := range operation.Steps[:at] {
		earlier := &operation.Steps[i]
		deferred := slices.IndexFunc(call.Unreported, func(step v1alpha1.Step) bool { return step.Name == earlier.Name })
		switch {
		case earlier.State == v1alpha1.StepSucceeded:
		case deferred >= 0:
			*earlier = call.Unreported[deferred]
		default:
			// A resumed operation passed it in an earlier run.
			earlier.State, earlier.Reason, earlier.Message = v1alpha1.StepSucceeded, "", ""
		}
	}
	step := &operation.Steps[at]
	before := *step
	if step.StartedAt == nil {
		step.StartedAt = stamp(began)
	}
	if step.Attempts == 0 || step.State == v1alpha1.StepFailing {
		step.Attempts++
	}

	if call.RecordsIntent && failure == nil && result.Outcome == OutcomeDone {
		// What follows a new intent starts afresh, deadlines and all.
		for i := at + 1; i < len(operation.Steps); i++ {
			operation.Steps[i] = v1alpha1.Step{Name: operation.Steps[i].Name, State: v1alpha1.StepPending}
		}
	}

	var timeLeft time.Duration
	switch {
	case failure == nil && result.Outcome == OutcomeDone && step.State == v1alpha1.StepSucceeded:
		// A repeat that found its work done keeps the first record.
	case failure == nil && result.Outcome == OutcomeDone:
		step.State, step.Reason, step.Message, step.FinishedAt = v1alpha1.StepSucceeded, "", resource.Trim(result.Message), stamp(now)
	default:
		timeLeft = recordUnfinished(step, call.Deadline, result, failure, now)
	}

	if step.State == v1alpha1.StepSucceeded && at+1 < len(operation.Steps) && operation.Steps[at+1].State == v1alpha1.StepPending {
		next := &operation.Steps[at+1]
		if next.State, next.StartedAt = v1alpha1.StepRunning, stamp(now); result.Then != nil {
			recordUnfinished(next, 0, *result.Then, nil, now)
		}
	}
	operation.CurrentStep = resource.CurrentStep(progress).Name
	return entry{step: *step, changed: step.State != before.State || step.Message != before.Message, timeLeft: timeLeft}
}

func recordUnfinished(step *v1alpha1.Step, deadline time.Duration, result Result, failure error, now time.Time) (timeLeft time.Duration) {
	wasHeld := step.State == v1alpha1.StepBlocked || step.State == v1alpha1.StepAborted || resource.Queues(step.Reason)
	step.State, step.Reason, step.Message, step.FinishedAt = v1alpha1.StepState(result.Outcome), result.Reason, result.Message, nil
	if failure != nil {
		step.State, step.Reason, step.LastError = v1alpha1.StepFailing, v1alpha1.ReasonStepFailed, resource.Trim(failure.Error())
		step.Message = fmt.Sprintf("Step %s failed, and is tried again with back-off: %s", step.Name, step.LastError)
	}
	if deadline > 0 && !resource.Queues(step.Reason) && (step.State == v1alpha1.StepWaiting || step.State == v1alpha1.StepFailing) {
		if wasHeld {
			// The time that a person or a queue took does not count.
			step.ResumedAt = stamp(now)
		}
		timeLeft = cmp.Or(step.ResumedAt, step.StartedAt).Add(deadline).Sub(now)
		if timeLeft <= 0 {
			step.Reason = v1alpha1.ReasonDeadlineExceeded
			step.Message = fmt.Sprintf("Step %s has taken longer than %s, and is still watched. %s", step.Name, resource.Lasting(deadline), step.Message)
		}
	}
	step.Message = resource.Trim(step.Message)
	return timeLeft
}

// continues says whether a call belongs to the operation in status. One that a new workflow run
// takes up again does, so that its times and deadlines survive.
func continues(operation *v1alpha1.Operation, call Call) bool {
	if operation == nil || operation.FinishedAt != nil || operation.Type != call.Operation || operation.Generation != call.Generation ||
		!slices.EqualFunc(operation.Steps, call.Steps, func(step v1alpha1.Step, name string) bool { return step.Name == name }) {
		return false
	}
	return !call.First || operation.Steps[len(operation.Steps)-1].State != v1alpha1.StepSucceeded
}

func openOperation(call Call, began time.Time) *v1alpha1.Operation {
	operation := &v1alpha1.Operation{Type: call.Operation, Generation: call.Generation, StartedAt: stamp(began)}
	if len(call.Unreported) > 0 {
		operation.StartedAt = call.Unreported[0].StartedAt
	}
	for _, name := range call.Steps {
		operation.Steps = append(operation.Steps, v1alpha1.Step{Name: name, State: v1alpha1.StepPending})
	}
	return operation
}

func closeOperation(operation *v1alpha1.Operation, now time.Time) {
	if operation == nil || operation.FinishedAt != nil {
		return
	}
	operation.CurrentStep, operation.FinishedAt = "", stamp(now)
	for i := range operation.Steps {
		if step := &operation.Steps[i]; step.State != v1alpha1.StepSucceeded {
			step.State, step.Reason, step.Message = v1alpha1.StepSkipped, "", ""
		}
	}
}

func stamp(at time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: at.Truncate(time.Microsecond)}
}
