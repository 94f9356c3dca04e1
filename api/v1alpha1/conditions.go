package v1alpha1

// Conditions of every kind. The first three follow kstatus.
const (
	ConditionReady               = "Ready"
	ConditionReconciling         = "Reconciling"
	ConditionStalled             = "Stalled"
	ConditionOrchestratorHealthy = "OrchestratorHealthy"
)

// Reasons that any kind may give.
const (
	ReasonAsExpected       = "AsExpected"
	ReasonPending          = "Pending"
	ReasonProgressing      = "Progressing"
	ReasonStepFailed       = "StepFailed"
	ReasonDeadlineExceeded = "DeadlineExceeded"
	ReasonAborted          = "Aborted"
	ReasonDeleting         = "Deleting"
	ReasonDeletionBlocked  = "DeletionBlocked"
	ReasonNameTaken        = "NameTaken"
	ReasonRecordUnreadable = "RecordUnreadable"
	ReasonRestoring        = "Restoring"
)

// Reasons of OrchestratorHealthy.
const (
	ReasonTemporalUnreachable = "TemporalUnreachable"
	ReasonNoWorker            = "NoWorker"
	ReasonWorkflowBlocked     = "WorkflowBlocked"
)
