// Package host holds the workflow of a DPUHost, as lists of steps.
package host

import (
	"time"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// A profile can take most of this to be published.
	profileDeadline = time.Hour
	writeDeadline   = 10 * time.Minute
	bmcDeadline     = 10 * time.Minute
	// DPF gives an install 45 minutes, and queues those beyond its limit.
	installDeadline = 2 * time.Hour

	// An attempt makes up to nine requests of a BMC, and each may be allowed a minute.
	bmcTimeout   = 10 * time.Minute
	bmcHeartbeat = 25 * time.Second
)

var acknowledgeReboot = step.Spec{Name: steps.AcknowledgeReboot, Summary: "tell DPF", Uninterruptible: true, Deadline: writeDeadline}

// Definition is the workflow of a DPUHost.
var Definition = engine.Definition{
	Name:     "DPUHost",
	IDPrefix: "host",
	Observe:  steps.ObserveHost,
	Operations: step.Operations{
		v1alpha1.OperationRegister: {
			{Name: steps.ValidateHost, Summary: "check the profile, the BMC's Secret and the serial numbers", Deadline: profileDeadline},
			{Name: steps.ClaimHardware, Summary: "claim the DPUs, the BMC and room in the DPUCluster", Deadline: writeDeadline},
			{Name: steps.CheckBMC, Summary: "log in to the BMC", Deadline: bmcDeadline, Timeout: bmcTimeout, Heartbeat: bmcHeartbeat, Queue: step.QueueRemote},
			{Name: steps.RegisterDPUs, Summary: "make the DPUDevices and the DPUNode", Deadline: writeDeadline},
		},
		v1alpha1.OperationMaintenance: {
			{Name: steps.ReleaseHold, Summary: "let DPF work on the host", Deadline: profileDeadline},
		},
		v1alpha1.OperationProvision: {
			{Name: steps.WaitForDPUs, Summary: "wait until every DPU is Ready", Deadline: installDeadline},
		},
		v1alpha1.OperationPowerCycle: {
			{Name: steps.RecordRebootRequest, Summary: "save DPF's request", RecordsIntent: true, Deadline: bmcDeadline, Timeout: bmcTimeout, Heartbeat: bmcHeartbeat, Queue: step.QueueRemote},
			{Name: steps.PowerOff, Summary: "switch the host off, and see it off", Uninterruptible: true, Deadline: bmcDeadline, Timeout: bmcTimeout, Heartbeat: bmcHeartbeat, Queue: step.QueuePower},
			{Name: steps.PowerOn, Summary: "pause, switch the host on, and see it on", Uninterruptible: true, Deadline: bmcDeadline, Timeout: bmcTimeout, Heartbeat: bmcHeartbeat, Queue: step.QueuePower},
			acknowledgeReboot,
		},
		v1alpha1.OperationManualReboot: {
			{Name: steps.WaitForManualReboot, Summary: "wait for a person to power-cycle the host", RecordsIntent: true},
			acknowledgeReboot,
		},
		v1alpha1.OperationReprovision: {
			{Name: steps.RecordReprovision, Summary: "save which DPUs are to be replaced", RecordsIntent: true, Deadline: bmcDeadline, Timeout: bmcTimeout, Heartbeat: bmcHeartbeat, Queue: step.QueueRemote},
			{Name: steps.ReplaceDPUs, Summary: "delete them, so that DPF makes new ones", Deadline: writeDeadline},
		},
		v1alpha1.OperationUpdate: {
			{Name: steps.UpdateDPUDevices, Summary: "give the DPUDevices the reset policy and the node labels", Deadline: writeDeadline},
		},
		v1alpha1.OperationRepair: {
			{Name: steps.ConfirmRepair, Summary: "wait for leave to undo an outside edit"},
		},
		v1alpha1.OperationPause: {
			{Name: steps.WaitForResume, Summary: "wait until the host is resumed"},
		},
		v1alpha1.OperationDelete: {
			{Name: steps.WaitForLateHostWrites, Summary: "wait out a write of unknown outcome", IfInDoubt: true},
			{Name: steps.RemoveDPUs, Summary: "take the DPUs out of DPF and the hosted cluster", Deadline: installDeadline},
			{Name: steps.UnregisterDPUs, Summary: "delete the DPUNode, then the DPUDevices", Deadline: writeDeadline},
			{Name: steps.ReleaseHardware, Summary: "give back the claims", Deadline: writeDeadline},
			{Name: steps.RemoveHostFinalizer, Summary: "let the host go", Deadline: writeDeadline},
		},
	},
}
