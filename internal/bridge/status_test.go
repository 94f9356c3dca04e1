package bridge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// progressWith has every part True, but for those given with their reasons.
func progressWith(operation *v1alpha1.Operation, broken map[string]string) *v1alpha1.Progress {
	progress := &v1alpha1.Progress{ObservedGeneration: 1, Operation: operation}
	for _, part := range Rules.Parts {
		resource.SetCondition(progress, 1, part, broken[part] == "", broken[part], "about "+part)
	}
	Rules.Summarize(progress, &metav1.ObjectMeta{Generation: 1})
	return progress
}

func at(operation v1alpha1.OperationType, name string, state v1alpha1.StepState, reason string) *v1alpha1.Operation {
	return &v1alpha1.Operation{Type: operation, Steps: []v1alpha1.Step{{Name: name, State: state, Reason: reason}}}
}

func TestTheSummaryFollowsFromTheOperationAndTheParts(t *testing.T) {
	const ready, reconciling, stalled = v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled
	unavailable := map[string]string{v1alpha1.ConditionHostedClusterAvailable: v1alpha1.ReasonHostedClusterUnavailable}
	for name, tc := range map[string]struct {
		operation *v1alpha1.Operation
		broken    map[string]string
		raised    string
		phase     v1alpha1.Phase
		reason    string
	}{
		"all in place":        {nil, nil, ready, v1alpha1.PhaseReady, "AsExpected"},
		"not yet confirmed":   {at("Update", "Tidy", v1alpha1.StepSucceeded, ""), nil, reconciling, v1alpha1.PhaseUpdating, "Progressing"},
		"an invalid bridge":   {at("Create", "Validate", v1alpha1.StepBlocked, "VIPConflict"), nil, stalled, v1alpha1.PhasePending, "VIPConflict"},
		"an invalid edit":     {at("Upgrade", "Validate", v1alpha1.StepBlocked, "MinorSkipped"), nil, stalled, v1alpha1.PhaseDegraded, "MinorSkipped"},
		"a failing step":      {at("Create", "CopySecrets", v1alpha1.StepFailing, "StepFailed"), nil, reconciling, v1alpha1.PhaseProvisioning, "StepFailed"},
		"a missed deadline":   {at("Upgrade", "WaitForUpgrade", v1alpha1.StepWaiting, "DeadlineExceeded"), nil, stalled, v1alpha1.PhaseUpgrading, "DeadlineExceeded"},
		"an abort":            {at("Delete", "Sweep", v1alpha1.StepAborted, "Aborted"), nil, stalled, v1alpha1.PhaseAborted, "Aborted"},
		"an outage that ends": {nil, unavailable, reconciling, v1alpha1.PhaseDegraded, "HostedClusterUnavailable"},
		"what needs a person comes first": {nil, map[string]string{
			v1alpha1.ConditionHostedClusterAvailable: "HostedClusterUnavailable", v1alpha1.ConditionKubeconfigInjected: "KubeconfigInvalid",
		}, stalled, v1alpha1.PhaseDegraded, "KubeconfigInvalid"},
	} {
		t.Run(name, func(t *testing.T) {
			progress := progressWith(tc.operation, tc.broken)
			for _, condition := range []string{ready, reconciling, stalled} {
				assert.Equal(t, condition == tc.raised, meta.IsStatusConditionTrue(progress.Conditions, condition), condition)
			}
			assert.Equal(t, tc.phase, progress.Phase)
			assert.Equal(t, tc.reason, meta.FindStatusCondition(progress.Conditions, ready).Reason)
		})
	}
}
