package v1alpha1

// Conditions of a profile. Ready needs them all.
const (
	ConditionInputsValid           = "InputsValid"
	ConditionBFBReady              = "BFBReady"
	ConditionBootTemplatePublished = "BootTemplatePublished"
	ConditionDPUSetApplied         = "DPUSetApplied"
)

// Reasons that a profile gives, beside DPFNotInstalled, SecretNotFound, SecretInvalid and NameTaken.
const (
	ReasonBridgeNotFound         = "BridgeNotFound"
	ReasonBridgeNotReady         = "BridgeNotReady"
	ReasonBridgeDeleting         = "BridgeDeleting"
	ReasonDPFTooOld              = "DPFTooOld"
	ReasonDPFMisconfigured       = "DPFMisconfigured"
	ReasonProfileInvalid         = "ProfileInvalid"
	ReasonDPUClusterAmbiguous    = "DPUClusterAmbiguous"
	ReasonDPUBMCPasswordConflict = "DPUBMCPasswordConflict"
	ReasonBFBDownloading         = "BFBDownloading"
	ReasonBFBDownloadFailed      = "BFBDownloadFailed"
	ReasonBootTemplateNotFound   = "BootTemplateNotFound"
	ReasonBootTemplateInvalid    = "BootTemplateInvalid"
	ReasonBootTemplateTooLarge   = "BootTemplateTooLarge"
	ReasonBootTemplateConflict   = "BootTemplateConflict"
	ReasonIgnitionUnavailable    = "IgnitionUnavailable"
	ReasonIgnitionInvalid        = "IgnitionInvalid"
	ReasonChartUnavailable       = "ChartUnavailable"
	ReasonDPUDeploymentRejected  = "DPUDeploymentRejected"
	ReasonRollingOut             = "RollingOut"
	ReasonRolloutStopped         = "RolloutStopped"
)

// Warnings of a profile, beside RequestInvalid.
const (
	ReasonDPUClusterUnprotected = "DPUClusterUnprotected"
	ReasonServicesNotReady      = "ServicesNotReady"
)
