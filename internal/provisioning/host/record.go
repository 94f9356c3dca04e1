// Package host reads a DPUHost's surroundings and decides what is to be done for it. It changes nothing.
package host

import (
	"encoding/json"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Record is what a host remembers. It is stored in an annotation, so fields may be added but never renamed.
type Record struct {
	// Registered identifies the hardware in the spec that DPF was last told of.
	Registered string `json:"registered,omitempty"`
	// System is the BMC's name for the server.
	System string `json:"system,omitempty"`
	// Rejected identifies the login that the BMC turned down. It is not tried again, lest the account be locked.
	Rejected string `json:"rejected,omitempty"`

	// Disruptions counts those that have ended.
	Disruptions int        `json:"disruptions,omitempty"`
	Disruption  Disruption `json:"disruption,omitzero"`
	// Provisioned are the DPUs that have been Ready. Only a person's request reflashes them.
	Provisioned []types.UID `json:"provisioned,omitempty"`

	// Reboot is the request that is being served, or else the last one.
	Reboot      Reboot `json:"reboot,omitzero"`
	PowerCycles int32  `json:"powerCycles,omitempty"`

	// Reprovision and Turn are the values of the two annotations that were last acted on.
	Reprovision string `json:"reprovision,omitempty"`
	Turn        string `json:"turn,omitempty"`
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

// Disrupted says that the host's disruption has been allowed and is not over.
func (r *Record) Disrupted() bool { return !r.Disruption.Since.IsZero() }

// MaintenanceRequest identifies the next disruption, so that an approval of an earlier one does not allow it.
func (r *Record) MaintenanceRequest(host *v1alpha1.DPUHost) string {
	return owner.Digest(string(host.UID), strconv.Itoa(r.Disruptions))
}

// Hardware identifies the parts of a spec whose change calls for registering again.
func Hardware(host *v1alpha1.DPUHost) string {
	text, _ := json.Marshal([]any{host.Spec.BMC, host.Spec.Reboot, host.Spec.DPUs}) // Plain fields cannot fail.
	return owner.Digest(string(text))
}

// Seconds turns a field of the spec into a duration.
func Seconds(seconds int32) time.Duration { return time.Duration(seconds) * time.Second }
