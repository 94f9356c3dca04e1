package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DPUProfile is what goes on the DPUs of one bridge: an image, a flavor, a boot template and services.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=dpfhcp
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters, because it is used as a label value"
// +kubebuilder:printcolumn:name="Bridge",type=string,JSONPath=`.spec.bridgeRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.currentStep`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.published.revision`
// +kubebuilder:printcolumn:name="Hosts",type=integer,JSONPath=`.status.hosts.total`
// +kubebuilder:printcolumn:name="Outdated",type=integer,JSONPath=`.status.hosts.outdated`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DPUProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the DPUs are to run.
	Spec DPUProfileSpec `json:"spec"`

	// Status is what DPF has been given, and how far the hosts have followed.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status DPUProfileStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (p *DPUProfile) GetProgress() *Progress { return &p.Status.Progress }

// DPUProfileList is a list of profiles.
//
// +kubebuilder:object:root=true
type DPUProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DPUProfile `json:"items"`
}

// DPUProfileSpec is what the DPUs are to run.
//
// +kubebuilder:validation:XValidation:rule="!has(self.chains) || self.chains.size() == 0 || has(self.services) && self.services.size() > 0",message="chains need at least one service"
// +kubebuilder:validation:XValidation:rule="!has(self.bootAdditions) || !has(self.bootTemplateRef)",message="bootAdditions are for the built-in template; remove them, or bootTemplateRef"
// +kubebuilder:validation:XValidation:rule="!has(self.nodeLabels) || !has(self.services) || self.services.size() == 0",message="nodeLabels cannot be set together with services, because DPF's DPUDeployment has no field for them; set them on the hosts"
type DPUProfileSpec struct {
	// BridgeRef names the bridge, in the profile's namespace, whose hosted cluster the DPUs join. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="bridgeRef is immutable"
	BridgeRef LocalObjectReference `json:"bridgeRef"`

	// BFB is the image that DPF flashes. A change reaches a host only with a rollout or a reprovision.
	BFB BFBSource `json:"bfb"`

	// Flavor is the spec of a DPF DPUFlavor. Its dpuMode defaults to zero-trust, and nic is refused.
	// A change reaches a host only with a rollout or a reprovision.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Flavor *runtime.RawExtension `json:"flavor,omitempty"`

	// BootTemplateRef names a ConfigMap in the profile's namespace with a DPF bf.cfg template under bf.cfg.
	// The hosted cluster's ignition replaces @IGNITION_GZIP_BASE64@ or @IGNITION_BASE64@ in it.
	// Without it, the DPUs get the built-in template. A change reaches a host only with a rollout or a reprovision.
	// +optional
	BootTemplateRef LocalObjectReference `json:"bootTemplateRef,omitzero"`

	// BootAdditions are files and units for the built-in template. A change reaches a host only with a rollout or a reprovision.
	// +optional
	BootAdditions *BootAdditions `json:"bootAdditions,omitempty"`

	// SecureBoot has DPF turn UEFI Secure Boot on or off. Unset, each DPU keeps its setting.
	// A change reaches a host only with a rollout or a reprovision.
	// +optional
	SecureBoot *bool `json:"secureBoot,omitempty"`

	// DPUAnnotations go on DPF's DPU objects, when it makes them. A change reaches a host only with a rollout or a reprovision.
	// +optional
	// +kubebuilder:validation:MaxProperties=50
	DPUAnnotations map[string]string `json:"dpuAnnotations,omitempty"`

	// NodeLabels go on the DPUs' Nodes in the hosted cluster. DPF applies a change without reflashing.
	// It takes them only for a profile without services; with services, use the hosts' nodeLabels.
	// +optional
	// +kubebuilder:validation:MaxProperties=50
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// DPUBMCSecretRef names a Secret in the profile's namespace with the root password of the DPUs' own BMCs
	// under password. DPF keeps one such password, so all profiles must agree on it.
	DPUBMCSecretRef LocalObjectReference `json:"dpuBMCSecretRef"`

	// Services are Helm charts that DPF runs on the DPUs. DPF applies a change without reflashing,
	// but adding the first service, or removing the last, needs a rollout.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=50
	Services []DPUService `json:"services,omitempty"`

	// Chains connect the services' interfaces to each other and to the DPU's ports.
	// Each is an entry of a DPUDeployment's serviceChains.switches.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Chains []runtime.RawExtension `json:"chains,omitempty"`

	// MaintenanceWindows, if there are any, are the only times at which a host's turn in a rollout may begin.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// DeletionProtection holds a deletion, which then touches nothing, until this is unset or the annotation dpfhcp.io/confirm-delete is the resource's UID.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`

	// Rollout says how hosts are brought up to date once that is asked for.
	// +optional
	// +kubebuilder:default={}
	Rollout RolloutPolicy `json:"rollout,omitzero"`
}

// BFBSource says where DPF downloads a BlueField boot image.
type BFBSource struct {
	// URL is the image's address. It shows in DPF's objects, so it may hold no password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@\\\\s]+/\\\\S+$')",message="url must be an http or https address of a file, without a user or password"
	URL string `json:"url"`

	// RetrySeconds is the pause before a failed download is tried again. It is tried three times in all.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	RetrySeconds int32 `json:"retrySeconds,omitempty"`

	// DownloadID is any text. With a new value, DPF fetches the file at url again, as a new image.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	DownloadID string `json:"downloadID,omitempty"`

	// Versions tell DPF what the image holds. Without them it reads them from the image, and fails one that does not list them.
	// +optional
	Versions *BFBVersions `json:"versions,omitempty"`
}

// BFBVersions are the versions of an image's parts.
type BFBVersions struct {
	// ATF is the version of the Arm Trusted Firmware.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	ATF string `json:"atf"`

	// BSP is the version of the board support package.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	BSP string `json:"bsp"`

	// DOCA is the version of DOCA, against which DPF checks the services' charts.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	DOCA string `json:"doca"`

	// UEFI is the version of the UEFI firmware.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	UEFI string `json:"uefi"`
}

// DPUService is a Helm chart that runs on every DPU.
type DPUService struct {
	// Name identifies the service in chains and in DPF.
	// +kubebuilder:validation:MaxLength=28
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="a service's name must be lower-case letters, digits and dashes"
	Name string `json:"name"`

	// Chart is the Helm chart.
	Chart HelmChart `json:"chart"`

	// Values are the chart's values.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// Interfaces are the service's network interfaces, which chains can connect.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=50
	Interfaces []ServiceInterface `json:"interfaces,omitempty"`

	// Configuration holds further fields of a DPUServiceConfiguration's serviceConfiguration,
	// such as configPorts and serviceDaemonSet.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Configuration *runtime.RawExtension `json:"configuration,omitempty"`

	// Security says what the service's pods may do. It is refused if the installed DPF has no such setting.
	// +optional
	Security *ServiceSecurity `json:"security,omitempty"`
}

// ServiceSecurity says what a service's pods may do.
type ServiceSecurity struct {
	// Privileged allows or forbids privileged containers. Unset, DPF decides.
	// +optional
	Privileged *bool `json:"privileged,omitempty"`
}

// HelmChart names one version of a chart.
type HelmChart struct {
	// RepoURL is the chart's repository.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.startsWith('oci://') || self.startsWith('https://')",message="repoURL must start with oci:// or https://"
	RepoURL string `json:"repoURL"`

	// Name is the chart's name in the repository.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Version is the chart's version.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`
}

// ServiceInterface is a network interface of a service.
type ServiceInterface struct {
	// Name is the interface's name in the service's pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	Name string `json:"name"`

	// Network names the NetworkAttachmentDefinition that it is on.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Network string `json:"network"`
}

// RolloutPolicy says how hosts are brought up to date.
type RolloutPolicy struct {
	// MaxUnavailable is how many hosts may be disrupted at a time.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`

	// MaxInstalling is how many hosts may be in their first install at a time, which power-cycles each. Unset, there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxInstalling int32 `json:"maxInstalling,omitempty"`
}

// DPUProfileStatus is what DPF has been given, and how far the hosts have followed.
type DPUProfileStatus struct {
	Progress `json:",inline"`

	// Published is what a DPU gets that is provisioned now.
	// +optional
	Published *PublishedProfile `json:"published,omitempty"`

	// Hosts counts the hosts that name this profile.
	// +optional
	Hosts *HostCounts `json:"hosts,omitempty"`

	// Rollout is the rollout that is running, or else the last one.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// NextWindow is when the next maintenance window opens. It is unset while one is open.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
}

// PublishedProfile names the objects, in DPF's namespace, of one revision of a profile.
type PublishedProfile struct {
	// Revision is a digest of all that is flashed: the image, the flavor, the boot template and the ignition's version.
	Revision string `json:"revision"`

	// BFB names the BFB.
	BFB string `json:"bfb"`

	// Flavor names the DPUFlavor.
	Flavor string `json:"flavor"`

	// BootTemplate names the ConfigMap with the finished bf.cfg template. It holds credentials.
	BootTemplate string `json:"bootTemplate"`

	// Set names the DPUDeployment, or the DPUSet if there are no services.
	Set string `json:"set"`

	// DPUCluster is the only cluster in which the DPUs can land.
	DPUCluster ObjectReference `json:"dpuCluster"`

	// MaxNodes is how many DPUs that cluster takes.
	MaxNodes int32 `json:"maxNodes"`
}

// HostCounts counts a profile's hosts.
type HostCounts struct {
	// Total is the number of hosts.
	Total int32 `json:"total"`

	// Ready is how many of them are Ready.
	Ready int32 `json:"ready"`

	// Outdated is how many have a DPU on another revision than the published one.
	Outdated int32 `json:"outdated"`
}

// RolloutState says how far a rollout has come.
type RolloutState string

// The states of a rollout. An abort shows in the profile's conditions.
const (
	RolloutRunning RolloutState = "Running"
	// RolloutStopped waits for a retry, because a host failed.
	RolloutStopped   RolloutState = "Stopped"
	RolloutCompleted RolloutState = "Completed"
	// RolloutSuperseded has ended because a newer revision, for which nobody asked, was published.
	RolloutSuperseded RolloutState = "Superseded"
)

// RolloutStatus describes one rollout.
type RolloutStatus struct {
	// Request echoes the annotation dpfhcp.io/rollout once it has been acted on.
	Request string `json:"request"`

	// Revision is what the hosts are brought to.
	Revision string `json:"revision"`

	// State is Running, Stopped, Completed or Superseded.
	State RolloutState `json:"state"`

	// Message names the host that failed, or those that were left out.
	// +optional
	Message string `json:"message,omitempty"`
}
