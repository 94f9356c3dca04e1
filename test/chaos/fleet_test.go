package chaos

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

// fleet is a bridge in the middle of each long wait, and one that is Ready and has a DPU about to join.
type fleet struct {
	creating, upgrading, deleting, ready *site
	joining                              *kubelet.Kubelet
	// csrs are sent by moveOn.
	csrs *csrPair
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	f := &fleet{creating: newSite(t), upgrading: newSite(t), deleting: newSite(t), ready: newSite(t)}
	f.creating.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = true })
	f.deleting.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = true })
	for _, s := range append(f.staying(), f.deleting) {
		s.Apply()
	}
	// Deleting them side by side saves the time of doing it in turn.
	t.Cleanup(func() {
		for _, s := range f.staying() {
			s.Delete()
		}
	})
	f.upgrading.WaitReady()
	f.upgrading.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = true })
	upgrade.begin(f.upgrading)
	f.deleting.WaitReady()
	f.deleting.Delete()
	f.ready.WaitReady()
	f.joining = f.ready.expectDPU()

	f.creating.waitAtStep("WaitForControlPlane")
	f.upgrading.waitAtStep("WaitForUpgrade")
	f.deleting.waitAtStep("WaitUntilGone")
	return f
}

func (f *fleet) staying() []*site { return []*site{f.creating, f.upgrading, f.ready} }

// moveOn ends the waits and sends the CSRs. It needs neither the product, Temporal nor the management API.
func (f *fleet) moveOn() {
	for _, s := range append(f.staying(), f.deleting) {
		s.HyperShift(func(b *hypershift.Behavior) { *b = hypershift.Behavior{Workers: b.Workers} })
	}
	f.csrs = f.ready.sendCSRs(f.joining)
}

// requireRecovered checks that nothing that happened was missed, and then that a new edit is heard.
func (f *fleet) requireRecovered() {
	f.ready.T.Helper()
	f.ready.requireJudged(f.csrs)
	for _, s := range f.staying() {
		s.requireSound()
		s.touch()
	}
	for _, s := range f.staying() {
		s.requireSound()
	}
	f.deleting.requireGone()
}

// waitOrchestrator waits until each bridge gives a reason for OrchestratorHealthy=False.
func (f *fleet) waitOrchestrator(reason string, fragments ...string) {
	f.ready.T.Helper()
	for _, s := range append(f.staying(), f.deleting) {
		s.WaitFalse(v1alpha1.ConditionOrchestratorHealthy, reason, fragments...)
	}
}

func (s *site) waitAtStep(name string) {
	s.T.Helper()
	s.WaitFor("the step "+name, func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.Operation != nil && b.Status.Operation.CurrentStep == name
	})
}

// touch makes an edit that reaches the HostedCluster.
func (s *site) touch() {
	s.T.Helper()
	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.Tolerations = []corev1.Toleration{{Key: fmt.Sprint("example.com/edit-", b.Generation), Operator: corev1.TolerationOpExists}}
	})
}

func (s *site) expectDPU() *kubelet.Kubelet {
	s.T.Helper()
	node := s.NewKubelet()
	s.AddDPU(node.Name, dpf.PhaseClusterConfig)
	return node
}

// csrPair is a DPU's bootstrap CSR and a stranger's.
type csrPair struct{ dpu, stranger *kubelet.CSR }

// sendCSRs sends the stranger's first, so that the pass which approves the DPU's has seen both.
func (s *site) sendCSRs(dpu *kubelet.Kubelet) *csrPair {
	s.T.Helper()
	send := func(node *kubelet.Kubelet) *kubelet.CSR {
		csr, err := node.BootstrapRequest().Send(s.Ctx, s.Hosted().Config)
		require.NoError(s.T, err)
		s.T.Cleanup(func() { assert.NoError(s.T, s.Hosted().Client.Delete(s.Ctx, csr)) })
		return csr
	}
	return &csrPair{stranger: send(s.NewKubelet()), dpu: send(dpu)}
}

func (s *site) requireJudged(pair *csrPair) {
	s.T.Helper()
	current := func(csr *kubelet.CSR) *kubelet.CSR {
		current, err := s.Hosted().Clientset.CertificatesV1().CertificateSigningRequests().Get(s.Ctx, csr.Name, metav1.GetOptions{})
		require.NoError(s.T, err)
		return current
	}
	s.WaitFor("the DPU's CSR to be approved and the stranger's held", func(b *v1alpha1.DPFHCPBridge) bool {
		require.Empty(s.T, current(pair.stranger).Status.Conditions, "the stranger's CSR")
		return kubelet.Approved(current(pair.dpu)) && b.Status.CSRs != nil && b.Status.CSRs.Held > 0
	})
	assert.Len(s.T, current(pair.dpu).Status.Conditions, 1)
}

// requireWorking checks that a bridge approves a new DPU and follows an edit.
func (s *site) requireWorking() {
	s.T.Helper()
	s.requireJudged(s.sendCSRs(s.expectDPU()))
	s.requireSound()
	s.touch()
	s.requireSound()
}
