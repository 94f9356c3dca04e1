package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionWavesValid is a policy's only condition of its own.
const ConditionWavesValid = "WavesValid"

// Reasons that a policy gives, beside RollingOut and RolloutStopped. The last two are warnings.
const (
	ReasonSelectorInvalid = "SelectorInvalid"
	ReasonSoaking         = "Soaking"
	ReasonWaveEmpty       = "WaveEmpty"
	ReasonPoliciesOverlap = "PoliciesOverlap"
)

// ReasonWaitingForWave is a bridge's wait for its turn, which no deadline bounds.
const ReasonWaitingForWave = "WaitingForWave"

// UpgradePolicy says in which order, and how many at a time, bridges may change their release or BlueField image. It edits no bridge.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=dpfhcp
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Wave",type=string,JSONPath=`.status.currentWave`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.currentStep`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type UpgradePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the order of the bridges.
	Spec UpgradePolicySpec `json:"spec"`

	// Status is how far each wave has come.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Pending"}
	Status UpgradePolicyStatus `json:"status,omitzero"`
}

// GetProgress points to the part of status that every kind has.
func (p *UpgradePolicy) GetProgress() *Progress { return &p.Status.Progress }

// UpgradePolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type UpgradePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UpgradePolicy `json:"items"`
}

// UpgradePolicySpec is the order of the bridges.
type UpgradePolicySpec struct {
	// Waves go in this order. A bridge belongs to the first that selects it, and one that none selects is not held.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each wave needs a name of its own"
	Waves []Wave `json:"waves"`
}

// Wave is a group of bridges that waits for the groups before it.
type Wave struct {
	// Name identifies the wave in status and in the Temporal UI.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$')",message="a wave's name must be letters and digits, with -, _ or . between them"
	Name string `json:"name"`

	// Selector picks bridges of any namespace by their labels. Empty or unset, it picks all that are left.
	// +optional
	Selector metav1.LabelSelector `json:"selector,omitzero"`

	// MaxConcurrent is how many of them may change at a time.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// Soak is how long each must have been healthy since its change, such as 24h, before a later wave follows.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')",message="soak must be in h, m and s, such as 24h or 1h30m"
	Soak metav1.Duration `json:"soak,omitzero"`
}

// UpgradePolicyStatus is how far each wave has come.
type UpgradePolicyStatus struct {
	Progress `json:",inline"`

	// CurrentWave is the first wave with a bridge that waits, changes or soaks.
	// +optional
	CurrentWave string `json:"currentWave,omitempty"`

	// Waves are in the order of the spec.
	// +optional
	// +listType=atomic
	Waves []WaveStatus `json:"waves,omitempty"`
}

// WaveState sums a wave up in one word.
type WaveState string

// The states of a wave.
const (
	// WaveIdle has no bridge with a change to make.
	WaveIdle      WaveState = "Idle"
	WaveWaiting   WaveState = "Waiting"
	WaveUpgrading WaveState = "Upgrading"
	WaveSoaking   WaveState = "Soaking"
	WaveFailed    WaveState = "Failed"
)

// WaveStatus is how far one wave has come. Each of its bridges is in one of the last five counts.
type WaveStatus struct {
	// Name is the wave's.
	Name string `json:"name"`

	// State is Idle, Waiting, Upgrading, Soaking or Failed.
	State WaveState `json:"state"`

	// Message names the bridges that it waits for.
	// +optional
	Message string `json:"message,omitempty"`

	// WaitingFor names the earlier wave that holds this one.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// Bridges is how many belong to it.
	Bridges int32 `json:"bridges"`

	// Waiting is how many have a change that has not begun.
	Waiting int32 `json:"waiting"`

	// Upgrading is how many have their turn.
	Upgrading int32 `json:"upgrading"`

	// Soaking is how many have changed, and have not been healthy for long enough since.
	Soaking int32 `json:"soaking"`

	// Failed is how many have stopped the rollout.
	Failed int32 `json:"failed"`

	// UpToDate is how many have no change to make.
	UpToDate int32 `json:"upToDate"`
}
