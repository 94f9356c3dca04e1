package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPFHCPBridgeStatus is what is in place, and what the bridge is waiting for.
type DPFHCPBridgeStatus struct {
	Progress `json:",inline"`

	// Version gives the OpenShift versions that are wanted and running.
	// +optional
	Version VersionStatus `json:"version,omitzero"`

	// BlueFieldImage is the operating system image in the DPUs' ignition.
	// +optional
	BlueFieldImage string `json:"blueFieldImage,omitempty"`

	// ImageLookups are the newest answers from registries. They are asked only with --bluefield-repository.
	// +optional
	// +listType=atomic
	ImageLookups []ImageLookup `json:"imageLookups,omitempty"`

	// Endpoint is the URL of the hosted API.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// HostedClusterRef names the HostedCluster, while it exists.
	// +optional
	HostedClusterRef *ObjectReference `json:"hostedClusterRef,omitempty"`

	// KubeconfigSecretRef names the Secret in which the DPUCluster finds its kubeconfig.
	// +optional
	KubeconfigSecretRef *ObjectReference `json:"kubeconfigSecretRef,omitempty"`

	// KubeconfigExpires is when the injected kubeconfig's certificate runs out. HyperShift renews it 30 days before.
	// +optional
	KubeconfigExpires *metav1.Time `json:"kubeconfigExpires,omitempty"`

	// DPUCluster is DPF's view of the cluster.
	// +optional
	DPUCluster DPUClusterStatus `json:"dpuCluster,omitzero"`

	// DPUs counts the DPUs. It is set once CSR approval has reached the hosted API.
	// +optional
	DPUs *DPUsStatus `json:"dpus,omitempty"`

	// CSRs reports the kubelet certificate requests that are not being approved.
	// +optional
	CSRs *CSRsStatus `json:"csrs,omitempty"`

	// NextWindow is when the next maintenance window opens. It is unset while one is open.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`

	// PendingRelease is the change for which the bridge needs a turn from an UpgradePolicy.
	// +optional
	PendingRelease *PendingRelease `json:"pendingRelease,omitempty"`
}

// PendingRelease is a change of release or BlueField image that has not begun.
type PendingRelease struct {
	// Image is the release's.
	Image string `json:"image"`

	// Version is the release's.
	Version string `json:"version"`

	// BlueFieldImage goes with it.
	BlueFieldImage string `json:"blueFieldImage"`

	// Policy names the UpgradePolicy.
	Policy string `json:"policy"`

	// Wave names the bridge's wave in it.
	Wave string `json:"wave"`

	// Eligible says that nothing but the turn holds the change.
	Eligible bool `json:"eligible"`
}

// VersionStatus gives the OpenShift versions that are wanted and running.
type VersionStatus struct {
	// Wanted is the version of spec.ocpReleaseImage.
	// +optional
	Wanted string `json:"wanted,omitempty"`

	// ControlPlane is the version that the control plane runs.
	// +optional
	ControlPlane string `json:"controlPlane,omitempty"`

	// DPUs is the newest version that has rolled out on the DPUs too. It is empty while none has,
	// and stays behind the control plane after an upgrade until the DPUs are reprovisioned.
	// +optional
	DPUs string `json:"dpus,omitempty"`
}

// DPUClusterStatus is DPF's view of the cluster.
type DPUClusterStatus struct {
	// Phase is the DPUCluster's phase.
	// +optional
	Phase string `json:"phase,omitempty"`

	// Hint says what to check when DPF does not take up the cluster.
	// +optional
	Hint string `json:"hint,omitempty"`
}

// DPUsStatus counts the DPUs.
type DPUsStatus struct {
	// Expected is the number of DPUs that DPF has assigned to the DPUCluster.
	Expected int32 `json:"expected"`

	// Joined is the number of them that are Ready Nodes of the hosted cluster.
	Joined int32 `json:"joined"`

	// NotJoined names the first 20 of the others, in the order of their names.
	// +optional
	// +listType=atomic
	NotJoined []string `json:"notJoined,omitempty"`

	// KubeletVersions lists the kubelet versions that the joined DPUs run.
	// +optional
	// +listType=atomic
	KubeletVersions []string `json:"kubeletVersions,omitempty"`
}

// CSRsStatus reports the kubelet certificate requests that are not being approved.
type CSRsStatus struct {
	// Held is how many there are.
	Held int32 `json:"held"`

	// Newest lists up to 20 of them, those of known DPUs first.
	// +optional
	// +listType=atomic
	Newest []HeldCSR `json:"newest,omitempty"`
}

// HeldCSR is a certificate request that is left pending, and why.
type HeldCSR struct {
	// Name is the CertificateSigningRequest's name in the hosted cluster.
	Name string `json:"name"`

	// Node is the node that the request is for.
	// +optional
	Node string `json:"node,omitempty"`

	// Reason names the rule that holds it.
	Reason string `json:"reason"`

	// Message gives the fault and the next move.
	Message string `json:"message"`

	// Created is when the request was made.
	// +optional
	Created metav1.Time `json:"created,omitzero"`
}
