package v1alpha1

// Finalizer keeps a resource until everything that was made for it is gone.
const Finalizer = "dpfhcp.io/cleanup"

// Labels on every object that is made for a bridge.
const (
	LabelBridgeNamespace = "dpfhcp.io/bridge-namespace"
	LabelBridgeName      = "dpfhcp.io/bridge-name"
	LabelBridgeUID       = "dpfhcp.io/bridge-uid"
	// LabelLineage is shared by bridges of the same namespace, name, clusterName
	// and dpuClusterRef. A restored bridge finds its predecessor's objects by it.
	LabelLineage = "dpfhcp.io/lineage"
	// LabelComponent says which part of the bridge an object is.
	LabelComponent = "dpfhcp.io/component"
)

// Annotations that a person sets.
const (
	// AnnotationRetry skips the back-off and lifts an abort, once for each value.
	AnnotationRetry = "dpfhcp.io/retry"
	// AnnotationAbort holds the running operation, once for each value.
	AnnotationAbort = "dpfhcp.io/abort"
	// AnnotationAdopt, set to "true", lets a bridge take over an existing HostedCluster.
	AnnotationAdopt = "dpfhcp.io/adopt"
	// AnnotationConfirmVIP, set to the new VIP, allows a move that strands joined DPUs.
	// Each value counts once. A second move to the same address takes VIP@ANYTHING.
	AnnotationConfirmVIP = "dpfhcp.io/confirm-vip"
	// AnnotationConfirmRecreate, set to the UID of a HostedCluster that vanished,
	// allows making it again. Where only its etcd key tells of it, the value is the bridge's UID.
	AnnotationConfirmRecreate = "dpfhcp.io/confirm-recreate"
)

// Annotations that the product writes. They outlive a restore from backup, which drops status.
const (
	// AnnotationApplied records what was last applied.
	AnnotationApplied = "dpfhcp.io/applied"
	// AnnotationHandled records the retry and abort requests that were acted on, and an abort in force.
	AnnotationHandled = "dpfhcp.io/handled"
	// AnnotationKubeconfigSetBy marks a DPUCluster whose spec.kubeconfig a bridge set, and will drop.
	AnnotationKubeconfigSetBy = "dpfhcp.io/kubeconfig-set-by"
)

// Temporal signals that a person may send. They take no payload.
const (
	SignalRetry = "retry"
	SignalAbort = "abort"
)
