// Package profile holds the workflow of a DPUProfile, as lists of steps.
package profile

import (
	"time"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// A bridge can take most of this to come up, and a boot template waits for it.
	publishDeadline = time.Hour
	writeDeadline   = 10 * time.Minute
)

// Definition is the workflow of a DPUProfile.
var Definition = engine.Definition{
	Name:     "DPUProfile",
	IDPrefix: string(profile.Noun),
	Observe:  steps.ObserveProfile,
	Operations: step.Operations{
		v1alpha1.OperationPublish: {
			{Name: steps.ValidateProfile, Summary: "check the spec, the bridge, the boot template and DPF's version", Deadline: publishDeadline},
			{Name: steps.PrepareDPF, Summary: "give DPF the DPU BMC password, and label the DPUCluster", Deadline: writeDeadline},
			{Name: steps.DownloadBFB, Summary: "have DPF download the image", Deadline: publishDeadline},
			{Name: steps.PublishBootTemplate, Summary: "fetch the ignition and publish the boot template", Deadline: publishDeadline, Timeout: steps.FetchTimeout, Queue: step.QueueRemote},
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
			{Name: steps.WaitForLateProfileWrites, Summary: "wait out a write of unknown outcome", IfInDoubt: true},
			{Name: steps.RemoveDPUSet, Summary: "delete the DPUSet or DPUDeployment", Deadline: publishDeadline},
			{Name: steps.SweepProfile, Summary: "delete the services, the boot template, the flavor and the image", Deadline: publishDeadline},
			{Name: steps.RemoveProfileFinalizer, Summary: "let the profile go", Deadline: writeDeadline},
		},
	},
}
