package v1alpha1

// PullSpec names an image by tag or by digest. It cannot have both, as the nodes refuse such a name for their operating system.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)+(:[a-zA-Z0-9_][-a-zA-Z0-9._]{0,127}|@sha256:[0-9a-f]{64})$')",message="must be a pull-spec with either a tag or a sha256 digest, such as registry.example.com/bluefield-rhcos:4.19.0"
type PullSpec string
