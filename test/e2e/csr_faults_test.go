package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

func TestCSRApprovalReportsAndOutlastsAHostedAPIOutage(t *testing.T) {
	f := csrFixture{newFixture(t).ReserveHosted().Apply()}
	bystander := labtest.New(t, theLab).Up()
	f.WaitReady()
	setFault := func(fault proxy.Fault) { theLab.Proxy.SetFault(f.Endpoint(), fault) }
	defer setFault(proxy.None)

	faults := []proxy.Fault{proxy.Refuse, proxy.Hang}
	if os.Getenv("CHAOS") == "all" {
		// Only a ping finds this one, which takes 15 s.
		faults = append(faults, proxy.Stall)
	}
	for _, fault := range faults {
		setFault(fault)
		f.WaitFalse(v1alpha1.ConditionCSRApprovalActive, v1alpha1.ReasonHostedAPIUnreachable, f.Endpoint())
		f.WaitFalse(v1alpha1.ConditionReady, "")
		node, _ := f.joining()
		csr := f.send(node.BootstrapRequest())
		bystander.JoinDPU()
		assert.Empty(t, f.current(csr).Status.Conditions)

		setFault(proxy.None)
		f.waitApproved(csr)
		f.WaitCondition(v1alpha1.ConditionCSRApprovalActive, metav1.ConditionTrue, "")
		f.WaitReady()
	}

	if os.Getenv("CHAOS") == "all" {
		f.Hosted().Stop()
		f.WaitFalse(v1alpha1.ConditionCSRApprovalActive, v1alpha1.ReasonHostedAPIUnreachable)
		require.NoError(t, f.Hosted().Start(f.bounded()))
	}
	// With all quiet again, only a watch that came back can see this DPU's CSRs.
	f.WaitReady()
	f.JoinDPU()
}

func TestCSRFloodKeepsNoDPUOutAndHistoryBounded(t *testing.T) {
	junk := 1000
	if os.Getenv("CHAOS") == "all" {
		junk = 10000
	}
	f := csrFixture{newFixture(t).ReserveHosted().Apply()}
	bystander := labtest.New(t, theLab).Up()
	f.WaitReady()

	const waves = 2
	for range waves {
		f.flood(f.NewKubelet().BootstrapRequest(), junk/waves)
		f.JoinDPU()
		bystander.JoinDPU()
	}
	assert.Len(t, f.waitCounts(waves, waves, junk).Status.CSRs.Newest, 20)
	f.WaitReady()

	// Temporal warns at 10,240 events or 10 MiB. A signal for each CSR would show here.
	for _, id := range []string{f.WorkflowID(), f.csrWorkflowID()} {
		signals, size, history := 0, 0, f.History(id)
		for _, event := range history {
			size += event.Size()
			if event.GetWorkflowExecutionSignaledEventAttributes() != nil {
				signals++
			}
		}
		t.Logf("%s: %d events, %d signals, %d bytes", id, len(history), signals, size)
		assert.Less(t, signals, junk/2)
		assert.Less(t, len(history), 5000)
		assert.Less(t, size, 5<<20)
	}
}
