// Package clusterdns holds the workflow of a ClusterDNS, as lists of steps.
package clusterdns

import (
	"time"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	writeDeadline = 10 * time.Minute
	// In Cloud DNS the zones wait for a control plane to come up.
	zonesDeadline = time.Hour
)

// remote is a step that talks to DNS servers. Its long timeout needs a heartbeat, or a dead worker would hold it that long.
func remote(name, summary string, deadline time.Duration) step.Spec {
	return step.Spec{Name: name, Summary: summary, Deadline: deadline, Queue: step.QueueRemote, Timeout: time.Minute, Heartbeat: 15 * time.Second, DeferStatus: true}
}

var converge = []step.Spec{
	{Name: steps.ValidateDNS, Summary: "check the parent, its Secret and the domain", Deadline: writeDeadline, DeferStatus: true},
	remote(steps.ClaimDomain, "choose and claim the domain", writeDeadline),
	{Name: steps.RecordZones, Summary: "record the IDs of the zones to come", Deadline: writeDeadline, DeferStatus: true},
	remote(steps.PublishAPIRecord, "write the API's record into the parent's zone", writeDeadline),
	remote(steps.CreateZones, "make the cluster's zones", zonesDeadline),
	remote(steps.WriteZoneRecords, "write their records", writeDeadline),
	remote(steps.DelegateZone, "delegate the public zone", writeDeadline),
	remote(steps.VerifyDNS, "ask the authoritative servers", writeDeadline),
}

// Definition is the workflow of a ClusterDNS.
var Definition = engine.Definition{
	Name:     "ClusterDNS",
	IDPrefix: "dns",
	Observe:  steps.ObserveDNS,
	Operations: step.Operations{
		v1alpha1.OperationCreate: converge,
		v1alpha1.OperationUpdate: converge,
		v1alpha1.OperationRepair: converge,
		v1alpha1.OperationCheck:  {remote(steps.CheckDNS, "compare the servers with the spec", writeDeadline)},
		v1alpha1.OperationDelete: {
			{Name: steps.WaitForLateDNSWrites, Summary: "wait out a write of unknown outcome", IfInDoubt: true},
			remote(steps.UndelegateZone, "remove the delegation", writeDeadline),
			remote(steps.ConfirmUndelegation, "ask the parent's servers", writeDeadline),
			{Name: steps.WaitOutTTL, Summary: "wait until no resolver has the delegation"},
			remote(steps.DeleteZones, "empty and delete the cluster's zones", writeDeadline),
			remote(steps.RemoveParentRecords, "remove the API's record and the mark", writeDeadline),
			{Name: steps.ReleaseDomain, Summary: "give the domain back", Deadline: writeDeadline, DeferStatus: true},
			{Name: steps.RemoveDNSFinalizer, Summary: "let the resource go", Deadline: writeDeadline},
		},
	},
}
