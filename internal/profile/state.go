// Package profile reads a DPUProfile's surroundings and decides what is to be done for it. It changes nothing.
package profile

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// MaxDownloads is how often a BFB's download is tried before a person is called.
	MaxDownloads = 3
	// maxServed is how many earlier requests for a rollout are remembered.
	maxServed = 1000
)

// State is a profile's applied state. It is stored, so fields may be added but never renamed.
type State struct {
	Download Download `json:"download,omitzero"`
	Rollout  Rollout  `json:"rollout,omitzero"`
	// Served holds digests of the requests before Rollout's, so that an old manifest cannot ask again.
	Served []string `json:"served,omitempty"`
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

// ReadState gives a profile's applied state. A rollout whose history is in doubt has ended.
func ReadState(profile *v1alpha1.DPUProfile) (State, error) {
	state, err := resource.ReadState[State](profile)
	rollout, shown := &state.Rollout, profile.Status.Rollout
	end := func(why string) {
		if rollout.Open() {
			rollout.State, rollout.Message = v1alpha1.RolloutSuperseded, "The rollout has ended, because "+why+". Ask for a rollout again to go on."
		}
	}
	switch {
	case shown != nil && !state.knows(shown.Request):
		// The state was lost or set back. A request that status shows must not count as new.
		state.replace(Rollout{RolloutStatus: *shown, ID: rollout.ID})
		end("its state was lost, as it can be by kubectl replace")
	case shown != nil && shown.Request == rollout.Request && !(Rollout{RolloutStatus: *shown}).Open():
		rollout.RolloutStatus = *shown
	case resource.Inherited(profile) || profile.Status.Published == nil:
		// The hosts may have moved on since the backup.
		end("the profile was restored or made again")
	}
	return state, err
}

func (s *State) knows(request string) bool {
	return request == s.Rollout.Request || slices.Contains(s.Served, resource.Digest(request))
}

// replace makes a rollout the last one, and remembers the request before it.
func (s *State) replace(next Rollout) {
	if last := s.Rollout.Request; last != "" {
		s.Served = slices.Concat(s.Served[max(0, len(s.Served)-maxServed+1):], []string{resource.Digest(last)})
	}
	s.Rollout = next
}

// Begin binds a profile's request to a revision, so that a later one needs a request of its own.
func (s *State) Begin(profile *v1alpha1.DPUProfile, revision string) {
	request := profile.Annotations[v1alpha1.AnnotationRollout]
	s.replace(Rollout{
		RolloutStatus: v1alpha1.RolloutStatus{Request: request, Revision: revision, State: v1alpha1.RolloutRunning},
		ID:            resource.Digest(string(profile.UID), request, revision, s.Rollout.ID),
	})
}

// request says whether a profile asks for another rollout than the last, and whether that one has been served before.
func (s *State) request(profile *v1alpha1.DPUProfile) (asks, served bool) {
	request := profile.Annotations[v1alpha1.AnnotationRollout]
	if request == "" || request == s.Rollout.Request {
		return false, false
	}
	// An exported manifest brings the state of its day, which knows of requests from before Served was kept.
	exported := &v1alpha1.DPUProfile{}
	_ = json.Unmarshal([]byte(profile.Annotations[corev1.LastAppliedConfigAnnotation]), exported) // There may be none.
	then, _ := resource.ReadState[State](exported)
	return true, then.knows(request) || s.knows(request) || resource.ReadRequests(profile).Earlier.Has(v1alpha1.AnnotationRollout, request)
}

// disownInheritedRequest ends the request with which a profile is made again over its predecessor's DPUs:
// it may have been served, and the state that would say so is gone or is a backup's. Status then remembers it.
func (s *Snapshot) disownInheritedRequest() {
	if asks, served := s.State.request(s.Profile); !asks || served || s.Profile.Status.Published != nil {
		return
	}
	set := s.Items[len(s.Items)-1].Live
	if resource.Inherited(s.Profile) || resource.Restored(s.Profile) ||
		!resource.Absent(set) && set.GetCreationTimestamp().Time.Before(s.Profile.CreationTimestamp.Time) ||
		slices.ContainsFunc(s.Hosts, func(host *v1alpha1.DPUHost) bool {
			return slices.ContainsFunc(host.Status.DPUs, func(dpu v1alpha1.HostDPUStatus) bool { return dpu.Revision != "" })
		}) {
		s.State.replace(Rollout{ID: s.State.Rollout.ID, RolloutStatus: v1alpha1.RolloutStatus{
			Request: s.Profile.Annotations[v1alpha1.AnnotationRollout], Revision: s.Build.Revision, State: v1alpha1.RolloutSuperseded,
			Message: "The request came with a profile that was restored or made again, and may have been served before. Ask for a rollout again to start one.",
		}})
	}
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
