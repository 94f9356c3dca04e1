package e2e

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// csrFixture adds the steps that tests of CSR approval share.
type csrFixture struct{ *labtest.Fixture }

// joining is a kubelet whose DPU waits for it.
func (f csrFixture) joining() (*kubelet.Kubelet, *unstructured.Unstructured) {
	f.T.Helper()
	node := f.NewKubelet()
	return node, f.AddDPU(node.Name, dpf.PhaseClusterConfig)
}

func (f csrFixture) setPhase(dpu *unstructured.Unstructured, phase string) {
	f.T.Helper()
	require.NoError(f.T, dpf.SetPhase(f.Ctx, f.Lab.Client, dpu, phase))
}

func (f csrFixture) send(request kubelet.Request) *kubelet.CSR {
	f.T.Helper()
	csr, err := request.Send(f.Ctx, f.Hosted().Config)
	require.NoError(f.T, err)
	return csr
}

// flood sends a request many times.
func (f csrFixture) flood(request kubelet.Request, times int) {
	f.T.Helper()
	csr, err := request.Object()
	require.NoError(f.T, err)
	request.PEM = csr.Spec.Request
	var senders errgroup.Group
	senders.SetLimit(16)
	for range times {
		senders.Go(func() error {
			_, err := request.Send(f.Ctx, f.Hosted().Config)
			return err
		})
	}
	require.NoError(f.T, senders.Wait())
}

func (f csrFixture) current(csr *kubelet.CSR) *kubelet.CSR {
	f.T.Helper()
	current, err := f.Hosted().Clientset.CertificatesV1().CertificateSigningRequests().Get(f.Ctx, csr.Name, metav1.GetOptions{})
	require.NoError(f.T, err)
	return current
}

func (f csrFixture) withdraw(csr *kubelet.CSR) {
	f.T.Helper()
	require.NoError(f.T, f.Hosted().Client.Delete(f.Ctx, csr))
}

func (f csrFixture) waitApproved(csr *kubelet.CSR) {
	f.T.Helper()
	f.Eventually(func() error {
		if !kubelet.Approved(f.current(csr)) {
			return fmt.Errorf("CSR %s is not approved", csr.Name)
		}
		return nil
	})
}

// waitHeld waits until status gives the reason for a CSR, which must be undecided.
func (f csrFixture) waitHeld(csr *kubelet.CSR, reason string) (held v1alpha1.HeldCSR) {
	f.T.Helper()
	f.WaitFor("CSR "+csr.Name+" to be held as "+reason, func(b *v1alpha1.DPFHCPBridge) bool {
		require.Empty(f.T, f.current(csr).Status.Conditions, "CSR %s should be held as %s", csr.Name, reason)
		if b.Status.CSRs == nil {
			return false
		}
		i := slices.IndexFunc(b.Status.CSRs.Newest, func(h v1alpha1.HeldCSR) bool { return h.Name == csr.Name && h.Reason == reason })
		if i >= 0 {
			held = b.Status.CSRs.Newest[i]
		}
		return i >= 0
	})
	return held
}

func (f csrFixture) waitCounts(expected, joined, held int) *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	return f.WaitFor(fmt.Sprintf("%d DPUs expected, %d joined and %d CSRs held", expected, joined, held), func(b *v1alpha1.DPFHCPBridge) bool {
		dpus, csrs := b.Status.DPUs, b.Status.CSRs
		return dpus != nil && csrs != nil && int(dpus.Expected) == expected && int(dpus.Joined) == joined && int(csrs.Held) == held
	})
}

// bounded is for the steps of a kubelet, which waits as long as it is let.
func (f csrFixture) bounded() context.Context {
	ctx, cancel := context.WithTimeout(f.Ctx, labtest.Timeout)
	f.T.Cleanup(cancel)
	return ctx
}

func (f csrFixture) join(node *kubelet.Kubelet) {
	f.T.Helper()
	require.NoError(f.T, node.Join(f.bounded()))
}

func (f csrFixture) csrWorkflowID() string { return f.WorkflowID() + "/csr" }
