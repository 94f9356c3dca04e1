package objects

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Phases of a DPU, beside those in package dpf. PhaseError is also a BFB's.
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

// DPU is what a host's workflow knows of a DPU.
type DPU struct {
	dpf.DPU
	// Node names the DPUNode.
	Node        string
	BFB, Flavor string
	// NodeReady is DPF's Ready condition, which follows the Node. The phase does not.
	NodeReady bool
	// Serviced says that the DPU is past provisioning, whatever its phase: DPF is applying a later change.
	Serviced bool
	// RebootMark is when DPF marked the DPU as waiting for a power cycle, or "".
	RebootMark string
	// Trouble is what DPF says of the newest condition that does not hold.
	Trouble string
}

// ViewDPU reads a DPU object.
func ViewDPU(object *kube.Object) *DPU {
	conditions := conditionsOf(object)
	dpu := &DPU{
		DPU:       dpf.ViewDPU(object),
		Node:      kube.Text(object, "spec", "dpuNodeName"),
		BFB:       kube.Text(object, "spec", "bfb"),
		Flavor:    kube.Text(object, "spec", "dpuFlavor"),
		NodeReady: meta.IsStatusConditionTrue(conditions, "Ready"),
		Serviced:  kube.Field(object, "status", "postProvisioningNodeEffect") == true,
		Trouble:   trouble(conditions),
	}
	if mark := meta.FindStatusCondition(conditions, "Rebooted"); mark != nil &&
		mark.Status == metav1.ConditionFalse && mark.Reason == "WaitingForManualPowerCycleOrReboot" {
		dpu.RebootMark = mark.LastTransitionTime.UTC().Format(time.RFC3339)
	}
	return dpu
}

// In says whether the DPU is in a phase. One that is being deleted keeps a stale phase, and is in none.
func (d *DPU) In(phase string) bool { return d != nil && !d.Deleting && d.Phase == phase }

// Ready says that the DPU is provisioned and its Node is Ready.
func (d *DPU) Ready() bool { return d.In(dpf.PhaseReady) && d.NodeReady }

// Waiting says that DPF is not working on the DPU yet.
func (d *DPU) Waiting() bool {
	return d != nil && !d.Deleting && slices.Contains(waitingPhases, d.Phase)
}

// Installing says that the host must not lose power. An install runs on in a DPU that is being deleted.
func (d *DPU) Installing() bool { return d != nil && slices.Contains(installingPhases, d.Phase) }

// Trouble is what DPF says of the newest of an object's conditions that does not hold.
func Trouble(object *kube.Object) string { return trouble(conditionsOf(object)) }

func trouble(conditions []metav1.Condition) string {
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

func conditionsOf(object *kube.Object) []metav1.Condition {
	var view struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	// Conditions that cannot be read count as absent, which allows nothing.
	_ = kube.Decode(object, &view)
	return view.Status.Conditions
}

// DPUSet is what a profile's workflow knows of a DPUSet, be it its own or one that DPF made for its DPUDeployment.
type DPUSet struct {
	// Selects is the value of the label dpfhcp.io/dpu-set that it selects.
	Selects     string
	BFB, Flavor string
}

// ViewSet reads a DPUSet object.
func ViewSet(object *kube.Object) DPUSet {
	return DPUSet{
		Selects: kube.Text(object, "spec", "dpuNodeSelector", "matchLabels", v1alpha1.LabelDPUSet),
		BFB:     kube.Text(object, "spec", "dpuTemplate", "spec", "bfb", "name"),
		Flavor:  kube.Text(object, "spec", "dpuTemplate", "spec", "dpuFlavor"),
	}
}
