package resource

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Requests is the document that remembers people's retries and aborts.
type Requests struct {
	// Retry and Abort are the values of the two annotations that were last acted on.
	Retry string `json:"retry,omitempty"`
	Abort string `json:"abort,omitempty"`
	// An abort holds one generation of one incarnation.
	AbortedUID        types.UID `json:"abortedUID,omitempty"`
	AbortedGeneration int64     `json:"abortedGeneration,omitempty"`
	// RetriedUID is the incarnation that was last retried.
	RetriedUID types.UID `json:"retriedUID,omitempty"`
}

// ReadRequests gives the requests that have been handled.
func ReadRequests(resource v1alpha1.Resource) Requests {
	var stored Requests
	if _, err := Handled.Decode(resource, &stored); err != nil {
		return Requests{}
	}
	return stored
}

// Aborts says that an abort is in force.
func (r Requests) Aborts(resource v1alpha1.Resource) bool {
	return r.AbortedUID == resource.GetUID() && r.AbortedGeneration == resource.GetGeneration()
}
