package v1alpha1

// PullSpec names an image by tag or digest.
// +kubebuilder:validation:MaxLength=512
type PullSpec string
