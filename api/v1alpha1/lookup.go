package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Reasons of BlueFieldImageResolved when a registry was asked.
const (
	ReasonImageNotFound       = "ImageNotFound"
	ReasonRegistryDenied      = "RegistryDenied"
	ReasonRegistryUnreachable = "RegistryUnreachable"
	ReasonRegistryUntrusted   = "RegistryUntrusted"
)

// ImageLookup is what a registry said of an image.
type ImageLookup struct {
	// Image is what was asked for: a BlueField image by tag, or a release by digest.
	Image string `json:"image"`

	// Time is when it was asked for.
	Time metav1.Time `json:"time"`

	// Pinned is the BlueField image by its digest.
	// +optional
	Pinned string `json:"pinned,omitempty"`

	// Version is the release's.
	// +optional
	Version string `json:"version,omitempty"`

	// Architectures are those that the release is built for.
	// +optional
	// +listType=atomic
	Architectures []string `json:"architectures,omitempty"`

	// Reason is set if the look-up failed.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message then says how, at each mirror and at the source.
	// +optional
	Message string `json:"message,omitempty"`
}
