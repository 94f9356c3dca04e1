// Package bridge holds the order of a bridge's steps, and the loop that approves its CSRs. It does no I/O.
package bridge

import (
	"time"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

// How long a step may wait or fail before its bridge is Stalled.
const (
	writeDeadline   = 10 * time.Minute
	startDeadline   = 30 * time.Minute
	deleteDeadline  = 30 * time.Minute
	upgradeDeadline = time.Hour
)

func write(name, summary string) step.Spec {
	return step.Spec{Name: name, Summary: summary, Deadline: writeDeadline}
}

// deferred is for Create, whose speed counts when a whole site is applied at once.
func deferred(s step.Spec) step.Spec {
	s.DeferStatus = true
	return s
}

var (
	validate         = write(activities.Validate, "check the DPUCluster, Secrets, image, names and VIP")
	waitUntilHealthy = step.Spec{Name: activities.WaitUntilHealthy, Summary: "wait until the cluster is healthy, and the change may begin", Deadline: startDeadline}
	claim            = step.Spec{Name: activities.Claim, Summary: "take the claims and record the intent", Deadline: writeDeadline, RecordsIntent: true}
	writeOverride    = write(activities.WriteOverride, "write the BlueField image override")
	configureMetalLB = write(activities.ConfigureMetalLB, "give the VIP a MetalLB pool")
	copySecrets      = write(activities.CopySecrets, "copy the pull secret and SSH key")
	patchCluster     = write(activities.ConfigureHostedCluster, "patch the HostedCluster and NodePool")
	waitForCluster   = step.Spec{Name: activities.WaitForControlPlane, Summary: "wait for the control plane", Deadline: startDeadline}
	injectKubeconfig = write(activities.InjectKubeconfig, "give the DPUCluster its kubeconfig")
	startApproval    = step.Spec{Name: activities.StartCSRApproval, Summary: "start approving the DPUs' CSRs", Deadline: writeDeadline, StartsChild: true}
	reachHostedAPI   = write(activities.ReachHostedAPI, "reach the hosted API")
	tidy             = write(activities.Tidy, "remove what is no longer used")

	lookUpImages = step.Spec{
		Name: activities.LookUpImages, Summary: "ask the registry for the release's version and BlueField image",
		Deadline: writeDeadline, Timeout: activities.LookUpTimeout, Queue: step.QueueRemote, Added: true,
	}

	configureDNS = step.Spec{Name: activities.ConfigureDNS, Summary: "point the API's name to the VIP", Deadline: writeDeadline, Added: true}

	takeOver = []step.Spec{
		lookUpImages,
		validate,
		claim,
		write(activities.TakeOver, "label the existing objects as this bridge's"),
		writeOverride,
		configureMetalLB,
		configureDNS,
		copySecrets,
		patchCluster,
		waitForCluster,
		injectKubeconfig,
		startApproval,
		reachHostedAPI,
	}
)

// Definition is the workflow of one bridge, for as long as it exists.
var Definition = engine.Definition{
	Name:     "Bridge",
	IDPrefix: "bridge",
	Observe:  activities.Observe,
	Child:    engine.Child{Name: csrWorkflow, IDSuffix: activities.ChildSuffix, Summary: "Approve the DPUs' CSRs", Workflow: approveCSRs},
	Operations: step.Operations{
		v1alpha1.OperationCreate: {
			lookUpImages,
			deferred(validate),
			claim,
			deferred(writeOverride),
			deferred(configureMetalLB),
			configureDNS,
			deferred(write(activities.CopySecrets, "copy the Secrets and make the etcd key")),
			write(activities.ConfigureHostedCluster, "create the HostedCluster and NodePool"),
			deferred(waitForCluster),
			deferred(injectKubeconfig),
			startApproval,
		},
		v1alpha1.OperationAdopt:   takeOver,
		v1alpha1.OperationRestore: takeOver,
		v1alpha1.OperationUpdate: {
			lookUpImages,
			validate,
			waitUntilHealthy,
			claim,
			writeOverride,
			configureMetalLB,
			configureDNS,
			copySecrets,
			patchCluster,
			waitForCluster,
			injectKubeconfig,
			reachHostedAPI,
			tidy,
		},
		v1alpha1.OperationUpgrade: {
			lookUpImages,
			validate,
			waitUntilHealthy,
			claim,
			writeOverride,
			write(activities.UpgradeControlPlane, "set the HostedCluster's release"),
			{Name: activities.WaitForUpgrade, Summary: "wait until the control plane runs it", Deadline: upgradeDeadline},
			write(activities.UpgradeNodePool, "set the NodePool's release and override"),
			tidy,
		},
		v1alpha1.OperationRepair: {
			write(activities.RenewClaims, "take the claims again"),
			writeOverride,
			configureMetalLB,
			configureDNS,
			copySecrets,
			patchCluster,
			injectKubeconfig,
		},
		v1alpha1.OperationPause: {{Name: activities.WaitUntilResumed, Summary: "wait until spec.paused is unset", Added: true}},
		v1alpha1.OperationPublish: {{
			Name: activities.PublishBootTemplates, Summary: "fetch the ignition and publish the boot template",
			Deadline: startDeadline, Timeout: activities.FetchTimeout, Queue: step.QueueRemote, Added: true,
		}},
		v1alpha1.OperationPrune: {
			{Name: activities.PruneBootTemplates, Summary: "delete the boot templates that no DPU needs", Deadline: writeDeadline, Added: true},
		},
		v1alpha1.OperationDelete: {
			write(activities.WaitForDependents, "wait for the DPU profiles to go"),
			{Name: activities.WaitForLateWrites, Summary: "wait out a write of unknown outcome", IfInDoubt: true},
			{Name: activities.RemoveDNS, Summary: "remove the cluster's zones and records", Added: true},
			write(activities.DeleteHostedCluster, "delete the HostedCluster"),
			{Name: activities.WaitUntilGone, Summary: "wait until the HostedCluster is gone", Deadline: deleteDeadline},
			write(activities.RemoveMetalLB, "remove the MetalLB pool"),
			{Name: activities.StopCSRApproval, Summary: "stop approving CSRs", StopsChild: true},
			write(activities.RemoveKubeconfig, "take the kubeconfig from the DPUCluster"),
			write(activities.Sweep, "remove what else is ours, and the claims"),
			write(activities.Disown, "remove our labels and claims, and leave the cluster running"),
			write(activities.RemoveFinalizer, "remove the finalizer"),
		},
	},
}
