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
	// PhaseNodeEffect is where a DPU waits at the hold.
	PhaseNodeEffect = "Node Effect"
	phasePending    = "Pending"
	// PhaseNodeEffectRemoval is where a DPU waits for the others of its host.
	PhaseNodeEffectRemoval = "Node Effect Removal"
)

var (
	// In these phases nothing has been written to the DPU yet.
	waitingPhases = []string{"", "Initializing", phasePending, PhaseNodeEffect}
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

// Queued says that the DPU waits for one of DPF's places to install in.
func (d *DPU) Queued() bool {
	return d.In(phasePending) && failsFor(d.Status.Conditions, phasePending, "MaxDPUParallelInstallationsLimitReached")
}

// Unrendered says that DPF cannot make the DPU's bf.cfg, which it tries without end.
func (d *DPU) Unrendered() bool {
	return d.In("Prepare BFB") && failsFor(d.Status.Conditions, "BFBPrepared", "FailedToGenerateBFConfig")
}

// NodeUndeletable says that a deleted DPU stays because DPF cannot delete its Node. The DPU may be nil.
func (d *DPU) NodeUndeletable() bool {
	return d != nil && d.DeletionTimestamp != nil && failsFor(d.Status.Conditions, PhaseDeleting, "DeleteNodeError")
}

func failsFor(conditions []metav1.Condition, kind, reason string) bool {
	found := meta.FindStatusCondition(conditions, kind)
	return found != nil && found.Status == metav1.ConditionFalse && found.Reason == reason
}

// Problem is what DPF says is wrong with the DPU, or "". DPF leaves it standing that a DPU was once queued.
func (d *DPU) Problem() string {
	return NewestProblem(slices.DeleteFunc(slices.Clone(d.Status.Conditions), func(c metav1.Condition) bool {
		return c.Type == phasePending && d.Status.Phase != phasePending
	}))
}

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
