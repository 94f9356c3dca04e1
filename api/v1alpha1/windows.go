package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaintenanceWindow is a time that recurs.
type MaintenanceWindow struct {
	// Schedule says, in cron's five fields, when the window opens.
	Schedule string `json:"schedule"`

	// Duration is how long it stays open, such as 4h.
	Duration metav1.Duration `json:"duration"`

	// TimeZone is the schedule's, such as Europe/Berlin. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}
