// Package policy holds the workflow of an UpgradePolicy, as lists of steps.
package policy

import (
	"time"

	steps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/policy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/policy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const writeDeadline = 10 * time.Minute

// Definition is the workflow of an UpgradePolicy. It makes one Rollout for each wave. The waits have no deadline, as each bridge has its own.
var Definition = engine.Definition{
	Name:     "UpgradePolicy",
	IDPrefix: string(policy.Noun),
	Observe:  steps.ObservePolicy,
	Operations: step.Operations{
		v1alpha1.OperationRollout: {
			{Name: steps.BeginWave, Summary: "begin", RecordsIntent: true, Deadline: writeDeadline, Added: true},
			{Name: steps.UpgradeWave, Summary: "give its bridges their turns", Added: true},
			{Name: steps.SoakWave, Summary: "let them soak", Added: true},
		},
		v1alpha1.OperationDelete: {
			{Name: steps.RemovePolicyFinalizer, Summary: "let the policy go", Deadline: writeDeadline, Added: true},
		},
	},
}
