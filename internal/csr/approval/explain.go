package approval

import (
	"context"
	"math"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
)

// Survey is a hosted cluster's CSRs as Run would judge them.
type Survey struct {
	facts     csr.Facts
	judgement csr.Judgement
}

// Look writes nothing, and does not use LiveDPU.
func Look(ctx context.Context, pass Pass) (*Survey, error) {
	facts, err := gather(ctx, pass)
	if err != nil {
		return nil, err
	}
	judgement, err := csr.Judge(facts, math.MaxInt)
	return &Survey{facts, judgement}, err
}

// Explanation is how a hosted cluster sees one DPU.
type Explanation struct {
	// Node is nil if none has the DPU's name.
	Node *corev1.Node
	// Verdicts cover the undecided CSRs in the DPU's name: first those that the next
	// pass will approve, which have no reason, then those held, newest first.
	Verdicts []csr.Verdict
	// NearMisses are the held CSRs in a name that is no DPU's, and resembles this one's.
	NearMisses []csr.Verdict
	// Decided is the newest CSR by which it has asked to join and that was approved or denied, or nil.
	Decided *certificatesv1.CertificateSigningRequest
}

// Explain picks what concerns one DPU.
func (s *Survey) Explain(dpuName string) (out Explanation) {
	if i := slices.IndexFunc(s.facts.Nodes, func(n corev1.Node) bool { return n.Name == dpuName }); i >= 0 {
		out.Node = &s.facts.Nodes[i]
	}
	for _, verdict := range slices.Concat(s.judgement.Approve, s.judgement.Held) {
		if verdict.Node == dpuName {
			out.Verdicts = append(out.Verdicts, verdict)
		} else if verdict.DPU == nil && csr.Resembles(csr.Asker(verdict.CSR), dpuName) {
			out.NearMisses = append(out.NearMisses, verdict)
		}
	}
	for i := range s.facts.CSRs {
		one := &s.facts.CSRs[i]
		if csr.Decision(one) != nil && (out.Decided == nil || one.CreationTimestamp.After(out.Decided.CreationTimestamp.Time)) && csr.Asker(one) == dpuName {
			out.Decided = one
		}
	}
	return out
}
