// Package provisioning holds the workflows of profiles and hosts, as lists of steps.
//
// Running workflows replay these lists: a change to one needs workflow.GetVersion.
package provisioning

import (
	"time"

	"go.temporal.io/sdk/workflow"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// A bridge can take most of this to come up, and a boot template waits for it.
	publishDeadline = time.Hour
	writeDeadline   = 10 * time.Minute
	bmcDeadline     = 10 * time.Minute
	// DPF gives an install 45 minutes, and queues those beyond its limit.
	installDeadline = 2 * time.Hour
)

// Profile is the workflow of a DPUProfile.
var Profile = engine.Definition{
	Name:     "DPUProfile",
	IDPrefix: "profile",
	Observe:  steps.ObserveProfile,
	Operations: map[v1alpha1.OperationType][]engine.Step{
		v1alpha1.OperationPublish: {
			{Name: steps.ValidateProfile, Summary: "check the spec, the bridge, the boot template and DPF's version", Deadline: publishDeadline},
			{Name: steps.PrepareDPF, Summary: "give DPF the DPU BMC password, and label the DPUCluster", Deadline: writeDeadline},
			{Name: steps.DownloadBFB, Summary: "have DPF download the image", Deadline: publishDeadline},
			{Name: steps.PublishBootTemplate, Summary: "fetch the ignition and publish the boot template", Deadline: publishDeadline, Timeout: steps.RemoteTimeout},
			{Name: steps.ApplyDPUSet, Summary: "apply the flavor, the services and the DPUSet or DPUDeployment", Deadline: publishDeadline},
		},
		v1alpha1.OperationRollout: {
			{Name: steps.BeginRollout, Summary: "bind the request to the published revision", RecordsIntent: true, Deadline: writeDeadline},
			{Name: steps.RollOutHosts, Summary: "reprovision the outdated hosts, a few at a time"},
		},
		v1alpha1.OperationPrune: {
			{Name: steps.PruneRevisions, Summary: "delete what earlier revisions no longer need", Deadline: writeDeadline},
		},
		v1alpha1.OperationDelete: {
			{Name: steps.WaitForHosts, Summary: "wait until no host uses the profile"},
			{Name: steps.WaitForLateProfileWrites, Summary: "wait out a write of unknown outcome", IfUnsettled: true},
			{Name: steps.RemoveDPUSet, Summary: "delete the DPUSet or DPUDeployment", Deadline: publishDeadline},
			{Name: steps.SweepProfile, Summary: "delete the services, the boot template, the flavor and the image", Deadline: publishDeadline},
			{Name: steps.RemoveProfileFinalizer, Summary: "let the profile go", Deadline: writeDeadline},
		},
	},
}

var acknowledgeReboot = engine.Step{Name: steps.AcknowledgeReboot, Summary: "tell DPF", Finishing: true, Deadline: writeDeadline}

// Host is the workflow of a DPUHost.
var Host = engine.Definition{
	Name:     "DPUHost",
	IDPrefix: "host",
	Observe:  steps.ObserveHost,
	Operations: map[v1alpha1.OperationType][]engine.Step{
		v1alpha1.OperationRegister: {
			{Name: steps.ValidateHost, Summary: "check the profile, the BMC's Secret and the serial numbers", Deadline: publishDeadline},
			{Name: steps.ClaimHardware, Summary: "claim the DPUs, the BMC and room in the DPUCluster", Deadline: writeDeadline},
			{Name: steps.CheckBMC, Summary: "log in to the BMC", Deadline: bmcDeadline, Timeout: steps.RemoteTimeout},
			{Name: steps.RegisterDPUs, Summary: "make the DPUDevices and the DPUNode", Deadline: writeDeadline},
		},
		v1alpha1.OperationMaintenance: {
			{Name: steps.ReleaseHold, Summary: "let DPF work on the host", Deadline: publishDeadline},
		},
		v1alpha1.OperationProvision: {
			{Name: steps.WaitForDPUs, Summary: "wait until every DPU is Ready", Deadline: installDeadline},
		},
		v1alpha1.OperationPowerCycle: {
			{Name: steps.RecordRebootRequest, Summary: "save DPF's request", RecordsIntent: true, Deadline: bmcDeadline, Timeout: steps.RemoteTimeout},
			{Name: steps.PowerOff, Summary: "switch the host off, and see it off", Finishing: true, Deadline: bmcDeadline, Timeout: steps.RemoteTimeout},
			{Name: steps.PowerOn, Summary: "pause, switch the host on, and see it on", Finishing: true, Deadline: bmcDeadline, Timeout: steps.RemoteTimeout},
			acknowledgeReboot,
		},
		v1alpha1.OperationManualReboot: {
			{Name: steps.WaitForManualReboot, Summary: "wait for a person to power-cycle the host", RecordsIntent: true},
			acknowledgeReboot,
		},
		v1alpha1.OperationReprovision: {
			{Name: steps.RecordReprovision, Summary: "save which DPUs are to be replaced", RecordsIntent: true, Deadline: bmcDeadline, Timeout: steps.RemoteTimeout},
			{Name: steps.ReplaceDPUs, Summary: "delete them, so that DPF makes new ones", Deadline: writeDeadline},
		},
		v1alpha1.OperationRepair: {
			{Name: steps.ConfirmRepair, Summary: "wait for leave to undo an outside edit"},
		},
		v1alpha1.OperationPause: {
			{Name: steps.WaitForResume, Summary: "wait until the host is resumed"},
		},
		v1alpha1.OperationDelete: {
			{Name: steps.WaitForLateHostWrites, Summary: "wait out a write of unknown outcome", IfUnsettled: true},
			{Name: steps.RemoveDPUs, Summary: "take the DPUs out of DPF and the hosted cluster", Deadline: installDeadline},
			{Name: steps.UnregisterDPUs, Summary: "delete the DPUNode, then the DPUDevices", Deadline: writeDeadline},
			{Name: steps.ReleaseHardware, Summary: "give back the claims", Deadline: writeDeadline},
			{Name: steps.RemoveHostFinalizer, Summary: "let the host go", Deadline: writeDeadline},
		},
	},
}

// Register gives a worker, or a replayer, both workflows.
func Register(registry engine.Registry) {
	registry.RegisterWorkflowWithOptions(runProfile, workflow.RegisterOptions{Name: Profile.Name})
	registry.RegisterWorkflowWithOptions(runHost, workflow.RegisterOptions{Name: Host.Name})
}

func runProfile(ctx workflow.Context, input engine.Input) error {
	return engine.Run(ctx, Profile, input)
}

func runHost(ctx workflow.Context, input engine.Input) error { return engine.Run(ctx, Host, input) }
