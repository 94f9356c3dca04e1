package v1alpha1

// Further phases of a host.
const (
	PhaseRebooting Phase = "Rebooting"
	PhasePaused    Phase = "Paused"
)

// Conditions of a host. Ready needs the first two.
const (
	ConditionRegistered = "Registered"
	ConditionDPUsReady  = "DPUsReady"
	// ConditionBMCReachable tells of the last time that the BMC was needed.
	ConditionBMCReachable = "BMCReachable"
	ConditionUpToDate     = "UpToDate"
)

// Reasons that a host gives, beside SecretNotFound, SecretInvalid, NameTaken and DriftDetected.
const (
	ReasonProfileNotFound           = "ProfileNotFound"
	ReasonProfileNotReady           = "ProfileNotReady"
	ReasonSerialNumberInUse         = "SerialNumberInUse"
	ReasonBMCInUse                  = "BMCInUse"
	ReasonDPUClusterFull            = "DPUClusterFull"
	ReasonMaintenanceApprovalNeeded = "MaintenanceApprovalNeeded"
	ReasonDPUsProvisioning          = "DPUsProvisioning"
	ReasonDPUNotReady               = "DPUNotReady"
	ReasonDPUFailed                 = "DPUFailed"
	ReasonRequestInvalid            = "RequestInvalid"
	ReasonPaused                    = "Paused"
	ReasonOutdated                  = "Outdated"
	ReasonDPUDeviceNotReady         = "DPUDeviceNotReady"
	ReasonNodeLabelsInvalid         = "NodeLabelsInvalid"
	// ReasonQueued is a wait for other hosts to finish, which no deadline bounds.
	ReasonQueued = "Queued"
)
