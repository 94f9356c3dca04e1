package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestCSRsOfRealDPUsAreApprovedAmongJunk(t *testing.T) {
	const junk = 300
	f := csrFixture{newFixture(t).ReserveHosted().Up()}

	// This CSR comes before its DPU's phase, and is soon far from the newest.
	early := f.NewKubelet()
	earlyDPU := f.AddDPU(early.Name, dpf.PhaseInstalling)
	request := early.BootstrapRequest()
	csr := f.send(request)
	f.flood(f.NewKubelet().BootstrapRequest(), junk)
	shown := f.waitCounts(1, 0, junk+1).Status.CSRs.Newest
	require.Len(t, shown, 20)
	assert.Equal(t, []string{csr.Name, early.Name, "DPUNotJoining"}, []string{shown[0].Name, shown[0].Node, shown[0].Reason})
	f.setPhase(earlyDPU, dpf.PhaseClusterConfig)
	require.NoError(t, early.UseCertificate(f.bounded(), request, csr))
	require.NoError(t, early.Register(f.Ctx))

	// DPF leaves the joining phase as soon as the Node is Ready, and renewals come later still.
	for _, phase := range []string{dpf.PhaseNodeEffectRemoval, dpf.PhaseReady} {
		f.setPhase(earlyDPU, phase)
		serving, err := early.SendServing(f.Ctx)
		require.NoError(t, err)
		f.waitApproved(serving)
	}

	withRSA, _ := f.joining()
	withRSA.RSA = true
	f.join(withRSA)

	dualStack, _ := f.joining()
	dualStack.IPs = append(dualStack.IPs, "2001:db8::7")
	f.join(dualStack)

	beforeKubernetes127 := dualStack.ServingRequest()
	beforeKubernetes127.Usages = append(beforeKubernetes127.Usages, "key encipherment")
	f.waitApproved(f.send(beforeKubernetes127))

	// Reprovisioning gives the same name a new UID and a new key, while the old approval is still there.
	f.Remove(earlyDPU)
	require.NoError(t, f.Hosted().Client.Delete(f.Ctx, early.Node()))
	f.waitCounts(2, 2, junk)
	f.AddDPU(early.Name, dpf.PhaseClusterConfig)
	f.join(early)

	// DPF may also leave the old Node behind. It is silent, and older than the new DPU by the clock's whole seconds.
	silent := labtest.Read(f.Fixture, client.ObjectKey{Namespace: f.Namespace, Name: withRSA.Name}, dpf.Object("DPU", "", ""))
	require.NoError(t, withRSA.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) {
		s.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	}))
	var old corev1.Node
	require.NoError(t, f.Hosted().Client.Get(f.Ctx, client.ObjectKey{Name: withRSA.Name}, &old))
	f.WaitFor("a later second", func(*v1alpha1.DPFHCPBridge) bool { return time.Since(old.CreationTimestamp.Time) > time.Second })
	f.Remove(silent)
	f.AddDPU(withRSA.Name, dpf.PhaseClusterConfig)
	f.waitApproved(f.send(withRSA.BootstrapRequest()))
	require.NoError(t, withRSA.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) { s.Conditions[0].Status = corev1.ConditionTrue }))

	renewal, otherSigner := f.send(early.RenewalRequest()), early.BootstrapRequest()
	otherSigner.Signer = "example.com/signer"
	other := f.send(otherSigner)
	require.NoError(t, early.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) { s.NodeInfo.KubeletVersion = "v1.32.5" }))
	f.WaitFor("the kubelet's version", func(b *v1alpha1.DPFHCPBridge) bool { return len(b.Status.DPUs.KubeletVersions) == 1 })
	f.waitCounts(3, 3, junk)
	assert.Empty(t, f.current(renewal).Status.Conditions)
	assert.Empty(t, f.current(other).Status.Conditions)
	f.WaitReady()

	var history strings.Builder
	for _, event := range f.History(f.csrWorkflowID()) {
		for _, payload := range event.GetActivityTaskCompletedEventAttributes().GetResult().GetPayloads() {
			history.Write(payload.GetData())
		}
	}
	assert.Contains(t, history.String(), `"csr":"`+csr.Name+`"`, "the history is the record of approvals")
}

func TestAKubeletThatRestartedBeforeItsTurnJoinsWithItsNewestKey(t *testing.T) {
	f := csrFixture{newFixture(t).ReserveHosted().Up()}
	node := f.NewKubelet()
	dpu := f.AddDPU(node.Name, dpf.PhaseInstalling)
	abandoned := f.send(node.BootstrapRequest())
	f.WaitFor("a later second", func(*v1alpha1.DPFHCPBridge) bool { return time.Since(abandoned.CreationTimestamp.Time) > time.Second })
	request := node.BootstrapRequest()
	awaited := f.send(request)
	f.waitHeld(awaited, "DPUNotJoining")

	f.setPhase(dpu, dpf.PhaseClusterConfig)
	assert.Contains(t, f.waitHeld(abandoned, "Superseded").Message, awaited.Name)
	require.NoError(t, node.UseCertificate(f.bounded(), request, awaited))
	f.WaitEvent(corev1.EventTypeWarning, "SecondKey", awaited.Name, abandoned.Name)

	// A kubelet copies its Node's names into the request as they are spelled.
	require.NoError(t, node.Register(f.Ctx))
	qualified := strings.ToUpper(node.Name) + ".Example.com."
	require.NoError(t, node.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) {
		s.Addresses = append(s.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: qualified})
	}))
	serving := node.ServingRequest()
	serving.Template.DNSNames = append(serving.Template.DNSNames, qualified)
	f.waitApproved(f.send(serving))
	f.waitCounts(1, 1, 1)
	f.waitHeld(abandoned, "Superseded")
}

func TestCSRsOfAnotherBridgesDPUAreHeld(t *testing.T) {
	one := csrFixture{newFixture(t).ReserveHosted().Apply()}
	two := csrFixture{labtest.New(t, theLab).Apply()}
	one.WaitReady()
	two.WaitReady()
	for home, away := range map[csrFixture]csrFixture{one: two, two: one} {
		node := home.NewKubelet()
		dpu := dpf.NewDPU(lab.DPFNamespace, node.Name, home.DPUClusterKey())
		require.NoError(t, dpf.CreateDPU(home.Ctx, theLab.Client, dpu, dpf.PhaseClusterConfig))
		t.Cleanup(func() { home.Remove(dpu) })

		assert.Contains(t, away.refuse(node.BootstrapRequest(), "DPUOfOtherCluster").Message, home.DPUClusterKey().String())
		away.refuse(node.ServingRequest(), "DPUOfOtherCluster")
		home.join(node)
	}
}
