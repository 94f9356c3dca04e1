package resource

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// servedKept bounds the size of a Served. A value that Git keeps putting back is never the oldest.
const servedKept = 500

// Served remembers the values of request annotations that were acted on, which an old manifest may bring back.
type Served []string

// Has says that a value of an annotation has been acted on.
func (s Served) Has(annotation, value string) bool {
	return slices.Contains(s, Digest(annotation, value))
}

// With gives the list with a value as its newest. An empty value is no request.
func (s Served) With(annotation, value string) Served {
	if value == "" {
		return s
	}
	digest := Digest(annotation, value)
	others := slices.DeleteFunc(slices.Clone(s), func(known string) bool { return known == digest })
	return append(others[max(0, len(others)-servedKept+1):], digest)
}

// Requests is the document that remembers people's retries and aborts.
type Requests struct {
	// Retry and Abort are the values of the two annotations that were last acted on.
	Retry string `json:"retry,omitempty"`
	Abort string `json:"abort,omitempty"`
	// Earlier are the values before those.
	Earlier Served `json:"earlier,omitempty"`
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

// Asks says that the annotation for a retry or an abort has a value that was never acted on.
func (r Requests) Asks(resource v1alpha1.Resource, annotation string) bool {
	last, value := r.Retry, resource.GetAnnotations()[annotation]
	if annotation == v1alpha1.AnnotationAbort {
		last = r.Abort
	}
	return value != "" && value != last && !r.Earlier.Has(annotation, value)
}

// Aborts says that an abort is in force.
func (r Requests) Aborts(resource v1alpha1.Resource) bool {
	return r.AbortedUID == resource.GetUID() && r.AbortedGeneration == resource.GetGeneration()
}
