package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// Nothing polls, so each change here is noticed through one signal alone. If that
// is lost as a run ends, the wait for its effect fails.
func TestCSRsAndEditsAreNotLostAcrossContinueAsNew(t *testing.T) {
	f := csrFixture{labtest.New(t, theLab).ReserveHosted()}
	require.NoError(t, theLab.Temporal.Reconfigure(f.bounded(), "limit.historyCount.suggestContinueAsNew=25"))
	t.Cleanup(func() { require.NoError(t, theLab.Temporal.Reconfigure(f.Ctx)) })
	f.Up()
	_, node := f.JoinDPU()

	// continued collects the runs of a workflow that began by continuing as new.
	continued := func(id string) func() int {
		runs := sets.Set[string]{}
		return func() int {
			if previous := f.History(id)[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); previous != "" {
				runs.Insert(previous)
			}
			return len(runs)
		}
	}
	const wanted, patience = 4, 100

	for i, child := 0, continued(f.csrWorkflowID()); child() < wanted; i++ {
		require.Less(t, i, patience, "the child does not continue as new")
		f.waitApproved(f.send(node.ServingRequest()))
	}
	for i, parent := 0, continued(f.WorkflowID()); parent() < wanted; i++ {
		require.Less(t, i, patience, "the parent does not continue as new")
		// The child is restarted with each run of the parent, as this CSR arrives.
		f.Patch(f.Get(), fmt.Sprintf(`{"spec":{"tolerations":[{"key":"example.com/rack","value":"r%d"}]}}`, i))
		f.waitApproved(f.send(node.ServingRequest()))
		f.WaitReady()
		require.Equal(t, fmt.Sprint("r", i), f.HostedCluster().Spec.Tolerations[0].Value)
	}
	f.WaitFor("the DPU to be counted still", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.DPUs != nil && b.Status.DPUs.Joined == 1 })
}
