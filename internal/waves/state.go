package waves

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// State is a policy's applied state. Every turn is in this one document, and a save fails if another came first,
// which is what keeps the limits. It is stored, so fields may be added but never renamed. Times are Unix milliseconds.
type State struct {
	// Rollout identifies the one that is open. It lasts while any bridge waits, changes, soaks or has failed.
	Rollout string `json:"rollout,omitempty"`
	// Wave is the one that the workflow is at.
	Wave string `json:"wave,omitempty"`
	// Serial counts the rollouts and turns, so that no two share an ID.
	Serial int64 `json:"serial,omitempty"`
	// Turns and Soaking are by a bridge's namespace and name. Each turn takes up one of its wave's places.
	Turns map[string]Turn `json:"turns,omitempty"`
	// Soaking gives the time since which a bridge has been healthy, or 0 while it is not.
	Soaking map[string]int64 `json:"soaking,omitempty"`
	// Failures stop the rollout until a retry.
	Failures []Failure `json:"failures,omitempty"`
}

// Turn lets one bridge change to one release, once. It lasts until the bridge is sound there.
type Turn struct {
	// ID is empty for a change that began without a turn.
	ID  string    `json:"id,omitempty"`
	UID types.UID `json:"uid"`
	// Target identifies the release and its BlueField image.
	Target string `json:"target"`
	Begun  bool   `json:"begun,omitempty"`
	// Withdrawn is when the turn was taken back. It keeps its place while a step that has read it could still begin.
	Withdrawn int64 `json:"withdrawn,omitempty"`
	// Failed says that it has been counted among the failures, so that a retry holds.
	Failed bool `json:"failed,omitempty"`
}

// Failure is a bridge that did not reach its target.
type Failure struct {
	Bridge string `json:"bridge"`
	Wave   string `json:"wave"`
	Target string `json:"target"`
	Why    string `json:"why"`
}

// ReadState gives a policy's state. Turns that came back with a backup or an export count for nothing; a stop does.
func ReadState(policy *v1alpha1.UpgradePolicy) (State, error) {
	state, err := resource.ReadState[State](policy)
	if resource.Inherited(policy) {
		state.Turns = nil
	}
	return state, err
}

// Offer gives the ID of the turn with which a bridge may begin its change to a target, or "".
func (s State) Offer(bridge *v1alpha1.DPFHCPBridge, target string) string {
	if turn := s.Turns[resource.KeyOf(bridge).String()]; turn.UID == bridge.UID && turn.Target == target && !turn.Begun && turn.Withdrawn == 0 {
		return turn.ID
	}
	return ""
}
