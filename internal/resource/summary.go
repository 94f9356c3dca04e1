package resource

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// maxMessage leaves room for a dozen problems, and keeps a status small.
const maxMessage = 4096

// Rules say how a kind's Ready, Reconciling, Stalled and phase follow from the rest of its status.
type Rules struct {
	// Parts are the conditions that must all be True for Ready, the most fundamental first.
	Parts []string
	// Optional are the parts that count only for a resource that has the condition.
	Optional []string
	// Transient are the reasons for a False part that clear without a person.
	Transient []string
	// ReadyMessage says what Ready means.
	ReadyMessage string
	// Phase gives the phase while an operation is at a step.
	Phase func(v1alpha1.OperationType, v1alpha1.Step) v1alpha1.Phase
}

// verdict is why a resource is not Ready.
type verdict struct {
	phase           v1alpha1.Phase
	stalled         bool
	reason, message string
}

// SetCondition writes one condition.
func SetCondition(progress *v1alpha1.Progress, generation int64, condition string, holds bool, reason, message string) {
	state := metav1.ConditionFalse
	if holds {
		state = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&progress.Conditions, metav1.Condition{
		Type: condition, Status: state, Reason: reason, Message: Trim(message), ObservedGeneration: generation,
	})
}

// Trim caps the length of a message.
func Trim(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

// CurrentStep gives the step at which an open operation stands, or nil.
func CurrentStep(progress *v1alpha1.Progress) *v1alpha1.Step {
	operation := progress.Operation
	if operation == nil || operation.FinishedAt != nil || len(operation.Steps) == 0 {
		return nil
	}
	at := slices.IndexFunc(operation.Steps, func(step v1alpha1.Step) bool { return step.State != v1alpha1.StepSucceeded })
	if at < 0 {
		// An operation stays open until a last look has confirmed its result.
		at = len(operation.Steps) - 1
	}
	return &operation.Steps[at]
}

// begun says whether a workflow has written to the status yet.
func (r Rules) begun(progress *v1alpha1.Progress) bool {
	return progress.Operation != nil || slices.ContainsFunc(progress.Conditions, func(c metav1.Condition) bool { return slices.Contains(r.Parts, c.Type) })
}

// Summarize derives Ready, Reconciling, Stalled and the phase.
func (r Rules) Summarize(progress *v1alpha1.Progress, resource metav1.Object) {
	if !r.begun(progress) || progress.ObservedGeneration <= 0 {
		progress.ObservedGeneration = resource.GetGeneration()
	}
	generation := progress.ObservedGeneration
	why, notReady := r.judge(progress)
	if !notReady {
		why = verdict{phase: v1alpha1.PhaseReady, reason: v1alpha1.ReasonAsExpected, message: r.ReadyMessage}
	}
	if resource.GetDeletionTimestamp() != nil && why.phase != v1alpha1.PhaseAborted {
		why.phase = v1alpha1.PhaseDeleting
	}
	progress.Phase = why.phase
	SetCondition(progress, generation, v1alpha1.ConditionReady, !notReady, why.reason, why.message)
	flag := func(condition string, raised bool) {
		if raised {
			SetCondition(progress, generation, condition, true, why.reason, why.message)
		} else {
			SetCondition(progress, generation, condition, false, v1alpha1.ReasonAsExpected, "")
		}
	}
	flag(v1alpha1.ConditionReconciling, notReady && !why.stalled)
	flag(v1alpha1.ConditionStalled, notReady && why.stalled)
}

func (r Rules) judge(progress *v1alpha1.Progress) (verdict, bool) {
	if step := CurrentStep(progress); step != nil {
		return r.judgeStep(progress.Operation.Type, *step), true
	}
	if !r.begun(progress) {
		why := verdict{phase: v1alpha1.PhasePending, reason: v1alpha1.ReasonPending, message: "Waiting for the workflow to start."}
		if health := meta.FindStatusCondition(progress.Conditions, v1alpha1.ConditionOrchestratorHealthy); health != nil && health.Status == metav1.ConditionFalse {
			why.reason, why.message = health.Reason, health.Message
		}
		return why, true
	}
	var transient *verdict
	for _, name := range r.Parts {
		part := meta.FindStatusCondition(progress.Conditions, name)
		if part == nil && slices.Contains(r.Optional, name) {
			continue
		}
		if part == nil {
			part = &metav1.Condition{Reason: v1alpha1.ReasonPending, Message: name + " has not been checked yet."}
		}
		why := verdict{phase: v1alpha1.PhaseDegraded, reason: part.Reason, message: part.Message}
		switch {
		case part.Status == metav1.ConditionTrue:
		case !r.isTransient(part.Reason):
			why.stalled = true
			return why, true
		case transient == nil:
			if part.Reason == v1alpha1.ReasonPending {
				why.phase = v1alpha1.PhaseProvisioning
			}
			transient = &why
		}
	}
	if transient != nil {
		return *transient, true
	}
	return verdict{}, false
}

func (r Rules) judgeStep(operation v1alpha1.OperationType, step v1alpha1.Step) verdict {
	why := verdict{phase: r.Phase(operation, step), reason: step.Reason, message: step.Message}
	switch step.State {
	case v1alpha1.StepAborted:
		why.phase, why.stalled = v1alpha1.PhaseAborted, true
	case v1alpha1.StepBlocked:
		why.stalled = true
	case v1alpha1.StepWaiting, v1alpha1.StepFailing:
		why.stalled = step.Reason == v1alpha1.ReasonDeadlineExceeded
	default:
		why.reason, why.message = v1alpha1.ReasonProgressing, fmt.Sprintf("%s is at step %s.", operation, step.Name)
	}
	return why
}

func (r Rules) isTransient(reason string) bool {
	return reason == v1alpha1.ReasonPending || reason == v1alpha1.ReasonProgressing || slices.Contains(r.Transient, reason)
}

// Worsens says whether a change of status takes a part out of order, or blames a person for something new.
func (r Rules) Worsens(before, after *v1alpha1.Progress) bool {
	return slices.ContainsFunc(r.Parts, func(name string) bool {
		was, is := meta.FindStatusCondition(before.Conditions, name), meta.FindStatusCondition(after.Conditions, name)
		if is == nil || is.Status == metav1.ConditionTrue || was != nil && was.Reason == is.Reason {
			return false
		}
		return !r.isTransient(is.Reason) || meta.IsStatusConditionTrue(before.Conditions, name)
	})
}

// Ready says that a resource is Ready for its present spec.
func Ready(resource v1alpha1.Resource) bool {
	progress := resource.GetProgress()
	return !Terminating(resource) && progress.ObservedGeneration == resource.GetGeneration() &&
		meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionReady)
}
