package csr

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// The rules in this file ask whether a DPU of ours stands behind a CSR, and
// whether it is that DPU's moment to join.

const (
	// clockSkew is allowed between the management cluster and the hosted one.
	clockSkew = 10 * time.Second
	// kubeletPatience is a little under the 15 minutes after which a kubelet gives
	// up on a CSR and asks again with a new key.
	kubeletPatience = 14 * time.Minute
)

func namesDPU(p *policy, r *request) string {
	if r.dpu != nil {
		return ""
	}
	return fmt.Sprintf("no DPU is named %s in namespace %s or in DPF's; if this is your DPU, check that its hostname is the name of its DPU object and that --dpf-namespace is right, and otherwise delete the CSR", r.node, p.cluster.Namespace)
}

func dpuIsOurs(p *policy, r *request) string {
	switch r.dpu.Cluster {
	case p.cluster:
		return ""
	case types.NamespacedName{}:
		return fmt.Sprintf("DPU %s has no spec.cluster yet; it is judged again when DPF assigns it to DPUCluster %s", nameOf(r.dpu), p.cluster)
	}
	return fmt.Sprintf("DPU %s belongs to DPUCluster %s, not %s; reprovision it with the boot configuration of its own cluster", nameOf(r.dpu), r.dpu.Cluster, p.cluster)
}

func dpuStays(_ *policy, r *request) string {
	if !r.dpu.Deleting {
		return ""
	}
	return fmt.Sprintf("DPU %s is being deleted; if it is being reprovisioned, it will send a new CSR", nameOf(r.dpu))
}

func followsDPU(_ *policy, r *request) string {
	if !r.csr.CreationTimestamp.Add(clockSkew).Before(r.dpu.Created) {
		return ""
	}
	return fmt.Sprintf("the CSR was made before DPU %s existed, so it is not that DPU's; wait for the DPU's own CSR, and if this is it, check the clocks of the management cluster's nodes", nameOf(r.dpu))
}

// Approving a CSR that its kubelet gave up would spend the DPU's one key on it.
// A kubelet keeps a pending key in memory only, so it also gives up by restarting.
func isStillAwaited(p *policy, r *request) string {
	switch {
	case p.hasTimedOut(r):
		return fmt.Sprintf("DPU %s has given up on this CSR and sent a newer one; nothing needs doing", nameOf(r.dpu))
	case p.isOvertaken(r):
		return fmt.Sprintf("the newer CSR %s asks for DPU %s with another key, and goes first; if the DPU's kubelet restarted, nothing needs doing, and otherwise check that Node %s is the real DPU", p.approvedCSR(r), nameOf(r.dpu), r.node)
	}
	return ""
}

func (p *policy) hasTimedOut(r *request) bool {
	return p.lastAsked[r.node].Sub(r.csr.CreationTimestamp.Time) >= kubeletPatience
}

func isNoRejoin(p *policy, r *request) string {
	if n := p.nodes[r.node]; r.dpu.Phase != dpf.PhaseReady || n != nil && n.ready {
		return ""
	}
	return fmt.Sprintf("DPU %s has joined before and its Node is silent, so either its certificate expired or this is an impostor; once you are sure that the DPU sent it, %s", nameOf(r.dpu), r.approveByHand())
}

func dpuIsJoining(_ *policy, r *request) string {
	switch r.dpu.Phase {
	case dpf.PhaseClusterConfig:
		return ""
	case dpf.PhaseReady:
		return fmt.Sprintf("DPU %s has joined and its Node is Ready, so it needs no new identity; find out who holds the bootstrap token, and delete the CSR", nameOf(r.dpu))
	}
	return fmt.Sprintf("DPU %s is in phase %s; the CSR is judged again when it reaches %q", nameOf(r.dpu), quote(r.dpu.Phase), dpf.PhaseClusterConfig)
}

// A Node that is not Ready and older than the DPU is left from before a reflash.
func nameIsFree(p *policy, r *request) string {
	switch n := p.nodes[r.node]; {
	case n == nil, !n.ready && n.created.Before(r.dpu.Created):
		return ""
	case n.ready:
		return fmt.Sprintf("a Ready Node is already named %s; if it is not DPU %s, stop that machine and delete the Node", r.node, nameOf(r.dpu))
	}
	return fmt.Sprintf("a Node named %s has registered since DPU %s was created; if the DPU has lost that identity, reprovision it, or %s", r.node, nameOf(r.dpu), r.approveByHand())
}

func hasTheOnlyKey(p *policy, r *request) string {
	if !p.isSecondKey(r) {
		return ""
	}
	return fmt.Sprintf("another key was approved for DPU %s, in CSR %s, so one of the two may be an impostor's; if the DPU's kubelet restarted and sent both, %s", nameOf(r.dpu), p.approvedCSR(r), r.approveByHand())
}
