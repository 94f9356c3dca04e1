package dpf

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPU phases that matter to a host. PhaseError is also a BFB's.
const (
	PhaseRebooting = "Rebooting"
	PhaseError     = "Error"
	PhaseDeleting  = "Deleting"
)

var (
	// In these phases nothing has been written to the DPU yet.
	waitingPhases = []string{"", "Initializing", "Pending", "Node Effect"}
	// In these, cutting the power would break an install.
	installingPhases = []string{
		"Initialize Interface", "Config FW Parameters", "Update Firmware", "Prepare BFB", "OS Installing", "DPU Config", "Perform ARM Force Restart",
	}
)

// Present says that the DPU exists and is not being deleted.
func (d *DPU) Present() bool { return d != nil && d.DeletionTimestamp == nil }

// In says whether the DPU is in a phase. One that is being deleted keeps a stale phase, and is in none.
func (d *DPU) In(phase string) bool { return d.Present() && d.Status.Phase == phase }

// Ready says that the DPU is provisioned and its Node is Ready. DPF's condition follows the Node; the phase does not.
func (d *DPU) Ready() bool {
	return d.In(PhaseReady) && meta.IsStatusConditionTrue(d.Status.Conditions, "Ready")
}

// Waiting says that DPF is not working on the DPU yet.
func (d *DPU) Waiting() bool { return d.Present() && slices.Contains(waitingPhases, d.Status.Phase) }

// Installing says that the host must not lose power. An install runs on in a DPU that is being deleted.
func (d *DPU) Installing() bool { return d != nil && slices.Contains(installingPhases, d.Status.Phase) }

// RebootMark is when DPF marked the DPU as waiting for a power cycle, or "".
func (d *DPU) RebootMark() string {
	mark := meta.FindStatusCondition(d.Status.Conditions, "Rebooted")
	if mark == nil || mark.Status != metav1.ConditionFalse || mark.Reason != "WaitingForManualPowerCycleOrReboot" {
		return ""
	}
	return mark.LastTransitionTime.UTC().Format(time.RFC3339)
}

// Problem is what DPF says is wrong with the DPU, or "".
func (d *DPU) Problem() string { return NewestProblem(d.Status.Conditions) }

// NewestProblem is what DPF says of the newest condition that does not hold.
func NewestProblem(conditions []metav1.Condition) string {
	const room = 300
	var newest *metav1.Condition
	for i := range conditions {
		if one := &conditions[i]; one.Status == metav1.ConditionFalse && (newest == nil || !one.LastTransitionTime.Before(&newest.LastTransitionTime)) {
			newest = one
		}
	}
	switch {
	case newest == nil:
		return ""
	case newest.Message == "":
		return newest.Reason
	}
	message := []rune(newest.Message)
	return newest.Reason + ": " + string(message[:min(len(message), room)])
}
