package v1alpha1

// Conditions of a bridge. One with a dpuDeploymentRef has BootTemplatePublished too.
const (
	ConditionDPUClusterValid        = "DPUClusterValid"
	ConditionSecretsValid           = "SecretsValid"
	ConditionBlueFieldImageResolved = "BlueFieldImageResolved"
	ConditionMetalLBConfigured      = "MetalLBConfigured"
	ConditionHostedClusterAvailable = "HostedClusterAvailable"
	ConditionKubeconfigInjected     = "KubeconfigInjected"
	ConditionCSRApprovalActive      = "CSRApprovalActive"
)

// Reasons of DPUClusterValid.
const (
	ReasonDPFNotInstalled        = "DPFNotInstalled"
	ReasonDPUClusterNotFound     = "DPUClusterNotFound"
	ReasonDPUClusterDeleting     = "DPUClusterDeleting"
	ReasonDPUClusterTypeMismatch = "DPUClusterTypeMismatch"
	ReasonDPUClusterInUse        = "DPUClusterInUse"
)

// Reasons of SecretsValid.
const (
	ReasonSecretNotFound = "SecretNotFound"
	ReasonSecretInvalid  = "SecretInvalid"
	ReasonEtcdKeyLost    = "EtcdKeyLost"

	ReasonTrustBundleNotFound = "TrustBundleNotFound"
	ReasonTrustBundleInvalid  = "TrustBundleInvalid"
)

// Reasons of BlueFieldImageResolved.
const (
	ReasonImageMapNotFound  = "ImageMapNotFound"
	ReasonImageMapMalformed = "ImageMapMalformed"
	ReasonReleaseUnknown    = "ReleaseUnknown"
	ReasonDowngradeRefused  = "DowngradeRefused"
	ReasonMinorSkipped      = "MinorSkipped"
)

// Reasons of MetalLBConfigured.
const (
	ReasonNotRequired         = "NotRequired"
	ReasonMetalLBNotInstalled = "MetalLBNotInstalled"
	ReasonVIPInvalid          = "VIPInvalid"
	ReasonVIPConflict         = "VIPConflict"
	ReasonVIPMoveUnconfirmed  = "VIPMoveUnconfirmed"
	ReasonEndpointMismatch    = "EndpointMismatch"

	ReasonAdvertisementInvalid = "AdvertisementInvalid"
)

// Reasons of HostedClusterAvailable, and of Ready when the cluster that is asked for cannot be had.
const (
	ReasonHyperShiftNotInstalled   = "HyperShiftNotInstalled"
	ReasonNameTooLong              = "NameTooLong"
	ReasonNamespaceTaken           = "NamespaceTaken"
	ReasonStorageClassNotFound     = "StorageClassNotFound"
	ReasonNetworksInvalid          = "NetworksInvalid"
	ReasonPlacementInvalid         = "PlacementInvalid"
	ReasonNotEnoughNodes           = "NotEnoughNodes"
	ReasonAdoptionRefused          = "AdoptionRefused"
	ReasonHostedClusterUnavailable = "HostedClusterUnavailable"
	ReasonHostedClusterBlocked     = "HostedClusterBlocked"
	ReasonHostedClusterLost        = "HostedClusterLost"
	ReasonReleaseChangedOutside    = "ReleaseChangedOutside"
	ReasonUpdateHeld               = "UpdateHeld"
	ReasonDriftDetected            = "DriftDetected"
	ReasonSiteInvalid              = "SiteInvalid"
	ReasonImmutableFieldDiffers    = "ImmutableFieldDiffers"
)

// Reasons of KubeconfigInjected and CSRApprovalActive.
const (
	ReasonKubeconfigInvalid    = "KubeconfigInvalid"
	ReasonHostedAPIUnreachable = "HostedAPIUnreachable"
	ReasonApprovalFailed       = "ApprovalFailed"
)

// Reasons of a bridge's BootTemplatePublished, beside those that a profile's gives.
const (
	ReasonDPUDeploymentNotFound = "DPUDeploymentNotFound"
	ReasonDPUDeploymentMismatch = "DPUDeploymentMismatch"
	ReasonDPUFlavorNotFound     = "DPUFlavorNotFound"
)

// Reasons of a bridge's warnings.
const (
	// ReasonArchitectureUnsupported also refuses a new release, in BlueFieldImageResolved.
	ReasonArchitectureUnsupported = "ArchitectureUnsupported"
	ReasonNodeCIDRsNotAllocated   = "NodeCIDRsNotAllocated"
	ReasonClusterNameShared       = "ClusterNameShared"
	ReasonMayRunOnDPUHosts        = "MayRunOnDPUHosts"
	ReasonVIPNotAnnounced         = "VIPNotAnnounced"
	ReasonNodePoolBehind          = "NodePoolBehind"
	ReasonHostedClusterPaused     = "HostedClusterPaused"
	ReasonSnapshotWithoutKey      = "SnapshotWithoutKey"
)
