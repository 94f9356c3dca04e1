package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Resource is a pointer to any kind of this API.
//
// +kubebuilder:object:generate=false
type Resource interface {
	metav1.Object
	runtime.Object
	// GetProgress points to the part of status that every kind has.
	GetProgress() *Progress
}

// Progress is the part of status that every kind of this API has.
type Progress struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase sums up the conditions in one word, for people. Scripts should read the conditions.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus defines them, and one for each part of the work.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Operation is the operation that is running, or else the last one.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// Workflow is the Temporal workflow that does the work.
	// +optional
	Workflow *WorkflowReference `json:"workflow,omitempty"`

	// LastHandledRetry echoes the annotation dpfhcp.io/retry once it has been acted on.
	// +optional
	LastHandledRetry string `json:"lastHandledRetry,omitempty"`

	// LastHandledAbort echoes the annotation dpfhcp.io/abort once it has been acted on.
	// +optional
	LastHandledAbort string `json:"lastHandledAbort,omitempty"`

	// Warnings are risks that a person should know of. They hold nothing up, and do not affect Ready.
	// +optional
	// +listType=atomic
	Warnings []Warning `json:"warnings,omitempty"`

	// Applied is a copy of the annotation dpfhcp.io/applied, which no apply or replace can write. Its content is not an API.
	// +optional
	Applied string `json:"applied,omitempty"`

	// Handled is such a copy of the annotation dpfhcp.io/handled.
	// +optional
	Handled string `json:"handled,omitempty"`
}

// Warning is a risk that holds nothing up.
type Warning struct {
	// Reason names the risk in one word.
	Reason string `json:"reason"`

	// Message names the object, the risk and the next move.
	Message string `json:"message"`
}

// Phase is a one-word summary of a resource's state.
type Phase string

// The phases.
const (
	PhasePending      Phase = "Pending"
	PhaseProvisioning Phase = "Provisioning"
	PhaseReady        Phase = "Ready"
	PhaseUpdating     Phase = "Updating"
	PhaseUpgrading    Phase = "Upgrading"
	PhaseDegraded     Phase = "Degraded"
	PhaseAborted      Phase = "Aborted"
	PhaseDeleting     Phase = "Deleting"
	// PhaseWaiting is that of a resource whose change waits for a maintenance window or for its wave.
	PhaseWaiting Phase = "Waiting"
)

// OperationType names a list of steps.
type OperationType string

// The operations of a bridge.
const (
	OperationCreate  OperationType = "Create"
	OperationAdopt   OperationType = "Adopt"
	OperationRestore OperationType = "Restore"
	OperationUpdate  OperationType = "Update"
	OperationUpgrade OperationType = "Upgrade"
	OperationRepair  OperationType = "Repair"
	OperationDelete  OperationType = "Delete"
	// OperationObserve shows only while a resource's surroundings cannot be read.
	OperationObserve OperationType = "Observe"
)

// Operation is one pass through a list of steps.
type Operation struct {
	// Type is the kind of operation, such as Create, Update, Upgrade, Repair or Delete.
	Type OperationType `json:"type"`

	// Generation is the generation of the spec that the operation works towards.
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// CurrentStep names the step in progress. It is empty once the operation has ended.
	// +optional
	CurrentStep string `json:"currentStep,omitempty"`

	// StartedAt is when the first step began.
	// +optional
	StartedAt *metav1.MicroTime `json:"startedAt,omitempty"`

	// FinishedAt is when the operation ended, whether it was completed or is no longer wanted.
	// +optional
	FinishedAt *metav1.MicroTime `json:"finishedAt,omitempty"`

	// Steps lists every step in order, those still to come too.
	// +optional
	// +listType=atomic
	Steps []Step `json:"steps,omitempty"`
}

// StepState says how far a step has come.
type StepState string

// The states of a step.
const (
	// StepPending has not begun.
	StepPending StepState = "Pending"
	// StepRunning is being carried out.
	StepRunning StepState = "Running"
	// StepWaiting waits for another system.
	StepWaiting StepState = "Waiting"
	// StepBlocked waits for a person to fix or confirm something.
	StepBlocked StepState = "Blocked"
	// StepFailing met an error and will be tried again.
	StepFailing StepState = "Failing"
	// StepAborted is held by an abort.
	StepAborted StepState = "Aborted"
	// StepSucceeded is done.
	StepSucceeded StepState = "Succeeded"
	// StepSkipped was no longer needed.
	StepSkipped StepState = "Skipped"
)

// Step is one step of an operation.
type Step struct {
	// Name identifies the step. It is also the activity's type in Temporal.
	Name string `json:"name"`

	// State is Pending, Running, Waiting, Blocked, Failing, Aborted, Succeeded or Skipped.
	State StepState `json:"state"`

	// Attempts counts the first try and every try after an error.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`

	// StartedAt is when the step was first tried.
	// +optional
	StartedAt *metav1.MicroTime `json:"startedAt,omitempty"`

	// ResumedAt is when the step last went on after being blocked or aborted. Its deadline counts from then.
	// +optional
	ResumedAt *metav1.MicroTime `json:"resumedAt,omitempty"`

	// FinishedAt is when the step succeeded.
	// +optional
	FinishedAt *metav1.MicroTime `json:"finishedAt,omitempty"`

	// Reason says in one word why the step has not succeeded yet.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what the step did, or what it waits for.
	// +optional
	Message string `json:"message,omitempty"`

	// LastError is the newest error, kept after the step has succeeded.
	// +optional
	LastError string `json:"lastError,omitempty"`
}

// WorkflowReference points to a Temporal workflow.
type WorkflowReference struct {
	// ID is the workflow ID.
	ID string `json:"id"`

	// URL opens the workflow in the Temporal UI. It is set when the UI's address is configured.
	// +optional
	URL string `json:"url,omitempty"`
}
