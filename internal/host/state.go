// Package host reads a DPUHost's surroundings and decides what is to be done for it. It changes nothing.
package host

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// State is what a host remembers. It is stored in an annotation, so fields may be added but never renamed.
type State struct {
	// Sequence rises with each save. Unlike the revision, it goes on from the checkpoint after a restore.
	Sequence int64 `json:"sequence,omitempty"`

	// Registered identifies the hardware in the spec that DPF was last told of.
	Registered string `json:"registered,omitempty"`
	// System is the BMC's name for the server.
	System string `json:"system,omitempty"`
	// UUID is the server's own, or NoUUID. It is empty until the BMC has been asked, which earlier releases never did.
	UUID string `json:"uuid,omitempty"`
	// Place is where the spec had the server when it gave its UUID.
	Place string `json:"place,omitempty"`
	// Swapped says that another server has since answered there. A retry accepts it.
	Swapped bool `json:"swapped,omitempty"`
	// Rejected identifies the login that the BMC turned down. Refusals says when it may be tried again.
	Rejected string   `json:"rejected,omitempty"`
	Refusals Refusals `json:"refusals,omitzero"`

	// Salt is new whenever the state is, or has been recovered, so that no approval of before fits a request to come.
	Salt string `json:"salt,omitempty"`
	// Disruptions counts those that have ended.
	Disruptions int        `json:"disruptions,omitempty"`
	Disruption  Disruption `json:"disruption,omitzero"`
	// Provisioned are the DPUs that have been Ready. Only a person's request reflashes them.
	Provisioned []types.UID `json:"provisioned,omitempty"`

	// Reboot is the request that is being served, or else the last one.
	Reboot      Reboot `json:"reboot,omitzero"`
	PowerCycles int32  `json:"powerCycles,omitempty"`

	// Reprovision and RolloutID are the values of the two annotations that were last acted on.
	Reprovision string `json:"reprovision,omitempty"`
	RolloutID   string `json:"turn,omitempty"`
	// Served identifies earlier requests to reprovision, which an old manifest may bring back. Earlier releases put retries in it too.
	Served resource.Served `json:"served,omitempty"`
	// Others is the same for retries and turns, however many of which must not crowd those out.
	Others resource.Served `json:"others,omitempty"`
	// Replace are the DPUs that are yet to be deleted, after the DPUNode has moved to the set MoveTo, if any.
	Replace []types.UID `json:"replace,omitempty"`
	MoveTo  string      `json:"moveTo,omitempty"`
}

// Disruption lasts from when it was allowed until DPF has finished with every DPU.
type Disruption struct {
	Since time.Time `json:"since,omitzero"`
	// Cycles counts the power cycles begun.
	Cycles int `json:"cycles,omitempty"`
	// Failed identifies the DPUs that were seen in Error. They are provisioned again after RetryAt.
	Failed       string    `json:"failed,omitempty"`
	RetryAt      time.Time `json:"retryAt,omitzero"`
	ErrorRetries int       `json:"errorRetries,omitempty"`
}

// NoUUID stands for the UUID of a server whose BMC gives none.
const NoUUID = "none"

// ReadState gives a host's applied state.
func ReadState(host *v1alpha1.DPUHost) (State, error) { return resource.ReadState[State](host) }

// Identify notes which server a BMC has reported. It says false, and keeps the known one, for another in the same place.
func (s *State) Identify(bmc v1alpha1.HostBMC, system, uuid string) bool {
	known := s.Place == placeOf(bmc) && s.UUID != "" && s.UUID != NoUUID
	if s.Swapped = known && uuid != "" && uuid != s.UUID; s.Swapped {
		return false
	}
	if s.System = system; !known {
		s.Place, s.UUID = placeOf(bmc), cmp.Or(uuid, NoUUID)
	}
	return true
}

func placeOf(bmc v1alpha1.HostBMC) string { return SystemClaim(bmc.Address, bmc.SystemID).Key }

// HasServed says that a value of a request annotation has been acted on before.
func (s *State) HasServed(annotation, value string) bool {
	return s.Served.Has(annotation, value) || s.Others.Has(annotation, value)
}

// Serve remembers a value of a request annotation as acted on.
func (s *State) Serve(annotation, value string) {
	if annotation == v1alpha1.AnnotationReprovision {
		s.Served = s.Served.With(annotation, value)
	} else {
		s.Others = s.Others.With(annotation, value)
	}
}

func (s *State) serveTurn(turn string) {
	s.Serve(v1alpha1.AnnotationRolloutTurn, s.RolloutID)
	s.RolloutID = turn
}

// ServeReprovision makes a value the last request to reprovision that was acted on.
func (s *State) ServeReprovision(value string) {
	s.Serve(v1alpha1.AnnotationReprovision, s.Reprovision)
	s.Reprovision = value
}

// Disrupted says that the host's disruption has been allowed and is not over.
func (s *State) Disrupted() bool { return !s.Disruption.Since.IsZero() }

// MaintenanceRequest identifies the next disruption, so that an approval of an earlier one does not allow it.
func (s *State) MaintenanceRequest(host *v1alpha1.DPUHost) string {
	if host.DeletionTimestamp != nil {
		return deletionRequest(host)
	}
	return resource.Digest(string(host.UID), strconv.Itoa(s.Disruptions)+s.Salt)
}

func deletionRequest(host *v1alpha1.DPUHost) string {
	return resource.Digest(string(host.UID), "delete")
}

// Unidentified says that a host may have the system of this ID, and has never been asked for its UUID.
func Unidentified(host *v1alpha1.DPUHost, system string) bool {
	// Every new host looks at all the others, so few states are decoded.
	if host.Spec.BMC == nil || strings.Contains(resource.Applied.Text(host), `"uuid":`) {
		return false
	}
	state, _ := ReadState(host)
	return state.System == system
}

// Hardware identifies the parts of a spec whose change calls for registering again.
func Hardware(host *v1alpha1.DPUHost) string {
	text, _ := json.Marshal([]any{host.Spec.BMC, host.Spec.Reboot, host.Spec.DPUs}) // Plain fields cannot fail.
	return resource.Digest(string(text))
}

// Seconds turns a field of the spec into a duration.
func Seconds(seconds int32) time.Duration { return time.Duration(seconds) * time.Second }
