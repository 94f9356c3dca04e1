// Package prefix holds the workflow of a DynamicPrefix, as lists of steps.
package prefix

import (
	"time"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const deadline = 10 * time.Minute

var (
	record = step.Spec{Name: steps.RecordPrefix, Summary: "record the prefix to follow", RecordsIntent: true, DeferStatus: true}
	add    = step.Spec{Name: steps.AddBlocks, Summary: "add the new block to every pool", Deadline: deadline}
)

// Definition is the workflow of a DynamicPrefix. A second change in mid-drain begins Renumber again, and each former prefix keeps its own time.
var Definition = engine.Definition{
	Name:     "DynamicPrefix",
	IDPrefix: "prefix",
	Observe:  steps.ObservePrefix,
	Operations: step.Operations{
		prefixv1.OperationAcquire: {{Name: steps.WaitForPrefix, Summary: "wait for the agent to get a prefix", Deadline: deadline}},
		v1alpha1.OperationCreate:  {record, add},
		prefixv1.OperationRenumber: {
			record,
			add,
			{Name: steps.MoveBridges, Summary: "wait until the bridges have moved", Deadline: deadline},
			{Name: steps.DrainPrefix, Summary: "let the former prefix drain"},
			{Name: steps.RemoveBlocks, Summary: "remove the old block from every pool", Deadline: deadline},
		},
		v1alpha1.OperationRepair: {{Name: steps.SyncPools, Summary: "bring the pools in line", Deadline: deadline}},
		v1alpha1.OperationDelete: {
			{Name: steps.WaitForBridges, Summary: "wait until no bridge follows it"},
			{Name: steps.WaitForLatePoolWrites, Summary: "wait out a write of unknown outcome", IfInDoubt: true},
			{Name: steps.UnbindPools, Summary: "take our entries out of the pools", Deadline: deadline},
			{Name: steps.ReleasePrefix, Summary: "have the agent give the delegation back", Deadline: deadline},
			{Name: steps.RemovePrefixFinalizer, Summary: "let the resource go", Deadline: deadline},
		},
	},
}
