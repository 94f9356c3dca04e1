// Package profile reads a DPUProfile's surroundings and decides what is to be done for it. It changes nothing.
package profile

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// MaxDownloads is how often a BFB's download is tried before a person is called.
const MaxDownloads = 3

// State is a profile's applied state. It is stored, so fields may be added but never renamed.
type State struct {
	Download Download `json:"download,omitzero"`
	Rollout  Rollout  `json:"rollout,omitzero"`
}

// Download counts the failed downloads of one BFB.
type Download struct {
	BFB      string `json:"bfb"`
	Failures int    `json:"failures"`
	// Failed is the object that failed last. It is replaced after RetryAt.
	Failed  types.UID `json:"failed"`
	RetryAt time.Time `json:"retryAt"`
}

// Rollout is the rollout that is running, or else the last one.
type Rollout struct {
	v1alpha1.RolloutStatus
	// ID is what its hosts are annotated with when their turn comes. No two rollouts share one.
	ID string `json:"turn"`
}

// Open says that the rollout has not ended.
func (r Rollout) Open() bool {
	return r.State == v1alpha1.RolloutRunning || r.State == v1alpha1.RolloutStopped
}

// ReadState gives a profile's applied state.
func ReadState(profile *v1alpha1.DPUProfile) (State, error) {
	return resource.ReadState[State](profile)
}

// Usable says that DPF has all it needs to provision a DPU with the profile as it now is.
func Usable(profile *v1alpha1.DPUProfile) bool {
	return profile.Status.Published != nil && !slices.ContainsFunc(Rules.Parts, func(name string) bool {
		part := meta.FindStatusCondition(profile.Status.Conditions, name)
		return part == nil || part.Status != metav1.ConditionTrue || part.ObservedGeneration != profile.Generation
	})
}

// TurnHolds says whether a host's turn belongs to an open rollout of the published revision. The profile may be nil.
func TurnHolds(profile *v1alpha1.DPUProfile, rolloutID string) bool {
	return rolloutID != "" && profile != nil && rolloutID == OpenRollout(profile)
}

// OpenRollout gives the ID of an open rollout of the published revision, or "".
func OpenRollout(profile *v1alpha1.DPUProfile) string {
	// The profile reports a state that cannot be read. Its hosts just have no turn.
	state, _ := ReadState(profile)
	if published := profile.Status.Published; published != nil && state.Rollout.Open() && state.Rollout.Revision == published.Revision {
		return state.Rollout.ID
	}
	return ""
}
