package v1alpha1

// Labels on the objects that are made for a profile or a host.
const (
	LabelProfileNamespace = "dpfhcp.io/profile-namespace"
	LabelProfileName      = "dpfhcp.io/profile-name"
	LabelHostNamespace    = "dpfhcp.io/host-namespace"
	LabelHostName         = "dpfhcp.io/host-name"
	// LabelDPUSet, on a DPUNode, names the DPUSet or DPUDeployment that selects it. It is "queued" until the host may install.
	LabelDPUSet = "dpfhcp.io/dpu-set"
	// LabelProfilePrefix, with a profile's ID after it, marks the one DPUCluster in which that profile's DPUs may land.
	LabelProfilePrefix = "profile.dpfhcp.io/"
)

// Annotations of profiles and hosts.
const (
	// AnnotationRollout, on a profile, brings its outdated hosts to the published revision whenever its value changes.
	AnnotationRollout = "dpfhcp.io/rollout"
	// AnnotationReprovision, on a host, reflashes its DPUs whenever its value changes.
	// A value of the form SERIAL/ANYTHING reflashes only that DPU.
	AnnotationReprovision = "dpfhcp.io/reprovision"
	// AnnotationAllowMaintenance, set to a host's status.maintenanceRequest, allows that one disruption.
	AnnotationAllowMaintenance = "dpfhcp.io/allow-maintenance"
	// AnnotationRebooted, set to a host's status.reboot.request, says that a person has power-cycled it and that it is on.
	AnnotationRebooted = "dpfhcp.io/rebooted"
	// AnnotationForceDelete, set to a host's UID, makes its deletion end even if DPF cannot clean up after its DPUs.
	AnnotationForceDelete = "dpfhcp.io/force-delete"
	// AnnotationRolloutTurn is how a profile's rollout tells a host that its turn has come.
	AnnotationRolloutTurn = "dpfhcp.io/rollout-turn"
)

// The operations of profiles and hosts, beside Repair and Delete.
const (
	OperationPublish OperationType = "Publish"
	OperationRollout OperationType = "Rollout"
	OperationPrune   OperationType = "Prune"

	OperationRegister     OperationType = "Register"
	OperationMaintenance  OperationType = "Maintenance"
	OperationProvision    OperationType = "Provision"
	OperationPowerCycle   OperationType = "PowerCycle"
	OperationManualReboot OperationType = "ManualReboot"
	OperationReprovision  OperationType = "Reprovision"
	OperationPause        OperationType = "Pause"
)
