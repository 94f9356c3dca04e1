package v1alpha1

// BootAdditions are files and systemd units for the built-in boot template. Each takes the place of what
// the hosted cluster, the template or the flavor has under the same path or name.
type BootAdditions struct {
	// Files are written before the system first starts. They show to whoever can read this resource, so they may hold no secret.
	// +optional
	// +listType=map
	// +listMapKey=path
	// +listMapKey=stage
	// +kubebuilder:validation:MaxItems=64
	Files []BootFile `json:"files,omitempty"`

	// Units are new systemd units, or changes to those that are there.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +listMapKey=stage
	// +kubebuilder:validation:MaxItems=64
	Units []BootUnit `json:"units,omitempty"`
}

// BootStage is one of the two systems that a DPU runs when it is flashed.
//
// +kubebuilder:validation:Enum=Target;Live
type BootStage string

// The stages of a boot.
const (
	// BootStageTarget is the system on the DPU's disk.
	BootStageTarget BootStage = "Target"
	// BootStageLive runs once, in memory, and installs the target.
	BootStageLive BootStage = "Live"
)

// BootFile is a text file on a DPU.
type BootFile struct {
	// Path is the file's absolute path. RHCOS can write only under /etc, /var and the links to /var, such as /usr/local and /opt.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/') && !self.endsWith('/')",message="path must be the absolute path of a file"
	Path string `json:"path"`

	// Contents is the file's text. It is no template: it arrives as it is written.
	// +optional
	// +kubebuilder:validation:MaxLength=131072
	Contents string `json:"contents,omitempty"`

	// Permissions are the file's mode in octal, such as "0755". The default is "0644", or the mode of the file that this replaces or adds to.
	// +optional
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="self.matches('^0?[0-7]{3}$')",message="permissions must be octal digits in quotes, such as \"0644\""
	Permissions string `json:"permissions,omitempty"`

	// Append adds the contents to the end of the file, and keeps what it has.
	// +optional
	Append bool `json:"append,omitempty"`

	// Stage is Target, the system on the DPU's disk, or Live, the one in memory that installs it.
	// +optional
	// +kubebuilder:default=Target
	Stage BootStage `json:"stage,omitempty"`
}

// BootUnit is a systemd unit on a DPU.
type BootUnit struct {
	// Name is the unit's name with its type, such as example.service.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-A-Za-z0-9:_.@\\\\\\\\]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$')",message="name must be that of a systemd unit, such as example.service"
	Name string `json:"name"`

	// Contents is the unit file. Without it, the unit that is there stays.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	Contents string `json:"contents,omitempty"`

	// Enabled says whether the unit's [Install] section takes effect. The default is true for a unit with contents, and otherwise no change.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Mask keeps the unit from starting, even if another asks for it.
	// +optional
	Mask bool `json:"mask,omitempty"`

	// DropIns change single settings of the unit.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	DropIns []BootDropIn `json:"dropIns,omitempty"`

	// Stage is Target, the system on the DPU's disk, or Live, the one in memory that installs it.
	// +optional
	// +kubebuilder:default=Target
	Stage BootStage `json:"stage,omitempty"`
}

// BootDropIn is a systemd drop-in.
type BootDropIn struct {
	// Name is the file's name, such as 50-example.conf.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-A-Za-z0-9_.]+[.]conf$')",message="a drop-in's name must be like 50-example.conf"
	Name string `json:"name"`

	// Contents is the drop-in's text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32768
	Contents string `json:"contents"`
}
