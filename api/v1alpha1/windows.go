package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Reasons that bridges and profiles give for their maintenance windows.
const (
	// ReasonOutsideMaintenanceWindow is a wait for the next one, which no deadline bounds.
	ReasonOutsideMaintenanceWindow = "OutsideMaintenanceWindow"
	ReasonMaintenanceWindowInvalid = "MaintenanceWindowInvalid"
)

// MaintenanceWindow is a time that recurs.
type MaintenanceWindow struct {
	// Schedule says, in cron's five fields, when the window opens.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^\\\\s*(@[a-z]+|[^\\\\s=@]+(\\\\s+\\\\S+){4})\\\\s*$')",message="schedule must be cron's five fields (minute, hour, day of month, month, day of week), such as '0 22 * * sat'; a zone goes in timeZone"
	Schedule string `json:"schedule"`

	// Duration is how long it stays open, such as 4h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$') && duration(self) >= duration('1s')",message="duration must be a second or more, in h, m and s, such as 4h or 1h30m"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is the schedule's, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}
